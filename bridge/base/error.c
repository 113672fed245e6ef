#include "base/error.h"

#include <stdarg.h>

/* Messages quote users' bytes, and end up in JSON and on terminals. */
G_GNUC_PRINTF(1, 0) static char *format_text(const char *format, va_list arguments)
{
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    return g_utf8_make_valid(text, -1);
}

static Error *error_new(ErrorKind kind, const char *code)
{
    Error *error = g_new(Error, 1);
    *error = (Error){.kind = kind, .code = code, .facts = json_object()};
    return error;
}

bool error_raise_listed(Error **error, ErrorKind kind, const char *code, const char *wording, ...)
{
    if (error == NULL)
        return false;
    g_assert(*error == NULL);
    *error = error_new(kind, code);
    va_list facts;
    va_start(facts, wording);
    for (Fact fact = va_arg(facts, Fact); fact.name != NULL; fact = va_arg(facts, Fact))
        facts_add((*error)->facts, fact);
    va_end(facts);
    (*error)->message = facts_word((*error)->facts, wording);
    return false;
}

bool error_add_fact(Error **error, Fact fact)
{
    if (error != NULL && *error != NULL)
        facts_add((*error)->facts, fact);
    return false;
}

bool error_is(const Error *error, const char *code)
{
    return error != NULL && g_str_equal(error->code, code);
}

bool error_hint(Error **error, const char *format, ...)
{
    if (error == NULL || *error == NULL)
        return false;
    va_list arguments;
    va_start(arguments, format);
    char *hint = format_text(format, arguments);
    va_end(arguments);
    g_free((*error)->hint);
    (*error)->hint = hint;
    return false;
}

bool error_prefix(Error **error, const char *format, ...)
{
    if (error == NULL || *error == NULL)
        return false;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *context = format_text(format, arguments);
    va_end(arguments);
    g_autofree char *cause = (*error)->message;
    (*error)->message = g_strconcat(context, ": ", cause, NULL);
    return false;
}

bool error_pass(Error **error, Error **source)
{
    if (error == NULL)
        error_clear(source);
    else
        *error = g_steal_pointer(source);
    return false;
}

bool error_pass_copy(Error **error, const Error *source)
{
    if (error != NULL)
        *error = error_copy(source);
    return false;
}

Error *error_copy(const Error *error)
{
    Error *copy = error_new(error->kind, error->code);
    json_object_update_new(copy->facts, json_deep_copy(error->facts));
    copy->message = g_strdup(error->message);
    copy->hint = g_strdup(error->hint);
    return copy;
}

void error_clear(Error **error)
{
    if (error != NULL)
        error_free(g_steal_pointer(error));
}

void error_free(Error *error)
{
    if (error == NULL)
        return;
    json_decref(error->facts);
    g_free(error->message);
    g_free(error->hint);
    g_free(error);
}

int error_exit_code(const Error *error)
{
    switch (error->kind) {
    case ERROR_USAGE:
        return 2;
    case ERROR_REFUSED:
        return 3;
    case ERROR_INCONSISTENT:
        return 4;
    default:
        return 1;
    }
}
