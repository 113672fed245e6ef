/* `lanes set`: more lanes for an application. The lanes are parked, their images are moved, and one
 * transaction writes the new checkpoints. It may be killed at any point, and run again. */
#pragma once

#include "journal/bridge.h"

typedef enum {
    PARTITIONER_MURMUR2,
    PARTITIONER_CRC32,
    PARTITIONER_LAST, /* a document stays in the partition of its last posting */
    PARTITIONER_UNSAID,
} Partitioner;

/* By Partitioner, and ending with NULL. */
extern const char *const partitioner_names[];

typedef struct {
    int32_t lanes;
    Partitioner partitioner;
    bool force;
    /* A further reason to refuse. It is asked once the lanes are parked, so that its answer stays true and a
     * refusal sets them free. */
    bool (*check)(const Bridge *bridge, const Application *application, Error **error);
} GrowthOptions;

/* The application's own `lanes` does not count. `moved` gets the number of images that changed lanes. */
bool growth_run(const Bridge *bridge, const Application *application, const GrowthOptions *options,
                int64_t *moved, Error **error);
