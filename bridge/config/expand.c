#include "config/expand.h"

static const char *skip_name(const char *at)
{
    while (g_ascii_isalnum(*at) || *at == '_')
        at++;
    return at;
}

/* `start` is just past "${". Returns where the text goes on, or NULL. */
static const char *expand_one(const char *start, GString *out, Error **error)
{
    const char *name_end = skip_name(start);
    const char *close = name_end + strcspn(name_end, "{}");
    bool has_default = g_str_has_prefix(name_end, ":-");
    if (name_end == start || *close != '}' || (close != name_end && !has_default)) {
        error_raise(error, ERROR_USAGE, "invalid_variable",
                    "'${' starts neither ${NAME} nor ${NAME:-default}");
        error_hint(error, "variables do not nest; for a dollar sign, write $$");
        return NULL;
    }
    g_autofree char *name = g_strndup(start, (size_t)(name_end - start));
    const char *value = g_getenv(name);
    if (has_default && (value == NULL || *value == '\0')) {
        g_string_append_len(out, name_end + 2, close - (name_end + 2));
    } else if (value != NULL) {
        g_string_append(out, value);
    } else {
        error_raise(error, ERROR_USAGE, CODE_VARIABLE_UNSET, "the environment variable {variable} is not set",
                    fact_text("variable", name));
        error_hint(error, "set it, or write ${%s:-DEFAULT}", name);
        return NULL;
    }
    return close + 1;
}

char *expand_variables(const char *text, Error **error)
{
    g_autoptr(GString) out = g_string_new(NULL);
    const char *at = text;
    while (at != NULL && *at != '\0') {
        if (at[0] == '$' && at[1] == '{') {
            at = expand_one(at + 2, out, error);
        } else {
            g_string_append_c(out, *at);
            at += at[0] == '$' && at[1] == '$' ? 2 : 1;
        }
    }
    return at ? g_strdup(out->str) : NULL;
}

void expand_list_variables(const char *text, GPtrArray *names)
{
    for (const char *at = strchr(text, '$'); at != NULL && at[1] != '\0'; at = strchr(at + 2, '$')) {
        if (at[1] != '{')
            continue;
        g_autofree char *name = g_strndup(at + 2, (size_t)(skip_name(at + 2) - (at + 2)));
        if (!g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL))
            g_ptr_array_add(names, g_steal_pointer(&name));
    }
}
