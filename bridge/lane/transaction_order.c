/* Whether a source transaction's turn has come: none of its events may wait behind another's. */
#include "lane/transactions.h"

static Transaction *transaction_of(const Hold *hold)
{
    return hold->member ? hold->member->transaction : NULL;
}

/* The first hold that is in its way, which may be one of its own; or NULL. */
static const Hold *find_obstacle(Transaction *transaction)
{
    for (const GList *link = transaction->clear ? transaction->clear->next : transaction->members.head;
         link != NULL; link = link->next) {
        const Hold *own = ((const Member *)link->data)->hold;
        if (own->state != HOLD_TRANSACTION)
            return own;
        const Hold *ahead[] = {waiting_list_before(own), waiting_list_barrier(transaction->list, own)};
        for (size_t i = 0; i < G_N_ELEMENTS(ahead); i++) {
            if (ahead[i] != NULL && transaction_of(ahead[i]) != transaction)
                return ahead[i];
        }
        transaction->clear = link;
    }
    return NULL;
}

static bool awaits_events(const Transaction *transaction)
{
    return !transaction->waived && !transaction_is_complete(transaction);
}

bool transaction_is_ready(const Hold *hold)
{
    Transaction *transaction = transaction_of(hold);
    if (!transaction->forced && awaits_events(transaction))
        return false;
    return find_obstacle(transaction) == NULL || (transaction->forced && transaction->clear != NULL);
}

/* NULL if it waits for anything but another transaction's turn. */
static Transaction *awaited_by(Transaction *transaction)
{
    const Hold *hold = awaits_events(transaction) ? NULL : find_obstacle(transaction);
    while (hold != NULL && hold->state == HOLD_BEHIND) {
        const Hold *before = waiting_list_before(hold);
        hold = before ? before : waiting_list_barrier(transaction->list, hold);
    }
    return hold != NULL && hold->state == HOLD_TRANSACTION ? transaction_of(hold) : NULL;
}

/* The oldest event in a circle waits for none of the others, so its transaction has a part that can go. */
static bool force_circle(Transaction *start)
{
    Transaction *each = start;
    do {
        Transaction *next = awaited_by(each);
        if (!each->forced && each->clear != NULL) {
            transaction_force(each);
            return true;
        }
        each = next;
    } while (each != start);
    return false;
}

bool transactions_break_circle(Transactions *transactions)
{
    g_autoptr(GList) waiting = transactions_waiting(transactions);
    g_autoptr(GHashTable) reached_from = g_hash_table_new(NULL, NULL);
    for (GList *link = waiting; link != NULL; link = link->next) {
        Transaction *each = link->data;
        for (; each != NULL && !g_hash_table_contains(reached_from, each); each = awaited_by(each))
            g_hash_table_insert(reached_from, each, link);
        if (each != NULL && g_hash_table_lookup(reached_from, each) == link && force_circle(each))
            return true;
    }
    return false;
}
