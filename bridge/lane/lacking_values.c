/* Events that are held because they lack a large value, and their row has no image to take it from. */
#include "lane/batch.h"

/* A change of key needs the row's values, unless it has come before. */
static bool replaces_row(Tenure *tenure, const State *state, Slice row, bool *replaces, Error **error)
{
    *replaces = state->kind == STATE_ROWS && state->unavailable.size == 0 && slice_equal(state->name, row);
    if (state->kind != STATE_MOVE || !slice_equal(state->former, row))
        return true;
    g_auto(Buffer) image = {0};
    bool read = records_get(tenure->records, state->name, &image, error);
    *replaces = image.size > 0;
    return read;
}

static bool touches_only(const State *state, Slice row)
{
    return slice_equal(state->name, row) && (state->former.size == 0 || state_name_is_moving(state->former));
}

/* Sets `heir` to a later hold that makes this one and all between them moot, or NULL. */
static bool find_heir(Tenure *tenure, const Hold *hold, const State *lacking, const Hold **heir,
                      Error **error)
{
    g_auto(HeldCopy) copy = {0};
    *heir = NULL;
    State state = *lacking;
    while (touches_only(&state, lacking->name) && (hold = waiting_list_after(hold)) != NULL &&
           hold->state != HOLD_REJECTED) {
        bool replaces = false;
        if (!holds_read(tenure, hold->number, &copy, error))
            return false;
        state = held_statement(&copy.posting).state;
        if (!replaces_row(tenure, &state, lacking->name, &replaces, error))
            return false;
        if (replaces && hold->state == HOLD_BEHIND) {
            *heir = hold;
            break;
        }
    }
    return true;
}

/* An event that fits alone may still fail among those of its transaction, and the run must end. */
static bool may_try_again(const Tenure *tenure, const Hold *hold)
{
    if (hold->member == NULL)
        return true;
    Transaction *transaction = hold->member->transaction;
    bool first = transaction->retried_in_run != tenure->checkpoint->share.run;
    transaction->retried_in_run = tenure->checkpoint->share.run;
    return first;
}

static bool look_again(Tenure *tenure, const Hold *hold, Error **error)
{
    g_auto(HeldCopy) copy = {0};
    if (!holds_read(tenure, hold->number, &copy, error))
        return false;
    if (!held_lacks_value(&copy.posting))
        return true;
    Statement statement = held_statement(&copy.posting);
    deriver_begin(tenure->deriver);
    g_autoptr(Error) obstacle = NULL;
    bool derived = deriver_take(tenure->deriver, &statement, &(bool){0}, &obstacle);
    if (error_is(obstacle, CODE_RECORD_NEWER))
        return error_pass(error, &obstacle);
    if (derived && may_try_again(tenure, hold))
        return holds_change_state(tenure, hold->number, hold->member ? HOLD_TRANSACTION : HOLD_BEHIND, error);
    const Hold *heir;
    if (!find_heir(tenure, hold, &statement.state, &heir, error))
        return false;
    while (heir != NULL && hold != heir) {
        int64_t number = hold->number;
        hold = waiting_list_after(hold);
        holds_remove_event(tenure, number);
        tenure->checkpoint->share.tally.superseded++;
    }
    return true;
}

bool lacking_values_review(Tenure *tenure, Error **error)
{
    const WaitingList *list = tenure->waiting_list;
    if (tenure->lane.application->input != INPUT_DEBEZIUM || tenure->stop != NULL)
        return true;
    int64_t number = 0;
    for (const Hold *hold; waiting_list_count_in(list, HOLD_UNDERIVED) > 0 &&
                           !records_crowded(tenure->records) &&
                           (hold = waiting_list_from(list, number + 1)) != NULL;) {
        number = hold->number;
        if (hold->state == HOLD_UNDERIVED && !look_again(tenure, hold, error))
            return false;
    }
    return true;
}
