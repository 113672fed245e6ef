/* How far an extractor has read. schemas/records/extractor.avsc explains the fields. */
#pragma once

#include "journal/record.h"

typedef struct {
    int64_t low;
    int64_t high;
    int64_t read;
    int64_t since_us;
} Gap;

typedef struct {
    int64_t source;
    int64_t compared_at_us;
    bool has_pointer;
    int64_t pointer;
    int64_t reread;
    GPtrArray *gaps;
} Mark;

extern RecordType mark_type;

Mark *mark_new(void);
void mark_free(Mark *mark);
/* Gaps come in rising order. Past POINTER_GAPS_MAX, neighbours are merged. */
void mark_add_gap(Mark *mark, Gap gap);
