/* What the fuzz targets share. They run in the repository's root. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

typedef void (*InputSink)(Slice input);

typedef struct {
    const char *name;
    InputSink run; /* aborts on a finding */
    /* Gives the seeds that are not files of inputs/NAME. May be NULL. */
    void (*seed)(InputSink sink);
} Target;

extern const Target avro_target, chunk_target, config_target, cron_target, json_target, package_target,
    pointer_target, record_target, selection_target;

/* Gives each file of the folder, in the order of their names, and returns their number. */
size_t each_file(const char *folder, InputSink sink);
/* Gives the target's seeds and past findings. */
void each_seed(const Target *target, InputSink sink);

/* Takes the input's first byte; 0 if there is none. */
uint8_t take_byte(Slice *input);
/* At most `count_max` parts, of GBytes. Each has memory of its own, so that ASan sees a read past its end. */
GPtrArray *parts_of(Slice input, uint8_t separator, guint count_max);
/* Absent if it is missing or empty. */
Slice part_at(const GPtrArray *parts, guint index);
/* Up to its first NUL. The caller frees it. */
char *text_from(Slice bytes);

/* A call fails if and only if it says why. Clears the error, and returns `done`. */
static inline bool explained(bool done, Error **error)
{
    g_assert(done ? *error == NULL : *error != NULL && (*error)->message[0] != '\0');
    error_clear(error);
    return done;
}
