/* The status of monitor.c in Prometheus's text format. */
#pragma once

#include <glib.h>
#include <jansson.h>

void metrics_write(const json_t *status, GString *text);
