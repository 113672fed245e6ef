/* Lines for the operator, on standard error. Any thread may log. */
#pragma once

#include "base/error.h"

typedef enum {
    LOG_TEXT,  /* a service: the time and level come first */
    LOG_JSON,  /* a service: one object a line, with "time", "level", "message" and perhaps "hint" */
    LOG_PLAIN, /* a command at a terminal: "deltaq: warning: ..." */
} LogFormat;

/* Of those for a service, and ending with NULL. */
extern const char *const log_format_names[];

/* It starts as LOG_PLAIN. Call before starting threads. */
void log_set_format(LogFormat format);

void log_info(const char *format, ...) G_GNUC_PRINTF(1, 2);
void log_warning(const char *format, ...) G_GNUC_PRINTF(1, 2);
/* The message, then the hint. */
void log_error(const Error *error);
