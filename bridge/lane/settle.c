/* An operator's retry, replace or discard. It goes over the holds in steps, publishes what that frees, and
 * only then answers; its progress commits with each step. */
#include <inttypes.h>

#include "base/log.h"
#include "lane/batch.h"
#include "lane/held_identity.h"
#include "lane/overtaking.h"

enum {
    HOLDS_PER_STEP = 10000
};

static bool is_truncate(const HeldPosting *posting)
{
    return posting->stated && held_get_state(posting).kind == STATE_TRUNCATE;
}

static HoldState state_when_free(const Tenure *tenure, const HeldPosting *posting)
{
    return tenure->transactions != NULL && posting->id.size > 0 && !is_truncate(posting) ? HOLD_TRANSACTION
                                                                                         : HOLD_BEHIND;
}

/* The connector may have sent the event again while it did not fit. */
static bool update_or_drop(Tenure *tenure, const HeldPosting *posting, Error **error)
{
    bool repeated = false;
    if (posting->state == HOLD_TRANSACTION) {
        State state = held_get_state(posting);
        if (!transaction_drop_repeat(tenure, posting->id, &state, posting->number, &repeated, error))
            return false;
    }
    if (repeated)
        holds_remove(tenure, posting);
    return repeated || holds_update(tenure, posting, error);
}

/* Gives the hold the content of the chunk's only posting. */
static bool hold_anew(Tenure *tenure, HeldPosting *posting, Slice chunk, Error **error)
{
    Cursor cursor = cursor_of(chunk);
    Staged staged = staged_get(&cursor);
    bool fits = staged.kind != STAGED_REJECTED;
    HoldState state = HOLD_BEHIND;
    if (!staging_keep_layout(tenure, error) ||
        (fits && posting->state == HOLD_REJECTED && !confirmation_claim(tenure, staged.id, &state, error)))
        return false;
    held_set_staged(posting, &staged, tenure->layout);
    if (fits)
        held_set_state(posting, state == HOLD_BEHIND ? state_when_free(tenure, posting) : state);
    if (is_truncate(posting) && !truncate_hold_back(tenure, posting, error))
        return false;
    tenure->checkpoint->settling.still_held += !fits || state != HOLD_BEHIND || is_truncate(posting);
    return update_or_drop(tenure, posting, error);
}

/* The verdict is that of today's configuration. */
static bool convert_again(Tenure *tenure, HeldPosting *posting, Slice replacement, Error **error)
{
    g_autofree char *name = slice_dup(posting->topic);
    Message message = {.topic = name,
                       .partition = posting->partition,
                       .offset = posting->offset,
                       .timestamp_ms = posting->timestamp_ms,
                       .key = posting->key};
    g_autoptr(GArray) headers = staged_get_headers(
        posting->state == HOLD_REJECTED ? staged_get_message(posting->body, &message.key, &message.value)
                                        : (Cursor){0});
    message.headers = (const MessageHeader *)headers->data;
    message.header_count = headers->len;
    message.mended = replacement.data != NULL;
    if (message.mended)
        message.value = replacement;
    g_auto(Buffer) chunk = {0};
    g_autoptr(Error) reason = NULL;
    /* A posting with no key has lost its place in its document's order, so only a replacement can follow it.
     */
    const TopicMark *topic = checkpoint_topic(tenure->checkpoint, name);
    bool needs_key = !message.mended && topic != NULL && topic->partitions > 1;
    if (!intake_posting(tenure->intake, &message, needs_key, tenure->now_us, &chunk, &reason)) {
        if (message.mended) {
            log_warning("%s keeps a held posting, since its replacement does not fit: %s", tenure->label,
                        reason->message);
            tenure->checkpoint->settling.still_held++;
            return true;
        }
        staged_put_rejection(&chunk, tenure->lane.config->record_format, &message, headers, reason);
    }
    return hold_anew(tenure, posting, buffer_slice(&chunk), error);
}

static bool settle_one(Tenure *tenure, const LaneCommand *command, HeldPosting *posting, Error **error)
{
    tenure->checkpoint->settling.chosen++;
    if (command->action == SETTLE_DISCARD) {
        tenure->checkpoint->discarded++;
        tenure->checkpoint->discarded_at_us = tenure->now_us;
        holds_remove(tenure, posting);
        return true;
    }
    if (command->action == SETTLE_REPLACE)
        return convert_again(tenure, posting, buffer_slice(&command->value), error);
    if (posting->state == HOLD_REJECTED)
        return convert_again(tenure, posting, (Slice){0}, error);
    if (posting->state == HOLD_TRANSACTION && tenure->transactions != NULL) {
        transaction_waive(waiting_list_find(tenure->waiting_list, posting->number)->member->transaction);
        return true;
    }
    /* Either would undo what has come since, so `--all` is not consent enough. */
    bool overtaken = cause_is(&posting->cause, CODE_OVERTAKEN);
    if ((overtaken || is_truncate(posting)) && command->filter.partition < 0) {
        tenure->checkpoint->settling.still_held++;
        return true;
    }
    /* The operator has said that its timestamp misleads. */
    if (overtaken)
        posting->timestamp_ms = 0;
    held_set_state(posting, state_when_free(tenure, posting));
    return holds_update(tenure, posting, error);
}

/* Those that were held after the operator looked are not meant. */
static const Hold *next_hold(const Tenure *tenure, const LaneCommand *command)
{
    const Hold *hold = waiting_list_from(tenure->waiting_list, tenure->checkpoint->settling.next_number);
    return hold != NULL && hold->number <= command->last_hold ? hold : NULL;
}

static bool settle_some(Tenure *tenure, const LaneCommand *command, Error **error)
{
    g_auto(HeldCopy) copy = {0};
    const Hold *hold;
    registry_next_round(tenure->lane.application->registry);
    for (int left = HOLDS_PER_STEP;
         left > 0 && !records_crowded(tenure->records) && (hold = next_hold(tenure, command)); left--) {
        tenure->checkpoint->settling.next_number = hold->number + 1;
        if (!holds_read(tenure, hold->number, &copy, error))
            return false;
        if (!held_filter_settles(&command->filter, command->action, &copy.posting))
            continue;
        if (!settle_one(tenure, command, &copy.posting, error))
            return false;
        if (copy.posting.state == HOLD_BEHIND || copy.posting.state == HOLD_TRANSACTION)
            binary_put_long(&tenure->freed, copy.posting.number);
    }
    return tenure_commit(tenure, error);
}

Step settle_step(Tenure *tenure, const LaneCommand *command, Error **error)
{
    if (tenure->stop != NULL)
        return STEP_IDLE;
    if (next_hold(tenure, command) != NULL)
        return step_of(settle_some(tenure, command, error));
    return waiting_list_has_ready(tenure->waiting_list) ? step_of(batch_release(tenure, error)) : STEP_IDLE;
}

/* Whether a posting's rows can be derived shows only when its turn comes. */
static int64_t count_held_again(const Tenure *tenure)
{
    int64_t count = 0;
    for (Cursor numbers = cursor_of(buffer_slice(&tenure->freed)); cursor_left(&numbers) > 0;) {
        const Hold *hold = waiting_list_find(tenure->waiting_list, cursor_long(&numbers));
        count += hold != NULL && hold->state == HOLD_UNDERIVED;
    }
    return count;
}

bool settle_answer(Tenure *tenure, const LaneCommand *command, Error **error)
{
    Settling done = tenure->checkpoint->settling;
    done.still_held += count_held_again(tenure);
    buffer_release(&tenure->freed);
    tenure->checkpoint->settling = (Settling){0};
    const char *action = settle_action_name(command->action);
    log_info("%s: an operator's %s chose %" PRId64 " of the held postings", tenure->label, action,
             done.chosen);
    json_t *details =
        json_pack("{ss sI sI sI ss* s[s]}", "action", action, "postings", (json_int_t)done.chosen,
                  "still_held", (json_int_t)done.still_held, "held", (json_int_t)tenure_status(tenure)->held,
                  "problem", tenure->stop ? tenure->stop->message : NULL, "commands", command->id);
    return tenure_announce(tenure, "held_settled", details, error) && tenure_commit(tenure, error);
}
