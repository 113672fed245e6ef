/* Private to this folder: a batch in the making, for the files that fill it. */
#pragma once

#include "lane/tenure.h"

typedef struct {
    Tenure *tenure;
    const Application *application;
    bool takes_staged;
    int64_t run;
    int64_t postings_left;
    int64_t bytes_left;
    Buffer transaction; /* the id of the posting that was taken last */
} Batch;

/* batch.c */

/* Before a posting's rows go out. */
void batch_note_passage(Batch *batch, Passage passage);
/* After them. */
bool batch_count_posting(Batch *batch, size_t bytes, Error **error);
/* Holds the backlog's head. `reason` is for HOLD_UNDERIVED. */
bool batch_hold(Batch *batch, const Backlog *backlog, HoldState state, const char *reason, Error **error);

/* derived.c: postings whose images the lane derives. */

/* The head of the backlog, whose state as far as confirmations go is `state`. Unless it sets `taken`, the
 * batch must end, and the next one go on with the same posting. */
bool derived_take(Batch *batch, Backlog *backlog, HoldState state, bool *taken, Error **error);
bool derived_release(Batch *batch, HeldPosting *posting, Passage passage, Error **error);
bool derived_seed(Batch *batch, const LaneCommand *seed, Error **error);
/* Publishes the deriver's posting. */
bool derived_publish(Batch *batch, Error **error);
/* Holds the posting for an ERROR_REFUSED, and passes any other error on. */
bool derived_hold_back(Batch *batch, HeldPosting *posting, Error **obstacle, Error **error);

static inline Statement held_statement(const HeldPosting *posting)
{
    return statement_of(posting->body, (uint64_t)posting->layout, posting->partition, posting->offset);
}

/* transaction_release.c */

/* Publishes the hold's source transaction, or the next part of one that is too large. */
bool transaction_release(Batch *batch, const Hold *hold, Error **error);

/* truncate.c */

/* Each deletes as many of the table's rows as suit the batch. The first is for the backlog's head, which is
 * `done` once they are all gone, or it is held. The second removes the hold once they are. */
bool truncate_take(Batch *batch, const Backlog *backlog, const Statement *statement, bool *done,
                   Error **error);
bool truncate_release(Batch *batch, const HeldPosting *posting, Error **error);
