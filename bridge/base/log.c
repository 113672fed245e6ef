#include "base/log.h"

#include <jansson.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/secret.h"

const char *const log_format_names[] = {"text", "json", NULL};

static LogFormat log_format = LOG_PLAIN;

void log_set_format(LogFormat format)
{
    log_format = format;
}

static char *time_text(void)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *seconds = g_date_time_format(now, "%FT%T");
    return g_strdup_printf("%s.%03dZ", seconds, g_date_time_get_microsecond(now) / 1000);
}

/* Users' text must not forge a line or drive the terminal. */
static char *printable(const char *text)
{
    g_autofree char *hidden = secret_hide(text);
    char *line = g_utf8_make_valid(hidden, -1);
    for (char *at = line; *at != '\0'; at++) {
        if (g_ascii_iscntrl(*at))
            *at = ' ';
    }
    return line;
}

static void write_text(const char *time, const char *level, const char *line)
{
    fprintf(stderr, "%s %s: %s\n", log_format == LOG_PLAIN ? "deltaq:" : time, level, line);
}

static void write_entry(const char *level, const char *message, const char *hint)
{
    g_autofree char *time = time_text(), *line = printable(message), *advice = hint ? printable(hint) : NULL;
    if (log_format == LOG_JSON) {
        json_t *entry =
            json_pack("{ss ss ss ss*}", "time", time, "level", level, "message", line, "hint", advice);
        g_autofree char *text = json_dumps(entry, JSON_COMPACT);
        json_decref(entry);
        fprintf(stderr, "%s\n", text);
        return;
    }
    write_text(time, level, line);
    if (advice != NULL)
        write_text(time, "hint", advice);
}

G_GNUC_PRINTF(2, 0) static void write_formatted(const char *level, const char *format, va_list arguments)
{
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    write_entry(level, text, NULL);
}

void log_info(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    write_formatted("info", format, arguments);
    va_end(arguments);
}

void log_warning(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    write_formatted("warning", format, arguments);
    va_end(arguments);
}

void log_error(const Error *error)
{
    write_entry("error", error->message, error->hint);
}
