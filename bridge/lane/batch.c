/* One transaction: a batch's packages, rejections and holds, and last the checkpoint that has their TIDs. The
 * update modes differ only in how far a batch may read, in which input it reads next, and in where an LUW
 * ends. */
#include "lane/batch.h"

#include "base/limits.h"
#include "lane/turns.h"

static bool has_more(const Tenure *tenure, const Backlog *backlog)
{
    const InputMark *mark = backlog->mark;
    bool direct = tenure->lane.application->update_mode == UPDATE_DIRECT;
    return mark->offset < (direct ? mark->staged : MIN(mark->cut, mark->staged));
}

/* `direct` does not wait for every input's head. So as it catches up, one topic may run far ahead, and its
 * events must not fill `max_held` while the rest of their transactions is still being fetched. */
static bool runs_ahead(const Tenure *tenure)
{
    const Application *application = tenure->lane.application;
    if (application->update_mode != UPDATE_DIRECT || tenure->stop != NULL ||
        waiting_list_count_in(tenure->waiting_list, HOLD_TRANSACTION) <= application->max_held / 4)
        return false;
    for (guint i = 0; i < tenure->backlogs->len; i++) {
        const Backlog *backlog = tenure->backlogs->pdata[i];
        if (!has_more(tenure, backlog) && backlog_is_fetching(backlog))
            return true;
    }
    return false;
}

static bool takes_postings(const Tenure *tenure)
{
    return !holds_halt(tenure) && !runs_ahead(tenure) && !turns_await_head(tenure);
}

static bool says_nothing(const Staged *head)
{
    Cursor body = cursor_of(head->body);
    return head->kind == STAGED_STATE && head->posted_at_us == 0 &&
           staged_get_state(&body).kind == STATE_NOTHING;
}

/* A tombstone may stand between two of its events. */
static bool continues_transaction(const Batch *batch, const Staged *head)
{
    return batch->transaction.size > 0 &&
           (slice_equal(head->id, buffer_slice(&batch->transaction)) || says_nothing(head));
}

static void enter_transaction(Batch *batch, Slice id)
{
    batch->transaction.size = 0;
    buffer_append(&batch->transaction, id);
}

static bool precedes(const Batch *batch, const Backlog *backlog, const Backlog *other)
{
    return !continues_transaction(batch, &other->head) &&
           (turns_precedes(batch->application, backlog, other) ||
            continues_transaction(batch, &backlog->head));
}

/* Sets `next` to the backlog whose head comes next, or NULL. In a merge that is the oldest head: merging
 * heads, unlike sorting, keeps each partition's order whatever its clocks say. */
static bool choose(const Batch *batch, bool signals, Backlog **next, Error **error)
{
    const Tenure *tenure = batch->tenure;
    bool by_time = batch->merges;
    *next = NULL;
    for (guint i = 0; i < tenure->backlogs->len && (*next == NULL || by_time); i++) {
        Backlog *backlog = tenure->backlogs->pdata[i];
        const Staged *head;
        if (backlog->has_signals != signals || !has_more(tenure, backlog))
            continue;
        if (!backlog_head(backlog, &head, error))
            return false;
        if (!has_more(tenure, backlog)) {
            if (!backlog_rest(backlog, error))
                return false;
        } else if (*next == NULL || precedes(batch, backlog, *next)) {
            *next = backlog;
        }
    }
    return true;
}

static bool pop(Batch *batch, Backlog *backlog, Error **error)
{
    backlog_pop(backlog);
    return has_more(batch->tenure, backlog) || backlog_rest(backlog, error);
}

void batch_note_passage(Batch *batch, Passage passage)
{
    if (passage != PASSAGE_OVERTAKES)
        return;
    batch->tenure->checkpoint->overtaken_hold = batch->tenure->checkpoint->last_hold;
    outputs_note_disorder(batch->tenure->outputs);
}

bool batch_count_posting(Batch *batch, size_t bytes, Error **error)
{
    batch->postings_left--;
    batch->bytes_left -= (int64_t)bytes;
    return batch->application->update_mode != UPDATE_DIRECT ||
           outputs_end_luws(batch->tenure->outputs, error);
}

static bool publish(Batch *batch, const Staged *posting, uint64_t layout, Passage passage, Error **error)
{
    batch_note_passage(batch, passage);
    return outputs_add(batch->tenure->outputs, posting, layout, batch->run, error) &&
           batch_count_posting(batch, posting->body.size, error);
}

static bool take_signal(Batch *batch, Backlog *backlog, Error **error)
{
    Tenure *tenure = batch->tenure;
    const Staged *head = &backlog->head;
    batch->bytes_left -= (int64_t)backlog->head_bytes;
    bool taken = true;
    if (head->kind == STAGED_REJECTED) {
        taken = outputs_reject(tenure->outputs, backlog->mark, head, error);
    } else if (head->kind != STAGED_END) {
        taken = confirmation_take(tenure, head, error);
    } else if (head->id.size > 0 && tenure->transactions != NULL) {
        TransactionEnd end = staged_get_end(head);
        taken = transactions_take_end(tenure->transactions, &end, error);
    }
    return taken && pop(batch, backlog, error);
}

static HeldPosting head_as_held(const Backlog *backlog)
{
    const Staged *head = &backlog->head;
    return (HeldPosting){.topic = slice_of_text(backlog->mark->topic),
                         .partition = backlog->mark->partition,
                         .offset = head->offset,
                         .timestamp_ms = head->timestamp_ms,
                         .key = head->key};
}

bool batch_hold_underived(Batch *batch, const Backlog *backlog, const Error *obstacle, Error **error)
{
    if (!batch_holds_for(obstacle))
        return error_pass(error, &(Error *){error_copy(obstacle)});
    g_auto(Buffer) facts = {0};
    HeldPosting posting = head_as_held(backlog);
    posting.state = HOLD_UNDERIVED;
    held_set_reason(&posting, obstacle, &facts);
    held_set_staged(&posting, &backlog->head, backlog->chunk.layout);
    batch->postings_left--;
    return holds_add(batch->tenure, &posting, error);
}

bool batch_hold(Batch *batch, const Backlog *backlog, HoldState state, Error **error)
{
    const Staged *head = &backlog->head;
    HeldPosting posting = head_as_held(backlog);
    held_set_state(&posting, state);
    held_set_staged(&posting, head, backlog->chunk.layout);
    batch->postings_left -= state != HOLD_TRANSACTION;
    return holds_add(batch->tenure, &posting, error) &&
           (state != HOLD_REJECTED || outputs_reject(batch->tenure->outputs, backlog->mark, head, error));
}

static bool take_changes(Batch *batch, Backlog *backlog, HoldState state, Error **error)
{
    const Staged *head = &backlog->head;
    batch->tenure->checkpoint->share.tally.postings++;
    Passage passage = state == HOLD_BEHIND
                          ? waiting_list_passage(batch->tenure->waiting_list,
                                                 slice_of_text(backlog->mark->topic), head->key)
                          : PASSAGE_BLOCKED;
    g_autoptr(Error) obstacle = NULL;
    Claimant claimant = claimant_of_staged(head, backlog);
    if (passage != PASSAGE_BLOCKED && !claims_take(batch->tenure, &claimant, &obstacle))
        return batch_hold_underived(batch, backlog, obstacle, error);
    return passage == PASSAGE_BLOCKED ? batch_hold(batch, backlog, state, error)
                                      : publish(batch, head, backlog->chunk.layout, passage, error);
}

/* Unless it sets `known`, the batch ends before the posting. */
static bool ask_whose(Batch *batch, const Claimant *claimant, bool *known, Error **error)
{
    if (!claims_ask(batch->tenure, claimant, known, error))
        return false;
    if (!*known)
        batch->postings_left = 0;
    return true;
}

/* The staged signals get a turn before a posting that lacks its confirmation, and between source
 * transactions, so that little is written to the journal only to be deleted again. */
static bool take_posting(Batch *batch, Backlog *backlog, Error **error)
{
    Tenure *tenure = batch->tenure;
    const Staged *head = &backlog->head;
    bool known = true;
    if (tenure->claims != NULL) {
        Claimant claimant = claimant_of_staged(head, backlog);
        if (!ask_whose(batch, &claimant, &known, error))
            return false;
    }
    if (!known)
        return true;
    HoldState state = HOLD_REJECTED;
    if (head->kind != STAGED_REJECTED && !confirmation_claim(tenure, head->id, &state, error))
        return false;
    bool in_transaction = tenure->transactions != NULL && head->id.size > 0;
    Backlog *signals = NULL;
    if ((state == HOLD_UNCONFIRMED ||
         (in_transaction && transactions_await_end(tenure->transactions, head->id))) &&
        !choose(batch, true, &signals, error))
        return false;
    if (signals != NULL)
        return take_signal(batch, signals, error);
    if (in_transaction)
        enter_transaction(batch, head->id);
    bool taken = true;
    if (!(head->kind == STAGED_STATE ? derived_take(batch, backlog, state, &taken, error)
                                     : take_changes(batch, backlog, state, error)))
        return false;
    if (!taken) {
        batch->postings_left = 0;
        return true;
    }
    tenure->checkpoint->share.tally.unknown_fields += head->unknown_fields;
    return pop(batch, backlog, error);
}

/* Its staged events come first, whatever its end counts: after a restart, older connectors count only those
 * that they have sent since. */
static bool release_transaction(Batch *batch, const Hold *hold, Error **error)
{
    Backlog *next = NULL;
    enter_transaction(batch, hold->member->transaction->id);
    if (batch->takes_staged && !holds_halt(batch->tenure) && !choose(batch, false, &next, error))
        return false;
    return next != NULL && continues_transaction(batch, &next->head)
               ? take_posting(batch, next, error)
               : transaction_release(batch, hold, error);
}

static bool release(Batch *batch, const Hold *hold, Passage passage, Error **error)
{
    if (hold->state == HOLD_TRANSACTION)
        return release_transaction(batch, hold, error);
    g_auto(HeldCopy) copy = {0};
    if (!holds_read(batch->tenure, hold->number, &copy, error))
        return false;
    HeldPosting *held = &copy.posting;
    Claimant claimant = claimant_of_held(held);
    bool known;
    if (!ask_whose(batch, &claimant, &known, error))
        return false;
    if (!known)
        return true;
    g_autoptr(Error) obstacle = NULL;
    if (!claims_take(batch->tenure, &claimant, &obstacle))
        return derived_hold_back(batch, held, &obstacle, error);
    if (held->number <= batch->tenure->checkpoint->overtaken_hold)
        outputs_note_disorder(batch->tenure->outputs);
    if (held->stated)
        return derived_release(batch, held, passage, error);
    batch->tenure->checkpoint->share.tally.released++;
    holds_remove(batch->tenure, held);
    return publish(batch, &(Staged){.group_count = held->group_count, .body = held->body},
                   (uint64_t)held->layout, passage, error);
}

static Step take_next(Batch *batch, Error **error)
{
    Passage passage;
    const Hold *ready = waiting_list_ready(batch->tenure->waiting_list, &passage);
    if (ready != NULL)
        return step_of(release(batch, ready, passage, error));
    if (!batch->takes_staged)
        return STEP_IDLE;
    Backlog *next = NULL;
    if (takes_postings(batch->tenure) && !choose(batch, false, &next, error))
        return STEP_FAILED;
    if (next != NULL)
        return step_of(take_posting(batch, next, error));
    if (!choose(batch, true, &next, error))
        return STEP_FAILED;
    return next ? step_of(take_signal(batch, next, error)) : STEP_IDLE;
}

/* What is published between runs counts for the next one. */
static int64_t run_of(const Tenure *tenure)
{
    const Share *share = &tenure->checkpoint->share;
    return tenure->lane.application->update_mode == UPDATE_DIRECT ? 0 : share->run + (share->open ? 0 : 1);
}

static Batch begin(Tenure *tenure, bool takes_staged)
{
    if (tenure->outputs == NULL)
        tenure->outputs = outputs_new(&tenure->lane, tenure->writer, tenure->checkpoint);
    const Application *application = tenure->lane.application;
    return (Batch){.tenure = tenure,
                   .application = application,
                   .takes_staged = takes_staged,
                   .merges = turns_merge(tenure),
                   .run = run_of(tenure),
                   .postings_left = application->luw_documents,
                   .bytes_left = BATCH_BYTES_MAX};
}

static bool commit(Tenure *tenure, Error **error)
{
    if (!outputs_flush(tenure->outputs, error) || !tenure_commit(tenure, error))
        return false;
    if (tenure->paused)
        store_reclaim(tenure->lane.store);
    return true;
}

static bool run_batch(Tenure *tenure, bool takes_staged, Error **error)
{
    bool ready;
    if (!claims_prepare(tenure, &ready, error))
        return false;
    if (!ready)
        return true;
    if (takes_staged && !turns_scout(tenure, error))
        return false;
    Batch batch = begin(tenure, takes_staged);
    Step step = STEP_WORKED;
    while (step == STEP_WORKED && batch.postings_left > 0 && batch.bytes_left > 0 &&
           !records_crowded(tenure->records))
        step = take_next(&batch, error);
    buffer_release(&batch.transaction);
    return step != STEP_FAILED && commit(tenure, error);
}

bool batch_seed(Tenure *tenure, const LaneCommand *seed, Error **error)
{
    Batch batch = begin(tenure, false);
    return derived_seed(&batch, seed, error) && commit(tenure, error);
}

bool batch_publish(Tenure *tenure, Error **error)
{
    return run_batch(tenure, true, error);
}

bool batch_release(Tenure *tenure, Error **error)
{
    return run_batch(tenure, false, error);
}

bool batch_available(const Tenure *tenure)
{
    if (claims_rest(tenure))
        return false;
    bool halted = !takes_postings(tenure);
    for (guint i = 0; i < tenure->backlogs->len; i++) {
        const Backlog *backlog = tenure->backlogs->pdata[i];
        if ((backlog->has_signals || !halted) && has_more(tenure, backlog))
            return true;
    }
    return waiting_list_has_ready(tenure->waiting_list);
}
