/* Events that a connector sends again after it has restarted. */
#include "lane/batch.h"

/* A twin from before the last replay stands ahead of older states of its row, so the new one takes over. */
bool transaction_drop_repeat(Tenure *tenure, Slice id, const State *state, int64_t number, bool *repeated,
                             Error **error)
{
    int64_t twin = TWIN_NONE;
    if (!transactions_find_twin(tenure->transactions, id, state, &twin, error))
        return false;
    *repeated = false;
    if (twin == TWIN_NONE || twin == number)
        return true;
    tenure->checkpoint->share.tally.stale++;
    *repeated = twin == TWIN_GONE || (twin < number && twin > tenure->checkpoint->replays);
    if (!*repeated) {
        transactions_leave(tenure->transactions, waiting_list_find(tenure->waiting_list, twin), false);
        holds_remove_event(tenure, twin);
    }
    return true;
}

static bool has_met(Tenure *tenure, const Backlog *backlog, Slice row, bool *met, Error **error)
{
    *met = waiting_list_first(tenure->waiting_list, slice_of_text(backlog->mark->topic), backlog->head.key) !=
           NULL;
    return *met || deriver_knows(tenure->deriver, row, met, error);
}

/* Nothing tells it from one that comes again, and then the transactions after it must not be dropped. */
bool transaction_note_outsider(Tenure *tenure, const Backlog *backlog, Slice row, Passage passage,
                               Error **error)
{
    if (tenure->transactions == NULL ||
        (passage != PASSAGE_BLOCKED && !deriver_last_differs(tenure->deriver)))
        return true;
    bool met = false;
    if (!has_met(tenure, backlog, row, &met, error))
        return false;
    if (met)
        transactions_note_replay(tenure->transactions);
    return true;
}
