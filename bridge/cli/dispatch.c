#include "cli/dispatch.h"

#include <errno.h>
#include <stdio.h>

#include "base/log.h"
#include "base/secret.h"
#include "cli/help.h"
#include "cli/invocation.h"

static void print_help(Invocation *call)
{
    g_autofree char *text = help_text(call->command, call->path);
    if (call->json)
        invocation_print_json(call, json_pack("{s:s}", "help", text));
    else
        fputs(text, stdout);
}

static void print_version(Invocation *call)
{
    if (call->json)
        invocation_print_json(
            call, json_pack("{s:s, s:s}", "version", DELTAQ_VERSION, "librdkafka", kafka_library_version()));
    else
        printf("deltaq %s (librdkafka %s)\n", DELTAQ_VERSION, kafka_library_version());
}

const char *dispatch_config_path(const char *given)
{
    if (given != NULL)
        return given;
    const char *named = g_getenv("DELTAQ_CONFIG");
    return named != NULL && named[0] != '\0' ? named : "deltaq.yaml";
}

static bool execute(Invocation *call, Error **error)
{
    if (call->help) {
        print_help(call);
        return true;
    }
    if (call->version) {
        print_version(call);
        return true;
    }
    if (call->command->unconfigured)
        return call->config_path ? invocation_misused(call, "this command reads no configuration", error)
                                 : call->command->run(call, error);
    call->config = config_load(dispatch_config_path(call->config_path), kafka_check_property, error);
    return call->config != NULL && invocation_run(call, error);
}

static bool flush_output(Error **error)
{
    if (fflush(stdout) != 0)
        return error_raise(error, ERROR_FAILED, "output_unwritable",
                           "cannot write to standard output: {reason}",
                           fact_text("reason", g_strerror(errno)));
    return !ferror(stdout) ||
           error_raise(error, ERROR_FAILED, "output_unwritable", "cannot write to standard output");
}

static json_t *facts_without_secrets(json_t *facts)
{
    json_t *shown = json_copy(facts);
    for (void *at = json_object_iter(facts); at != NULL; at = json_object_iter_next(facts, at)) {
        g_autofree char *text = secret_hide(json_string_value(json_object_iter_value(at)));
        if (text != NULL)
            json_object_set_new(shown, json_object_iter_key(at), json_string(text));
    }
    return shown;
}

static int report(Invocation *call, const Error *error)
{
    int code = error_exit_code(error);
    g_autofree char *message = secret_hide(error->message), *hint = secret_hide(error->hint);
    if (call->json && !call->json_printed)
        invocation_print_json(call, json_pack("{s:{s:s, s:o, s:s, s:s?, s:i}}", "error", "code", error->code,
                                              "facts", facts_without_secrets(error->facts), "message",
                                              message, "hint", hint, "exit_code", code));
    flush_output(NULL);
    log_error(error);
    return code;
}

int dispatch(const Command *root, char **argv)
{
    g_auto(Invocation) call = {0};
    g_autoptr(Error) error = NULL;
    if (invocation_parse(&call, root, argv, &error) && execute(&call, &error) && flush_output(&error))
        return 0;
    g_assert(error != NULL);
    return report(&call, error);
}
