/* Private to this folder: a batch in the making, for the files that fill it. */
#pragma once

#include "lane/claims.h"
#include "lane/tenure.h"

typedef struct {
    Tenure *tenure;
    const Application *application;
    bool takes_staged;
    bool merges; /* see turns_merge */
    int64_t run;
    int64_t postings_left;
    int64_t bytes_left;
    int64_t expected;   /* how many of the next postings have their images read */
    Buffer transaction; /* the id of the posting that was taken last */
} Batch;

/* batch.c */

/* Before a posting's rows go out. */
void batch_note_passage(Batch *batch, Passage passage);
/* After them. */
bool batch_count_posting(Batch *batch, size_t bytes, Error **error);
/* Holds the backlog's head. */
bool batch_hold(Batch *batch, const Backlog *backlog, HoldState state, Error **error);
/* Holds it for this obstacle, or passes a copy on if that is no reason to hold. */
bool batch_hold_underived(Batch *batch, const Backlog *backlog, const Error *obstacle, Error **error);

/* A record of a later release is no fault of the posting's: the lane must wait for that release. */
static inline bool batch_holds_for(const Error *obstacle)
{
    return obstacle->kind == ERROR_REFUSED && !error_is(obstacle, CODE_RECORD_NEWER);
}

/* derived.c: postings whose images the lane derives. */

/* The head of the backlog, whose state as far as confirmations go is `state`. Unless it sets `taken`, the
 * batch must end, and the next one go on with the same posting. */
bool derived_take(Batch *batch, Backlog *backlog, HoldState state, bool *taken, Error **error);
bool derived_release(Batch *batch, HeldPosting *posting, Passage passage, Error **error);
bool derived_seed(Batch *batch, const LaneCommand *seed, Error **error);
/* Publishes the deriver's posting. */
bool derived_publish(Batch *batch, Error **error);
/* As batch_hold_underived, for a posting that is held already. */
bool derived_hold_back(Batch *batch, HeldPosting *posting, Error **obstacle, Error **error);

static inline Statement held_statement(const HeldPosting *posting)
{
    Statement statement = statement_of(posting->body, (uint64_t)posting->layout, posting->partition,
                                       posting->offset, posting->key);
    statement.timestamp_ms = posting->timestamp_ms;
    return statement;
}

/* foreign_keys.c */

/* Before a document is derived. ERROR_REFUSED for a tombstone that may have been meant for a document of
 * another name. */
bool foreign_keys_check(Tenure *tenure, const Statement *statement, Error **error);

/* overtaken_images.c */

/* Once the deriver has begun the posting. ERROR_REFUSED if it would put an older state over a newer one. */
bool overtaken_images_check(Tenure *tenure, const Statement *statement, Slice topic, bool held,
                            Error **error);

/* transaction_repeats.c and transaction_release.c */

/* For a row's event that is in no source transaction. Unless it is blocked, the deriver must have taken it.
 */
bool transaction_note_outsider(Tenure *tenure, const Backlog *backlog, Slice row, Passage passage,
                               Error **error);
/* Publishes the hold's source transaction, or the next part of one that is too large. */
bool transaction_release(Batch *batch, const Hold *hold, Error **error);

/* transaction_split.c */

/* Of Member, in the order in which to derive them. */
GPtrArray *transaction_next_part(Tenure *tenure, const Transaction *transaction, Error **error);

static inline Member *member_at(const GPtrArray *events, guint index)
{
    return events->pdata[index];
}

/* truncate.c */

/* The backlog's head. `taken` is as for derived_take. */
bool truncate_take(Batch *batch, const Backlog *backlog, const Statement *statement, bool *taken,
                   Error **error);
/* One step for a hold that is in no source transaction. The last removes the hold. */
bool truncate_release(Batch *batch, const HeldPosting *posting, Error **error);
/* Whether the image's table was truncated, for as long as a deletion is remembered. */
bool truncate_covers(Tenure *tenure, Slice name, bool *covered, Error **error);
/* Leaves one that has missed its turn to an operator. The caller writes the posting. */
bool truncate_hold_back(Tenure *tenure, HeldPosting *posting, Error **error);

/* The parts of a step. Only committed images can be listed, so it must start with all records committed. */

typedef struct {
    int64_t images;
    int64_t bytes;
    bool full; /* more are left, for the next batch */
} TruncateStep;

/* What was held of the table before the truncate is moot. Stops once the records are crowded. */
bool truncate_drop_holds(Tenure *tenure, Slice topic, int64_t before, Error **error);
/* Gives the deriver the deletions. A full step must be published. */
bool truncate_delete_images(Tenure *tenure, const Statement *statement, TruncateStep *step, Error **error);
/* After the last step. */
bool truncate_announce(Tenure *tenure, Slice topic, Error **error);
