/* Private to this folder: finding each image's lane when the lanes grow, and moving it there. */
#pragma once

#include "journal/checkpoint.h"
#include "lane/growth.h"

typedef struct {
    const Bridge *bridge;
    const Application *application;
    const GPtrArray *checkpoints; /* as they are to be */
    int32_t journals;             /* the partitions that the state topic has */
    Partitioner partitioner;
    bool shuffles; /* added partitions may have moved keys between the lanes of before */
} Rehousing;

/* Settles the partitioner. ERROR_REFUSED if an image's next posting might come to another lane than it. */
bool rehousing_plan(Rehousing *rehousing, Error **error);
/* Each transaction deletes in one journal what it adds to another. */
bool rehousing_move(const Rehousing *rehousing, KafkaWriter *writer, int64_t *moved, Error **error);
