#include "base/log.h"

#include <stdarg.h>
#include <stdio.h>

static LogStyle log_style = LOG_PLAIN;

void log_set_style(LogStyle style)
{
    log_style = style;
}

static void write_line(const char *level, const char *text)
{
    /* Users' text must not forge a line or drive the terminal. */
    g_autofree char *line = g_strdup(text);
    for (char *at = line; *at != '\0'; at++) {
        if (g_ascii_iscntrl(*at))
            *at = ' ';
    }
    if (log_style == LOG_PLAIN) {
        fprintf(stderr, "deltaq: %s: %s\n", level, line);
        return;
    }
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *stamp = g_date_time_format(now, "%FT%T");
    fprintf(stderr, "%s.%03dZ %s: %s\n", stamp, g_date_time_get_microsecond(now) / 1000, level, line);
}

G_GNUC_PRINTF(2, 0) static void write_formatted(const char *level, const char *format, va_list arguments)
{
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    write_line(level, text);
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
    write_line("error", error->message);
    if (error->hint != NULL)
        write_line("hint", error->hint);
}
