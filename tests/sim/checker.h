/* Judges each transaction of the bridge as it commits, against what the source has posted. */
#pragma once

#include "books.h"

/* The last LUW of each datasource and lane. */
typedef struct {
    int64_t luws[TABLES][SIM_LANES_MAX];
} Cut;

/* deltas.c: the packages of the delta topics. */

void deltas_open(void);
void deltas_free(void);
/* `entries` are one transaction's, to any topics. */
void deltas_check(const GPtrArray *entries, bool transactional);
Cut deltas_cut(void);
/* What a warehouse must hold at that cut: the documents from before the bridge, and the LUWs up to it. A cut
 * through a transaction is a violation. */
Books deltas_books_at(const Cut *cut);

/* postings.c: each row against its posting. */

void postings_open(void);
/* The row's source is a partition and an offset, or -1 for a setup. */
void postings_check_row(const Line *line, int32_t partition, int64_t offset);
void postings_check_whole(void);
/* A lane has named these offsets as lost, and an operator has accepted that. */
void postings_note_loss(const char *topic, int32_t partition, int64_t first, int64_t last);
/* Whether nothing more is owed for this message. */
bool postings_is_settled(const Sent *sent);
/* The first committed posting up to this number for which something is owed; NULL if there is none. */
const Posting *postings_first_owed(int last_number);
void postings_check_totals(void);

/* events.c */

void events_open(void);
void events_check(const Message *message);
/* How often a lane has stopped. */
int events_stops(void);
