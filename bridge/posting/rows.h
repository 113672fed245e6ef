/* Turns one posting's changes into signed rows, whatever encoding they came in. */
#pragma once

#include "posting/change.h"
#include "posting/posting.h"

typedef struct Rows Rows;

Rows *rows_new(const Application *application);
void rows_free(Rows *rows);

/* The added fields of a row, but for its mode. */
typedef struct {
    Slice document;
    int64_t posted_at_us;
    int32_t partition;
    int64_t offset;
} RowStamp;

/* Forgets the last posting. */
void rows_begin(Rows *rows);
/* For the changes that are added from now on. */
void rows_stamp(Rows *rows, const RowStamp *stamp);
/* A ChangeSink, whose context is the Rows. */
bool rows_add(void *context, const Change *change, Error **error);
/* Checks the rules between changes, and sets the posting's groups. */
bool rows_finish(Rows *rows, Posting *posting, Error **error);
