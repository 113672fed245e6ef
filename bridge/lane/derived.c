/* Postings whose images the lane derives, as it publishes them. */
#include "base/log.h"
#include "codec/fingerprint.h"
#include "lane/batch.h"

bool derived_publish(Batch *batch, Error **error)
{
    Tenure *tenure = batch->tenure;
    Posting posting;
    if (!staging_keep_layout(tenure, error) || !holds_keep_layout(tenure, tenure->layout, error) ||
        !deriver_finish(tenure->deriver, tenure->layout, tenure->now_us, &posting, error))
        return false;
    size_t bytes = 0;
    for (size_t i = 0; i < posting.group_count; i++)
        bytes += posting.groups[i].bytes.size;
    return outputs_add_derived(tenure->outputs, &posting, tenure->layout, batch->run, error) &&
           batch_count_posting(batch, bytes, error);
}

bool derived_hold_back(Batch *batch, HeldPosting *posting, Error **obstacle, Error **error)
{
    if (!batch_holds_for(*obstacle))
        return error_pass(error, obstacle);
    posting->state = HOLD_UNDERIVED;
    g_auto(Buffer) facts = {0};
    held_set_reason(posting, *obstacle, &facts);
    batch->postings_left--;
    return holds_update(batch->tenure, posting, error);
}

static bool take_alone(Tenure *tenure, const Statement *statement, Slice topic, bool held, bool *stale,
                       Error **error)
{
    deriver_begin(tenure->deriver);
    *stale = false;
    if (!foreign_keys_check(tenure, statement, error) ||
        !overtaken_images_check(tenure, statement, topic, held, error))
        return false;
    bool taken =
        !state_is_of_one_image(&statement->state) || deriver_take(tenure->deriver, statement, stale, error);
    tenure->checkpoint->share.tally.stale += *stale;
    return taken;
}

static Passage passage_of(const Batch *batch, const Backlog *backlog)
{
    return waiting_list_passage(batch->tenure->waiting_list, slice_of_text(backlog->mark->topic),
                                backlog->head.key);
}

/* A table's row is not derived while it must wait, since it may lean on the values before it. */
static bool try_publishing(Batch *batch, Backlog *backlog, const Statement *statement, Error **error)
{
    bool whole = batch->application->input == INPUT_DOCUMENTS, stale = false;
    Passage passage = passage_of(batch, backlog);
    if (whole || passage != PASSAGE_BLOCKED) {
        Claimant claimant =
            batch->tenure->claims ? claimant_of_staged(&backlog->head, backlog) : (Claimant){0};
        if (!claims_take(batch->tenure, &claimant, error) ||
            !take_alone(batch->tenure, statement, slice_of_text(backlog->mark->topic), false, &stale, error))
            return false;
    }
    if (stale)
        return true;
    if (whole && passage != PASSAGE_FREE) {
        if (!holds_supersede(batch->tenure, &statement->state, backlog->head.key, INT64_MAX, error))
            return false;
        passage = passage_of(batch, backlog);
    }
    if (!transaction_note_outsider(batch->tenure, backlog, statement->state.name, passage, error))
        return false;
    if (passage == PASSAGE_BLOCKED)
        return batch_hold(batch, backlog, HOLD_BEHIND, error);
    batch_note_passage(batch, passage);
    return derived_publish(batch, error);
}

static bool take_rows(Batch *batch, Backlog *backlog, const Statement *statement, HoldState state,
                      Error **error)
{
    batch->tenure->checkpoint->share.tally.postings++;
    if (state != HOLD_BEHIND)
        return batch_hold(batch, backlog, state, error);
    g_autoptr(Error) obstacle = NULL;
    if (try_publishing(batch, backlog, statement, &obstacle))
        return true;
    return batch_hold_underived(batch, backlog, obstacle, error);
}

static void list_images(const Backlog *backlog, int64_t postings, GArray *names)
{
    for (Cursor rest = backlog->rest; cursor_left(&rest) > 0 && postings > 0; postings--) {
        Staged posting = staged_get(&rest);
        if (posting.kind == STAGED_STATE && posting.group_count > 0)
            g_array_append_vals(names, (Slice[]){statement_of(posting.body, 0, 0, 0, posting.key).state.name},
                                1);
    }
}

/* The store reads the images of many postings much faster together. Each chunk in memory has a like share. */
static void expect_images(Batch *batch)
{
    if (application_merges(batch->application) || batch->expected-- > 0)
        return;
    const GPtrArray *backlogs = batch->tenure->backlogs;
    g_autoptr(GArray) names = g_array_new(false, false, sizeof(Slice));
    int64_t share = batch->merges ? batch->postings_left / backlogs->len + 1 : batch->postings_left;
    for (guint i = 0; i < backlogs->len; i++)
        list_images(backlogs->pdata[i], share, names);
    batch->expected = names->len;
    records_expect(batch->tenure->records, (const void *)names->data, names->len);
}

bool derived_take(Batch *batch, Backlog *backlog, HoldState state, bool *taken, Error **error)
{
    const Staged *head = &backlog->head;
    Statement statement =
        statement_of(head->body, backlog->chunk.layout, backlog->mark->partition, head->offset, head->key);
    statement.timestamp_ms = head->timestamp_ms;
    Transactions *transactions = head->id.size > 0 ? batch->tenure->transactions : NULL;
    batch->bytes_left -= (int64_t)head->body.size;
    expect_images(batch);
    if (statement.state.kind == STATE_NOTHING)
        return true;
    bool repeated = false;
    if (transactions != NULL &&
        !transaction_drop_repeat(batch->tenure, head->id, &statement.state, INT64_MAX, &repeated, error))
        return false;
    if (repeated)
        return true;
    if (statement.state.kind == STATE_TRUNCATE)
        return truncate_take(batch, backlog, &statement, taken, error);
    return transactions ? batch_hold(batch, backlog, HOLD_TRANSACTION, error)
                        : take_rows(batch, backlog, &statement, state, error);
}

bool derived_release(Batch *batch, HeldPosting *posting, Passage passage, Error **error)
{
    Statement statement = held_statement(posting);
    g_autoptr(Error) obstacle = NULL;
    bool stale = false;
    batch_note_passage(batch, passage);
    if (statement.state.kind == STATE_TRUNCATE)
        return truncate_release(batch, posting, error);
    if (!take_alone(batch->tenure, &statement, posting->topic, true, &stale, &obstacle) ||
        !derived_publish(batch, &obstacle))
        return derived_hold_back(batch, posting, &obstacle, error);
    batch->tenure->checkpoint->share.tally.released++;
    holds_remove(batch->tenure, posting);
    return true;
}

bool derived_seed(Batch *batch, const LaneCommand *seed, Error **error)
{
    Tenure *tenure = batch->tenure;
    Statement statement = {.state.posted_at_us = tenure->now_us,
                           .layout = fingerprint_of_bytes(buffer_slice(&seed->layout)),
                           .partition = -1,
                           .offset = -1};
    if (!store_put_layout(tenure->lane.store, statement.layout, buffer_slice(&seed->layout), error))
        return false;
    for (Cursor seeds = cursor_of(buffer_slice(&seed->value)); cursor_left(&seeds) > 0;) {
        statement.state.name = cursor_bytes(&seeds);
        statement.groups = seeds;
        staged_get_group(&seeds);
        statement.groups.end = seeds.at;
        g_autoptr(Error) obstacle = NULL;
        bool truncated = false;
        if (!truncate_covers(tenure, statement.state.name, &truncated, error))
            return false;
        Claimant claimant = claimant_of_seed(batch->application, statement.state.name);
        deriver_begin(tenure->deriver);
        if (seeds.broken || truncated ||
            (claims_take(tenure, &claimant, &obstacle) &&
             deriver_seed(tenure->deriver, &statement, &obstacle) && derived_publish(batch, &obstacle)))
            continue;
        if (!batch_holds_for(obstacle))
            return error_pass(error, &obstacle);
        log_warning("%s leaves %.*s out of the setup: %s", tenure->label, SLICE_ARGS(statement.state.name),
                    obstacle->message);
        seeds_note_left_out(tenure);
    }
    return true;
}
