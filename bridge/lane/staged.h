/* How a posting lies in a chunk of the extraction queue: converted to rows, or else whole with the reason. */
#pragma once

#include "codec/binary.h"
#include "posting/posting.h"

typedef struct {
    int64_t offset;
    int64_t timestamp_ms;
    int64_t unknown_fields;
    int64_t group_count; /* -1 if it was rejected */
    Slice body;          /* the groups; or the reason, then the message by schemas/records/message.avsc */
} Staged;

void staged_put(Buffer *chunk, const Message *message, const Posting *posting, int64_t unknown_fields);
/* `headers` is an array of MessageHeader. */
void staged_put_rejected(Buffer *chunk, const Message *message, const GArray *headers, const char *reason);

/* Reading sets the cursor's `broken` on damage. */
Staged staged_get(Cursor *chunk);
RowGroup staged_get_group(Cursor *body);

static inline bool staged_rejected(const Staged *staged)
{
    return staged->group_count < 0;
}

/* A layout: for each datasource that a chunk's groups count from, its name and the schema of its rows. */
void layout_put(Buffer *out, const Application *application);
