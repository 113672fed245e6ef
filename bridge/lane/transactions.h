/* Source transactions. Each event is a held posting until all of its transaction have come, and none of them
 * waits behind another posting. What has left is remembered, since a connector that restarts sends it again.
 */
#pragma once

#include "lane/records.h"
#include "lane/staged.h"
#include "lane/waiting_list.h"

typedef struct Transactions Transactions;

/* An event that is held. */
typedef struct Member {
    struct Transaction *transaction;
    const Hold *hold;
    GList link;
    int64_t print;
    int64_t order;
    int64_t bytes;
    bool truncates;
    bool placed; /* `document` is known, as it must be for a split */
    uint64_t document;
} Member;

typedef struct Transaction {
    Slice id;
    WaitingList *list;
    int64_t at_us;
    int64_t expected;   /* the events that its end counts; -1 until that has come */
    int64_t gone;       /* the events that have left the lane */
    int64_t remembered; /* how many of those have their print in `gone_prints` */
    int64_t replays;    /* the checkpoint's, under which they are good */
    Buffer gone_prints;
    GHashTable *prints;     /* of all its events, each with the highest order that it has had */
    GQueue members;         /* by number */
    const GList *clear;     /* the members up to here wait behind no other posting */
    bool waived;            /* its members are to flow without those that have not come */
    bool forced;            /* and without those that must wait their turn */
    int64_t retried_in_run; /* the last in which an event that had lacked a value was freed */
    int64_t open_in_run;    /* the first at whose end it had not all come; -1 once that is reported */
} Transaction;

/* It must have members. */
static inline const Hold *transaction_first_hold(const Transaction *transaction)
{
    return ((const Member *)transaction->members.head->data)->hold;
}

/* It borrows all that it is pointed to. */
Transactions *transactions_new(Records *records, Checkpoint *checkpoint, WaitingList *list, int64_t max_held,
                               const int64_t *now_us);
void transactions_free(Transactions *transactions);

enum {
    TWIN_GONE = -1,
    TWIN_NONE = 0,
};

/* If the event has come before, `twin` is the number of the hold in which it waits, or TWIN_GONE. */
bool transactions_find_twin(Transactions *transactions, Slice id, const State *state, int64_t *twin,
                            Error **error);
/* A row may have gone back in time, so whatever has come until now must be published if it comes again. */
void transactions_note_replay(Transactions *transactions);
/* Whether an event of this transaction should leave it to the staged ends to come first. */
bool transactions_await_end(const Transactions *transactions, Slice id);
bool transactions_take_end(Transactions *transactions, const TransactionEnd *end, Error **error);
/* For an event that needs no hold. */
bool transactions_pass(Transactions *transactions, Slice id, const State *state, Error **error);

/* After the posting is put on the waiting list, or changed there. */
bool transactions_join(Transactions *transactions, const HeldPosting *posting, Error **error);
/* Before it is taken off, or changed. Unless it is `gone`, it is as if it had never come. */
void transactions_leave(Transactions *transactions, const Hold *hold, bool gone);
/* Before a commit: writes down what has left. */
void transactions_save(Transactions *transactions);

/* Each sets the flag of its name. */
void transaction_waive(Transaction *transaction);
void transaction_force(Transaction *transaction);
bool transaction_is_complete(const Transaction *transaction);
/* Of Transaction: those that have members. The caller frees the list. */
GList *transactions_waiting(const Transactions *transactions);
/* Stops once the records are crowded. */
bool transactions_forget_old(Transactions *transactions, Error **error);

/* transaction_order.c */

/* For the waiting list. If it is, its members up to `clear` may go. */
bool transaction_is_ready(const Hold *hold);
/* Whole transactions whose events alternate under one Kafka key would wait for each other for ever. Forces
 * one of them, if there are any. */
bool transactions_break_circle(Transactions *transactions);
