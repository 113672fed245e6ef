/* One transaction: a batch's packages, rejections and holds, and last the checkpoint that has their TIDs. The
 * update modes differ only in how far a batch may read, in which input it reads next, and in where an LUW
 * ends. */
#include "base/limits.h"
#include "lane/tenure.h"

typedef struct {
    Tenure *tenure;
    const Application *application;
    bool takes_staged;
    int64_t run;
    int64_t postings_left;
    int64_t bytes_left;
} Batch;

static bool has_more(const Tenure *tenure, const Backlog *backlog)
{
    const InputMark *mark = backlog->mark;
    bool direct = tenure->lane.application->update_mode == UPDATE_DIRECT;
    return mark->offset < (direct ? mark->staged : MIN(mark->cut, mark->staged));
}

/* Sets `next` to the backlog whose head comes next, or NULL. In `serialized` that is the oldest head: merging
 * heads, unlike sorting, keeps each partition's order whatever its clocks say. */
static bool choose(const Batch *batch, bool confirmations, Backlog **next, Error **error)
{
    const Tenure *tenure = batch->tenure;
    bool by_time = batch->application->update_mode == UPDATE_SERIALIZED;
    *next = NULL;
    for (guint i = 0; i < tenure->backlogs->len && (*next == NULL || by_time); i++) {
        Backlog *backlog = tenure->backlogs->pdata[i];
        const Staged *head;
        if (backlog->has_confirmations != confirmations || !has_more(tenure, backlog))
            continue;
        if (!backlog_head(backlog, &head, error))
            return false;
        if (!has_more(tenure, backlog)) {
            if (!backlog_rest(backlog, error))
                return false;
        } else if (*next == NULL || head->posted_at_us < (*next)->head.posted_at_us) {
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

static bool publish(Batch *batch, const Staged *posting, uint64_t layout, Passage passage, Error **error)
{
    Outputs *outputs = batch->tenure->outputs;
    Checkpoint *checkpoint = batch->tenure->checkpoint;
    if (passage == PASSAGE_OVERTAKES) {
        checkpoint->overtaken_hold = checkpoint->last_hold;
        outputs_note_disorder(outputs);
    }
    batch->postings_left--;
    batch->bytes_left -= (int64_t)posting->body.size;
    return outputs_add(outputs, posting, layout, batch->run, error) &&
           (batch->application->update_mode != UPDATE_DIRECT || outputs_end_luws(outputs, error));
}

static bool take_confirmation(Batch *batch, Backlog *backlog, Error **error)
{
    const Staged *head = &backlog->head;
    batch->bytes_left -= (int64_t)backlog->head_bytes;
    bool taken = head->kind == STAGED_REJECTED
                     ? outputs_reject(batch->tenure->outputs, backlog->mark, head, error)
                     : confirmation_take(batch->tenure, head, error);
    return taken && pop(batch, backlog, error);
}

static bool hold(Batch *batch, const Backlog *backlog, HoldState state, Error **error)
{
    const Staged *head = &backlog->head;
    HeldPosting posting = {.topic = slice_of_text(backlog->mark->topic),
                           .partition = backlog->mark->partition,
                           .offset = head->offset,
                           .timestamp_ms = head->timestamp_ms,
                           .key = head->key};
    if (state != HOLD_REJECTED)
        held_set_state(&posting, state);
    held_set_staged(&posting, head, backlog->chunk.layout);
    batch->postings_left--;
    return holds_add(batch->tenure, &posting, error) &&
           (state != HOLD_REJECTED || outputs_reject(batch->tenure->outputs, backlog->mark, head, error));
}

/* A posting that lacks its confirmation first gives the staged ones a turn, so that few of either kind are
 * written to the journal only to be deleted again. */
static bool take_posting(Batch *batch, Backlog *backlog, Error **error)
{
    Tenure *tenure = batch->tenure;
    const Staged *head = &backlog->head;
    HoldState state = HOLD_REJECTED;
    Backlog *confirmations = NULL;
    if ((head->kind != STAGED_REJECTED && !confirmation_claim(tenure, head->id, &state, error)) ||
        (state == HOLD_UNCONFIRMED && !choose(batch, true, &confirmations, error)))
        return false;
    if (confirmations != NULL)
        return take_confirmation(batch, confirmations, error);
    Tally *tally = &tenure->checkpoint->share.tally;
    tally->postings++;
    tally->unknown_fields += head->unknown_fields;
    Passage passage =
        state == HOLD_BEHIND ? waiting_list_passage(tenure->waiting_list, head->key) : PASSAGE_BLOCKED;
    bool taken = passage == PASSAGE_BLOCKED ? hold(batch, backlog, state, error)
                                            : publish(batch, head, backlog->chunk.layout, passage, error);
    return taken && pop(batch, backlog, error);
}

static bool release(Batch *batch, int64_t number, Passage passage, Error **error)
{
    g_auto(HeldCopy) copy = {0};
    if (!holds_read(batch->tenure, number, &copy, error))
        return false;
    const HeldPosting *held = &copy.posting;
    batch->tenure->checkpoint->share.tally.released++;
    holds_remove(batch->tenure, held);
    if (number <= batch->tenure->checkpoint->overtaken_hold)
        outputs_note_disorder(batch->tenure->outputs);
    return publish(batch, &(Staged){.group_count = held->group_count, .body = held->body},
                   (uint64_t)held->layout, passage, error);
}

static Step take_next(Batch *batch, Error **error)
{
    Passage passage;
    const Hold *ready = waiting_list_ready(batch->tenure->waiting_list, &passage);
    if (ready != NULL)
        return step_of(release(batch, ready->number, passage, error));
    if (!batch->takes_staged)
        return STEP_IDLE;
    Backlog *next = NULL;
    if (!holds_halt(batch->tenure) && !choose(batch, false, &next, error))
        return STEP_FAILED;
    if (next != NULL)
        return step_of(take_posting(batch, next, error));
    if (!choose(batch, true, &next, error))
        return STEP_FAILED;
    return next ? step_of(take_confirmation(batch, next, error)) : STEP_IDLE;
}

/* What is published between runs counts for the next one. */
static int64_t run_of(const Tenure *tenure)
{
    const Share *share = &tenure->checkpoint->share;
    return tenure->lane.application->update_mode == UPDATE_DIRECT ? 0 : share->run + (share->open ? 0 : 1);
}

static bool run_batch(Tenure *tenure, bool takes_staged, Error **error)
{
    if (tenure->outputs == NULL)
        tenure->outputs = outputs_new(&tenure->lane, tenure->writer, tenure->checkpoint);
    const Application *application = tenure->lane.application;
    Batch batch = {tenure,         application, takes_staged, run_of(tenure), application->luw_documents,
                   BATCH_BYTES_MAX};
    Step step = STEP_WORKED;
    while (step == STEP_WORKED && batch.postings_left > 0 && batch.bytes_left > 0 &&
           !records_crowded(tenure->records))
        step = take_next(&batch, error);
    if (step == STEP_FAILED || !outputs_flush(tenure->outputs, error) || !tenure_commit(tenure, error))
        return false;
    if (tenure->paused)
        store_reclaim(tenure->lane.store);
    return true;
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
    bool halted = holds_halt(tenure);
    for (guint i = 0; i < tenure->backlogs->len; i++) {
        const Backlog *backlog = tenure->backlogs->pdata[i];
        if ((backlog->has_confirmations || !halted) && has_more(tenure, backlog))
            return true;
    }
    return waiting_list_ready(tenure->waiting_list, &(Passage){0}) != NULL;
}
