/* Which held postings may flow, and when. A document's holds leave in the order in which they came. No I/O:
 * it has only what that decision needs, and the journal has the postings. */
#pragma once

#include "journal/held.h"

typedef struct WaitingList WaitingList;

typedef struct {
    int64_t number;
    HoldState state;
    int64_t staged_at_us;
    struct Member *member; /* its place in a source transaction, or NULL; set by waiting_list_attach */
} Hold;

typedef struct {
    bool ordered;  /* else a posting waits only behind one that does not fit */
    bool by_topic; /* equal keys in different topics are different documents */
    /* Asked about a HOLD_TRANSACTION that is first in its document. */
    bool (*transaction_ready)(const Hold *hold);
} WaitingRules;

WaitingList *waiting_list_new(WaitingRules rules);
void waiting_list_free(WaitingList *list);

/* Numbers must rise. */
void waiting_list_add(WaitingList *list, const HeldPosting *posting);
/* Takes the state and id of a posting that is on the list. */
void waiting_list_update(WaitingList *list, const HeldPosting *posting);
void waiting_list_remove(WaitingList *list, int64_t number);

const Hold *waiting_list_attach(WaitingList *list, int64_t number, struct Member *member);
/* Its transaction may have become ready. */
void waiting_list_wake(WaitingList *list, const Hold *hold);

/* Until it is removed, the later postings of its topic wait behind this one, as they must for a truncate. */
void waiting_list_bar(WaitingList *list, const Hold *hold);
/* The first such hold that this one is behind, or NULL. */
const Hold *waiting_list_barrier(const WaitingList *list, const Hold *hold);

int64_t waiting_list_count(const WaitingList *list);
int64_t waiting_list_count_in(const WaitingList *list, HoldState state);

typedef enum {
    PASSAGE_FREE,
    PASSAGE_OVERTAKES, /* it may go, though earlier postings of its document are held */
    PASSAGE_BLOCKED,
} Passage;

/* For a new posting with this Kafka key. */
Passage waiting_list_passage(const WaitingList *list, Slice topic, Slice key);
/* The oldest hold of such a posting's document, or NULL. */
const Hold *waiting_list_first(const WaitingList *list, Slice topic, Slice key);
/* Its neighbour in its document, or NULL. */
const Hold *waiting_list_before(const Hold *hold);
const Hold *waiting_list_after(const Hold *hold);
/* A hold that may flow now, or NULL. It is the caller's to remove. */
const Hold *waiting_list_ready(WaitingList *list, Passage *passage);
bool waiting_list_has_ready(WaitingList *list);
/* The one that waits for the confirmation of this id, or NULL. */
const Hold *waiting_list_unconfirmed(const WaitingList *list, Slice id);
/* The one with this number, or NULL. */
const Hold *waiting_list_find(const WaitingList *list, int64_t number);
/* The first with this number or a higher one, or NULL. */
const Hold *waiting_list_from(const WaitingList *list, int64_t number);
/* The same among those of one topic, if the rules go by topic. */
const Hold *waiting_list_in_topic(const WaitingList *list, Slice topic, int64_t number);
