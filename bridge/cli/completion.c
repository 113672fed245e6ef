/* `completion`: each shell's script only asks the program, so it cannot fall behind the command tree. */
#include <stdio.h>

#include "cli/candidates.h"
#include "cli/tree.h"

#define SHELLS "bash|zsh|fish"

static const struct {
    const char *shell, *text;
} SCRIPTS[] = {
    {"bash",
     "_deltaq() {\n"
     "    local line=${COMP_LINE:0:COMP_POINT}\n"
     "    mapfile -t COMPREPLY < <(\"${1/#\\~/$HOME}\" completion bash --line \"$line\" 2>/dev/null)\n"
     "    # bash replaces only what follows an equals sign.\n"
     "    COMPREPLY=(\"${COMPREPLY[@]#*=}\")\n"
     "}\n"
     "complete -o default -F _deltaq deltaq\n"},
    {"zsh", "#compdef deltaq\n"
            "_deltaq() {\n"
            "    local line=\"${words[1,CURRENT-1]} $PREFIX\"\n"
            "    local -a found=(${(f)\"$(${~words[1]} completion zsh --line $line 2>/dev/null)\"})\n"
            "    if (($#found)); then compadd -a found; else compset -P '--*='; _files; fi\n"
            "}\n"
            "if [[ $funcstack[1] == _deltaq ]]; then _deltaq; else compdef _deltaq deltaq; fi\n"},
    {"fish",
     "function __deltaq_candidates\n"
     "    deltaq completion fish --line (commandline -cp | string collect) 2>/dev/null\n"
     "end\n"
     "complete -c deltaq -n '__deltaq_candidates | string length -q' -f -a '(__deltaq_candidates)'\n"},
};

static void print_candidates(Invocation *call, const char *line)
{
    g_auto(GStrv) words = candidates_for(&root_command, line);
    g_autoptr(json_t) list = json_array();
    for (char **word = words; *word != NULL; word++) {
        if (invocation_json(call))
            json_array_append_new(list, json_string(*word));
        else
            puts(*word);
    }
    if (invocation_json(call))
        invocation_print_json(call, json_pack("{sO}", "candidates", list));
}

static bool completion(Invocation *call, Error **error)
{
    const char *script = NULL, *line = invocation_text(call, "line");
    for (size_t i = 0; i < G_N_ELEMENTS(SCRIPTS); i++)
        if (strcmp(SCRIPTS[i].shell, invocation_argument(call, SHELLS)) == 0)
            script = SCRIPTS[i].text;
    if (script == NULL)
        return invocation_misused(call, "the shell must be bash, zsh or fish", error);
    if (line != NULL)
        print_candidates(call, line);
    else if (invocation_json(call))
        invocation_print_json(call, json_pack("{ss}", "script", script));
    else
        fputs(script, stdout);
    return true;
}

const Command completion_command = {
    .name = "completion",
    .summary = "print a shell's completion script",
    .details = "It completes commands, options, their choices, and the configuration's applications and "
               "datasources. The packages install it.",
    .arguments = {{SHELLS, "the shell"}},
    .options = {{"line", OPTION_TEXT, "TEXT", .help = "print the completions of this command line instead"}},
    .example = "deltaq completion bash > ~/.local/share/bash-completion/completions/deltaq",
    .unconfigured = true,
    .run = completion,
};
