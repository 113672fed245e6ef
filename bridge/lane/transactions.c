#include "lane/transactions.h"

#include "base/limits.h"
#include "journal/transaction.h"
#include "lane/held_identity.h"

typedef struct {
    int64_t print;
    int64_t order;
    int64_t number; /* of its hold */
} Sighting;

struct Transactions {
    Records *records;
    Checkpoint *checkpoint;
    WaitingList *list;
    int64_t max_held;
    const int64_t *now_us;
    int64_t newest_us;   /* of the transactions that it has met, by the source's clock */
    GHashTable *by_id;   /* those that have members, and `recent` */
    Transaction *recent; /* the only one whose record may be out of date */
    bool unsaved;
    int64_t endless; /* how many have members and no end */
    Buffer key;
    Buffer value;
};

static void transaction_free(void *item)
{
    Transaction *transaction = item;
    for (const GList *link; (link = g_queue_pop_head_link(&transaction->members)) != NULL;)
        g_free(link->data);
    g_hash_table_unref(transaction->prints);
    buffer_release(&transaction->gone_prints);
    g_free((void *)transaction->id.data);
    g_free(transaction);
}

Transactions *transactions_new(Records *records, Checkpoint *checkpoint, WaitingList *list, int64_t max_held,
                               const int64_t *now_us)
{
    Transactions *transactions = g_new(Transactions, 1);
    *transactions =
        (Transactions){records, checkpoint, list, max_held, now_us, .by_id = slice_set_new(transaction_free)};
    return transactions;
}

void transactions_free(Transactions *transactions)
{
    if (transactions == NULL)
        return;
    g_hash_table_unref(transactions->by_id);
    buffer_release(&transactions->key);
    buffer_release(&transactions->value);
    g_free(transactions);
}

static Slice key_of(Transactions *transactions, Slice id)
{
    transactions->key.size = 0;
    buffer_append_text(&transactions->key, TRANSACTION_KEY);
    buffer_append(&transactions->key, id);
    return buffer_slice(&transactions->key);
}

void transactions_save(Transactions *transactions)
{
    const Transaction *recent = transactions->recent;
    if (!transactions->unsaved)
        return;
    TransactionRecord record = {recent->at_us,   *transactions->now_us, recent->expected,
                                recent->replays, recent->gone,          buffer_slice(&recent->gone_prints)};
    records_encode(transactions->records, &transaction_type, &record, &transactions->value);
    records_replace(transactions->records, key_of(transactions, recent->id),
                    buffer_slice(&transactions->value));
    transactions->unsaved = false;
}

static gboolean is_gone(void *sighting, G_GNUC_UNUSED void *same, G_GNUC_UNUSED void *unused)
{
    return ((const Sighting *)sighting)->number == TWIN_GONE;
}

static void turn_to(Transactions *transactions, Transaction *transaction)
{
    if (transaction->replays != transactions->checkpoint->replays && transaction->remembered > 0) {
        g_hash_table_foreach_remove(transaction->prints, is_gone, NULL);
        transaction->remembered = 0;
        transaction->gone_prints.size = 0;
    }
    transaction->replays = transactions->checkpoint->replays;
    if (transactions->recent == transaction)
        return;
    transactions_save(transactions);
    if (transactions->recent != NULL && transactions->recent->members.length == 0)
        g_hash_table_remove(transactions->by_id, transactions->recent);
    transactions->recent = transaction;
}

static void sight(Transaction *transaction, Sighting sighting)
{
    g_hash_table_add(transaction->prints, g_memdup2(&sighting, sizeof sighting));
}

static void remember(Transaction *transaction, int64_t print)
{
    transaction->remembered++;
    binary_put_long(&transaction->gone_prints, print);
    sight(transaction, (Sighting){print, INT64_MAX, TWIN_GONE});
}

static Transaction *load(Transactions *transactions, Slice id, Error **error)
{
    TransactionRecord record = {.expected = -1};
    if (!records_get(transactions->records, key_of(transactions, id), &transactions->value, error) ||
        (transactions->value.size > 0 &&
         !record_decode(&transaction_type, buffer_slice(&transactions->value), &record, error)))
        return NULL;
    Transaction *transaction = g_new(Transaction, 1);
    *transaction = (Transaction){slice_of(g_memdup2(id.data, id.size), id.size), transactions->list,
                                 record.at_us, record.expected,
                                 .prints = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL)};
    g_hash_table_add(transactions->by_id, transaction);
    transaction->gone = record.gone;
    transaction->replays = record.replays;
    for (Cursor prints = cursor_of(record.prints); cursor_left(&prints) > 0;)
        remember(transaction, cursor_long(&prints));
    return transaction;
}

static Transaction *find(Transactions *transactions, Slice id, int64_t at_us, Error **error)
{
    Transaction *transaction = g_hash_table_lookup(transactions->by_id, &id);
    if (transaction == NULL && (transaction = load(transactions, id, error)) == NULL)
        return NULL;
    turn_to(transactions, transaction);
    transaction->at_us = MAX(transaction->at_us, at_us);
    transactions->newest_us = MAX(transactions->newest_us, MIN(at_us, *transactions->now_us));
    return transaction;
}

bool transaction_is_complete(const Transaction *transaction)
{
    return transaction->expected >= 0 &&
           transaction->gone + transaction->members.length >= transaction->expected;
}

static bool may_be_forgotten(const Transactions *transactions, const Transaction *transaction)
{
    int64_t until_us = transactions->checkpoint->forgotten_until_us;
    if (transaction->gone == 0)
        return until_us > 0 && transaction->at_us <= until_us;
    /* While a huge one is still coming, nothing after it is remembered either. */
    return transaction->gone > transaction->remembered &&
           (transaction->remembered < TRANSACTION_PRINTS_MAX || transaction_is_complete(transaction));
}

void transactions_note_replay(Transactions *transactions)
{
    transactions->checkpoint->replays = ++transactions->checkpoint->last_hold;
}

/* An event with the same print but a later place is another event. One that may have come before unrecognized
 * takes its row back in time, so what comes again after it must be published again too. */
bool transactions_find_twin(Transactions *transactions, Slice id, const State *state, int64_t *twin,
                            Error **error)
{
    const Transaction *transaction = find(transactions, id, state->posted_at_us, error);
    if (transaction == NULL)
        return false;
    const Sighting *sighting = g_hash_table_lookup(transaction->prints, &state->print);
    *twin = sighting != NULL && state->order <= sighting->order ? sighting->number : TWIN_NONE;
    if (*twin == TWIN_NONE && may_be_forgotten(transactions, transaction))
        transactions_note_replay(transactions);
    return true;
}

bool transactions_await_end(const Transactions *transactions, Slice id)
{
    return transactions->endless > 0 && !g_hash_table_contains(transactions->by_id, &id);
}

static bool is_endless(const Transaction *transaction)
{
    return transaction->expected < 0 && transaction->members.length > 0;
}

static void wake(const Transaction *transaction)
{
    if (transaction->members.head != NULL)
        waiting_list_wake(transaction->list, transaction_first_hold(transaction));
}

bool transactions_take_end(Transactions *transactions, const TransactionEnd *end, Error **error)
{
    Transaction *transaction = find(transactions, end->id, end->at_us, error);
    if (transaction == NULL)
        return false;
    if (end->events <= transaction->expected)
        return true;
    transactions->endless -= is_endless(transaction);
    transaction->expected = end->events;
    transactions->unsaved = true;
    wake(transaction);
    return true;
}

/* An event that was held before the last replay may have older states of its row behind it. */
static void note_gone(Transactions *transactions, Transaction *transaction, int64_t print, int64_t number)
{
    transaction->gone++;
    if (transaction->remembered < TRANSACTION_PRINTS_MAX && number > transactions->checkpoint->replays)
        remember(transaction, print);
    transactions->unsaved = true;
}

bool transactions_pass(Transactions *transactions, Slice id, const State *state, Error **error)
{
    Transaction *transaction = find(transactions, id, state->posted_at_us, error);
    if (transaction == NULL)
        return false;
    note_gone(transactions, transaction, state->print, INT64_MAX);
    wake(transaction);
    return true;
}

static void insert(Transaction *transaction, Member *member)
{
    GList *before = transaction->members.tail;
    while (before != NULL && ((const Member *)before->data)->hold->number > member->hold->number)
        before = before->prev;
    if (before != transaction->members.tail)
        transaction->clear = NULL;
    g_queue_insert_after_link(&transaction->members, before, &member->link);
}

bool transactions_join(Transactions *transactions, const HeldPosting *posting, Error **error)
{
    State state = held_get_state(posting);
    Transaction *transaction = find(transactions, posting->id, state.posted_at_us, error);
    if (transaction == NULL)
        return false;
    Member *member = g_new(Member, 1);
    *member = (Member){transaction,
                       waiting_list_attach(transactions->list, posting->number, member),
                       {.data = member},
                       state.print,
                       state.order,
                       .bytes = (int64_t)posting->body.size,
                       .truncates = state.kind == STATE_TRUNCATE};
    if (member->truncates)
        waiting_list_bar(transactions->list, member->hold);
    transactions->endless -= is_endless(transaction);
    insert(transaction, member);
    transactions->endless += is_endless(transaction);
    sight(transaction, (Sighting){state.print, state.order, posting->number});
    /* It could never come whole. */
    transaction->forced |= waiting_list_count(transactions->list) >= transactions->max_held &&
                           transaction->members.length > transactions->max_held / 2;
    wake(transaction);
    return true;
}

void transactions_leave(Transactions *transactions, const Hold *hold, bool gone)
{
    Member *member = hold->member;
    Transaction *transaction = member->transaction;
    turn_to(transactions, transaction);
    transactions->endless -= is_endless(transaction);
    g_queue_unlink(&transaction->members, &member->link);
    transactions->endless += is_endless(transaction);
    transaction->clear = NULL;
    transaction->waived &= transaction->members.length > 0;
    transaction->forced &= transaction->members.length > 0;
    g_hash_table_remove(transaction->prints, &member->print);
    if (gone)
        note_gone(transactions, transaction, member->print, hold->number);
    waiting_list_attach(transactions->list, hold->number, NULL);
    g_free(member);
    wake(transaction);
}

void transaction_waive(Transaction *transaction)
{
    transaction->waived = true;
    wake(transaction);
}

void transaction_force(Transaction *transaction)
{
    transaction->forced = true;
    wake(transaction);
}

GList *transactions_waiting(const Transactions *transactions)
{
    GList *all = g_hash_table_get_keys(transactions->by_id);
    bool idle = transactions->recent != NULL && transactions->recent->members.length == 0;
    return idle ? g_list_remove(all, transactions->recent) : all;
}

/* Both clocks must have moved on: a connector may race through days of backlog, or be down for days, before
 * it sends its last minute again. */
static bool forget_if_old(void *context, Slice key, Slice value, Error **error)
{
    Transactions *transactions = context;
    TransactionRecord record = {0};
    if (!record_decode(&transaction_type, value, &record, error))
        return false;
    Slice id = slice_of(key.data + strlen(TRANSACTION_KEY), key.size - strlen(TRANSACTION_KEY));
    if (record.at_us < transactions->newest_us - TRANSACTION_MEMORY_US &&
        record.saved_at_us < *transactions->now_us - TRANSACTION_MEMORY_US &&
        !g_hash_table_contains(transactions->by_id, &id)) {
        records_delete(transactions->records, key);
        Checkpoint *checkpoint = transactions->checkpoint;
        checkpoint->forgotten_until_us = MAX(checkpoint->forgotten_until_us, record.at_us);
    }
    return !records_crowded(transactions->records);
}

bool transactions_forget_old(Transactions *transactions, Error **error)
{
    return records_each(transactions->records, TRANSACTION_KEY, forget_if_old, transactions, error);
}
