/* Valid Avro for any schema, from which seeds are made. */
#pragma once

#include "base/buffer.h"

/* Appends a value. With `variant` 0 a union takes its last branch; with others, each in turn. */
void sample_put(const char *schema, unsigned variant, Buffer *out);
