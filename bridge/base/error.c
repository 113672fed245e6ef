#include "base/error.h"

#include <stdarg.h>

/* Messages quote users' bytes, and end up in JSON and on terminals. */
G_GNUC_PRINTF(1, 0) static char *format_text(const char *format, va_list arguments)
{
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    return g_utf8_make_valid(text, -1);
}

bool error_set(Error **error, ErrorKind kind, const char *format, ...)
{
    if (error == NULL)
        return false;
    g_assert(*error == NULL);
    va_list arguments;
    va_start(arguments, format);
    *error = g_new(Error, 1);
    **error = (Error){.kind = kind, .message = format_text(format, arguments)};
    va_end(arguments);
    return false;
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

Error *error_copy(const Error *error)
{
    Error *copy = g_new(Error, 1);
    *copy = (Error){error->kind, g_strdup(error->message), g_strdup(error->hint)};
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
