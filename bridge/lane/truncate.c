/* A truncate deletes all its table's images. A large table takes several batches. */
#include <inttypes.h>

#include "base/limits.h"
#include "base/log.h"
#include "lane/batch.h"

#define OUT_OF_TURN                                                                                          \
    "the table was truncated, but which of its rows came before that is unknown; `held retry` with this "    \
    "posting's --offsets deletes all that its lane has by then"

typedef struct {
    Tenure *tenure;
    Statement deletion;
    TruncateStep *step;
} Listing;

static bool announce(Tenure *tenure, const char *kind, Slice topic, const char *problem, Error **error)
{
    log_warning("%s, %.*s: %s", tenure->label, SLICE_ARGS(topic), problem);
    json_t *details = json_pack("{ss% ss}", "topic", topic.data, topic.size, "problem", problem);
    return tenure_announce(tenure, kind, details, error);
}

bool truncate_announce(Tenure *tenure, Slice topic, Error **error)
{
    tenure->truncated_to.size = 0;
    return announce(tenure, "table_truncated", topic, "the table was truncated, so all its rows are deleted",
                    error);
}

bool truncate_drop_holds(Tenure *tenure, Slice topic, int64_t before, Error **error)
{
    g_auto(HeldCopy) copy = {0};
    for (const Hold *hold = waiting_list_in_topic(tenure->waiting_list, topic, 0);
         hold != NULL && hold->number < before && !records_crowded(tenure->records);
         hold = waiting_list_in_topic(tenure->waiting_list, topic, copy.posting.number + 1)) {
        if (!holds_read(tenure, hold->number, &copy, error))
            return false;
        holds_remove(tenure, &copy.posting);
        tenure->checkpoint->share.tally.superseded++;
    }
    return true;
}

static bool delete_image(void *context, Slice name, Slice image, Error **error)
{
    Listing *listing = context;
    TruncateStep *step = listing->step;
    step->full = step->images == TRUNCATE_STEP_ROWS || step->bytes >= TRUNCATE_STEP_BYTES;
    if (step->full) {
        listing->tenure->truncate_offset = listing->deletion.offset;
        listing->tenure->truncated_to.size = 0;
        buffer_append(&listing->tenure->truncated_to, name);
        return false;
    }
    step->images++;
    step->bytes += (int64_t)(name.size + image.size);
    listing->deletion.state.name = name;
    return deriver_take(listing->tenure->deriver, &listing->deletion, &(bool){0}, error);
}

/* The deletion of this name stands for the table's rows that the lane never saw. It holds only while the
 * images of the later rows do, so not beyond an incompatible change. The caller frees it. */
static char *name_unseen_rows(const Tenure *tenure, Slice table)
{
    g_autofree char *datasource =
        g_strndup((const char *)table.data + strlen(ROW_KEY), table.size - strlen(ROW_KEY "/"));
    return g_strdup_printf("truncated/%s/%" PRId64, datasource,
                           versions_epoch(tenure->lane.versions, datasource));
}

bool truncate_delete_images(Tenure *tenure, const Statement *statement, TruncateStep *step, Error **error)
{
    g_autofree char *prefix = slice_dup(statement->state.name);
    g_autofree char *mark = name_unseen_rows(tenure, statement->state.name);
    Statement whole = *statement;
    whole.state.name = slice_of_text(mark);
    if (!deriver_take(tenure->deriver, &whole, &(bool){0}, error))
        return false;
    /* A seek from the start would have to pass all that is deleted so far. */
    g_auto(Buffer) from = {0};
    if (tenure->truncate_offset == statement->offset && tenure->truncated_to.size > strlen(prefix) &&
        memcmp(tenure->truncated_to.data, prefix, strlen(prefix)) == 0)
        buffer_append(&from, buffer_slice(&tenure->truncated_to));
    return records_each_from(tenure->records, prefix, buffer_slice(&from), delete_image,
                             &(Listing){tenure, *statement, step}, error);
}

bool truncate_covers(Tenure *tenure, Slice name, bool *covered, Error **error)
{
    Slice table = state_table(name);
    *covered = false;
    if (table.size == 0)
        return true;
    g_autofree char *mark = name_unseen_rows(tenure, table);
    g_autofree char *key = g_strconcat(DELETION_KEY, mark, NULL);
    g_auto(Buffer) deletion = {0};
    bool read = records_get(tenure->records, slice_of_text(key), &deletion, error);
    *covered = deletion.size > 0;
    return read;
}

/* Unless it is `done`, the batch must end. */
static bool truncate_alone(Batch *batch, Slice topic, int64_t number, const Statement *statement, bool *done,
                           Error **error)
{
    Tenure *tenure = batch->tenure;
    *done = false;
    if (!records_all_committed(tenure->records))
        return true;
    if (!truncate_drop_holds(tenure, topic, number, error))
        return false;
    if (records_crowded(tenure->records))
        return true;
    TruncateStep step = {0};
    deriver_begin(tenure->deriver);
    if (!truncate_delete_images(tenure, statement, &step, error) || !derived_publish(batch, error))
        return false;
    *done = !step.full;
    return step.full || truncate_announce(tenure, topic, error);
}

bool truncate_hold_back(Tenure *tenure, HeldPosting *posting, Error **error)
{
    posting->state = HOLD_UNDERIVED;
    posting->reason = slice_of_text(OUT_OF_TURN);
    posting->cause = (Cause){.code = slice_of_text(CODE_TRUNCATE_OUT_OF_TURN)};
    posting->id = (Slice){0};
    return announce(tenure, "truncate_held", posting->topic, OUT_OF_TURN, error);
}

/* With several partitions, its source transaction goes on without it. */
bool truncate_take(Batch *batch, const Backlog *backlog, const Statement *statement, bool *taken,
                   Error **error)
{
    Tenure *tenure = batch->tenure;
    Slice topic = slice_of_text(backlog->mark->topic), id = backlog->head.id;
    bool in_transaction = tenure->transactions != NULL && id.size > 0;
    *taken = true;
    if (checkpoint_topic(tenure->checkpoint, backlog->mark->topic)->partitions > 1) {
        Backlog apart = *backlog;
        apart.head.id = (Slice){0};
        tenure->checkpoint->share.tally.postings++;
        g_autoptr(Error) obstacle = NULL;
        error_raise(&obstacle, ERROR_REFUSED, CODE_TRUNCATE_OUT_OF_TURN, OUT_OF_TURN);
        return batch_hold_underived(batch, &apart, obstacle, error) &&
               announce(tenure, "truncate_held", topic, OUT_OF_TURN, error) &&
               (!in_transaction || transactions_pass(tenure->transactions, id, &statement->state, error));
    }
    if (in_transaction)
        return batch_hold(batch, backlog, HOLD_TRANSACTION, error);
    if (!truncate_alone(batch, topic, INT64_MAX, statement, taken, error))
        return false;
    /* If it has come before, so will the transactions that filled the table again. */
    if (tenure->transactions != NULL)
        transactions_note_replay(tenure->transactions);
    tenure->checkpoint->share.tally.postings += *taken;
    return true;
}

bool truncate_release(Batch *batch, const HeldPosting *posting, Error **error)
{
    Statement statement = held_statement(posting);
    bool done = false;
    if (!truncate_alone(batch, posting->topic, posting->number, &statement, &done, error))
        return false;
    if (done)
        holds_remove(batch->tenure, posting);
    else
        batch->postings_left = 0;
    batch->tenure->checkpoint->share.tally.released += done;
    return true;
}
