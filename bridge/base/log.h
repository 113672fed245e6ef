/* Lines for the operator, on standard error. Any thread may log. */
#pragma once

#include "base/error.h"

typedef enum {
    LOG_PLAIN,   /* a command at a terminal: "deltaq: warning: ..." */
    LOG_STAMPED, /* a service: the time and level come first */
} LogStyle;

/* Call before starting threads. */
void log_set_style(LogStyle style);

void log_info(const char *format, ...) G_GNUC_PRINTF(1, 2);
void log_warning(const char *format, ...) G_GNUC_PRINTF(1, 2);
/* The message, then the hint. */
void log_error(const Error *error);
