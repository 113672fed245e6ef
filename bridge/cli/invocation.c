#include "cli/invocation.h"

#include <stdio.h>

void invocation_release(Invocation *call)
{
    kafka_reader_free(call->bridge.reader);
    g_clear_pointer(&call->kafka, kafka_free);
    agreement_free(call->agreement);
    config_free(call->config);
    for (size_t i = 0; i < COMMAND_OPTIONS_MAX; i++)
        g_strfreev(call->values[i].texts);
    g_strfreev(call->arguments);
    g_free(call->config_path);
    g_free(call->path);
}

bool invocation_choice(const Invocation *call, const char *name, const char *const *choices, int *choice,
                       Error **error)
{
    const char *text = invocation_text(call, name);
    if (text == NULL)
        return true;
    for (*choice = 0; choices[*choice] != NULL; ++*choice) {
        if (g_str_equal(choices[*choice], text))
            return true;
    }
    g_autofree char *all = g_strjoinv(", ", (char **)choices);
    error_raise(error, ERROR_USAGE, "invalid_option", "--{option} cannot be \"{value}\"",
                fact_text("option", name), fact_text("value", text));
    return error_hint(error, "it is one of: %s", all);
}

bool invocation_misused(const Invocation *call, const char *problem, Error **error)
{
    error_raise(error, ERROR_USAGE, "command_misused", "{problem}", fact_text("problem", problem));
    return error_hint(error, "see `%s --help`", call->path);
}

const char *invocation_argument(const Invocation *call, const char *name)
{
    for (size_t i = 0; call->command->arguments[i].name != NULL; i++) {
        if (strcmp(call->command->arguments[i].name, name) == 0)
            return call->arguments ? call->arguments[i] : NULL;
    }
    g_error("%s has no argument %s", call->path, name);
}

const Application *invocation_application(const Invocation *call, Error **error)
{
    return config_application(invocation_config(call), invocation_argument(call, "APPLICATION"), error);
}

GPtrArray *invocation_applications(const Invocation *call, Error **error)
{
    const char *name = invocation_argument(call, "[APPLICATION]");
    const Application *only = name ? config_application(invocation_config(call), name, error) : NULL;
    if (name != NULL && only == NULL)
        return NULL;
    GPtrArray *applications = g_ptr_array_new();
    if (only != NULL)
        g_ptr_array_add(applications, (void *)only);
    else
        g_ptr_array_extend(applications, invocation_config(call)->applications, NULL, NULL);
    return applications;
}

static size_t option_index(const Invocation *call, const char *name, OptionKind kind)
{
    for (size_t i = 0; call->command->options[i].name != NULL; i++) {
        if (strcmp(call->command->options[i].name, name) == 0 && call->command->options[i].kind == kind)
            return i;
    }
    g_error("%s has no option --%s of that kind", call->path, name);
}

bool invocation_flag(const Invocation *call, const char *name)
{
    return call->values[option_index(call, name, OPTION_FLAG)].set;
}

const char *invocation_text(const Invocation *call, const char *name)
{
    size_t i = option_index(call, name, OPTION_TEXT);
    return call->values[i].texts ? call->values[i].texts[0] : call->command->options[i].otherwise;
}

const char *const *invocation_texts(const Invocation *call, const char *name)
{
    static const char *const none[] = {NULL};
    char **texts = call->values[option_index(call, name, OPTION_TEXTS)].texts;
    return texts ? (const char *const *)texts : none;
}

int64_t invocation_duration_us(const Invocation *call, const char *name)
{
    return call->values[option_index(call, name, OPTION_DURATION)].duration_us;
}

bool invocation_json(const Invocation *call)
{
    return call->json;
}

void invocation_stream_json(Invocation *call)
{
    g_assert(!call->json_printed);
    call->json_printed = true;
}

void invocation_print_json(Invocation *call, json_t *object)
{
    g_assert(json_is_object(object));
    invocation_stream_json(call);
    json_dumpf(object, stdout, 0);
    putchar('\n');
    json_decref(object);
}
