/* Every type of record that a journal or a command topic holds. */
#pragma once

#include "journal/record.h"

typedef struct {
    const char *name; /* of its file in schemas/records */
    RecordType *type;
    size_t size;
    GDestroyNotify free;
} RecordKind;

extern const RecordKind record_kinds[];
extern const size_t record_kind_count;

/* NULL if there is none. */
const RecordKind *record_kind_named(const char *name);
