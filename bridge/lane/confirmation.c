/* Confirmations. One that comes before its posting is a record of the journal until the posting comes. */
#include "base/limits.h"
#include "lane/held_identity.h"
#include "lane/tenure.h"

#define SWEEP_INTERVAL_US HOUR_US

static Slice key_of(Slice id, Buffer *key)
{
    buffer_append_text(key, CONFIRMATION_KEY);
    buffer_append(key, id);
    return buffer_slice(key);
}

static HoldState state_after(bool failed)
{
    return failed ? HOLD_FAILED : HOLD_BEHIND;
}

static bool confirm_hold(Tenure *tenure, int64_t number, bool failed, Error **error)
{
    g_auto(HeldCopy) copy = {0};
    if (!holds_read(tenure, number, &copy, error))
        return false;
    held_set_state(&copy.posting, state_after(failed));
    if (!holds_update(tenure, &copy.posting, error))
        return false;
    if (failed || !copy.posting.stated)
        return true;
    State state = held_get_state(&copy.posting);
    return holds_supersede(tenure, &state, copy.posting.key, number, error);
}

/* Of two confirmations of one posting, the first counts. */
bool confirmation_take(Tenure *tenure, const Staged *staged, Error **error)
{
    Confirmation confirmation = {staged->kind == STAGED_FAILED, tenure->now_us};
    const Hold *hold = waiting_list_unconfirmed(tenure->waiting_list, staged->id);
    if (hold != NULL)
        return confirm_hold(tenure, hold->number, confirmation.failed, error);
    g_auto(Buffer) key = {0};
    g_auto(Buffer) value = {0};
    if (!records_get(tenure->records, key_of(staged->id, &key), &value, error))
        return false;
    if (value.size == 0) {
        records_encode(tenure->records, &confirmation_type, &confirmation, &value);
        records_add(tenure->records, buffer_slice(&key), buffer_slice(&value));
    }
    return true;
}

bool confirmation_claim(Tenure *tenure, Slice id, HoldState *state, Error **error)
{
    *state =
        id.data != NULL && application_confirms(tenure->lane.application) ? HOLD_UNCONFIRMED : HOLD_BEHIND;
    if (*state == HOLD_BEHIND)
        return true;
    g_auto(Buffer) key = {0};
    g_auto(Buffer) value = {0};
    Confirmation confirmation = {0};
    if (!records_get(tenure->records, key_of(id, &key), &value, error))
        return false;
    if (value.size == 0)
        return true;
    if (!record_decode(&confirmation_type, buffer_slice(&value), &confirmation, error))
        return false;
    records_delete(tenure->records, buffer_slice(&key));
    *state = state_after(confirmation.failed);
    return true;
}

static bool forget_if_old(void *context, Slice key, Slice value, Error **error)
{
    Tenure *tenure = context;
    Confirmation confirmation = {0};
    if (!record_decode(&confirmation_type, value, &confirmation, error))
        return false;
    if (tenure->now_us - confirmation.at_us >
        MAX(tenure->lane.application->confirm_timeout_us, EARLY_CONFIRMATION_US))
        records_delete(tenure->records, key);
    return !records_crowded(tenure->records);
}

/* Time is judged as of the run's cut: only confirmations before that have been seen. */
bool confirmations_expire(Tenure *tenure, Error **error)
{
    int64_t due_us = tenure->checkpoint->share.opened_at_us - tenure->lane.application->confirm_timeout_us;
    WaitingList *list = tenure->waiting_list;
    const Hold *hold = waiting_list_count_in(list, HOLD_UNCONFIRMED) > 0 ? waiting_list_from(list, 0) : NULL;
    for (; hold != NULL && !records_crowded(tenure->records);
         hold = waiting_list_from(list, hold->number + 1)) {
        if (hold->state == HOLD_UNCONFIRMED && hold->staged_at_us <= due_us &&
            !holds_change_state(tenure, hold->number, HOLD_OVERDUE, error))
            return false;
    }
    /* Postings that are kept back may yet claim their confirmations. */
    bool kept_back = holds_halt(tenure) || waiting_list_count_in(list, HOLD_REJECTED) > 0;
    if (kept_back || !tenure_elapsed(tenure, tenure->swept_at_us, SWEEP_INTERVAL_US))
        return true;
    if (!records_each(tenure->records, CONFIRMATION_KEY, forget_if_old, tenure, error))
        return false;
    if (!records_crowded(tenure->records))
        tenure->swept_at_us = tenure->now_us;
    return true;
}
