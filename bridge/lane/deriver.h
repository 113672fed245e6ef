/* Derives a posting's rows from the images in the lane's journal, and changes those. A posting is begun,
 * takes any number of states, and has no effect until it is finished. ERROR_REFUSED is a reason to hold it.
 */
#pragma once

#include "journal/image.h"
#include "lane/records.h"
#include "lane/staged.h"

typedef struct Deriver Deriver;

/* A state as it was staged. */
typedef struct {
    State state;
    Cursor groups;
    uint64_t layout;
    int32_t partition;
    int64_t offset;
    Slice key;            /* in Kafka */
    int64_t timestamp_ms; /* likewise */
} Statement;

static inline Statement statement_of(Slice body, uint64_t layout, int32_t partition, int64_t offset,
                                     Slice key)
{
    Cursor groups = cursor_of(body);
    State state = staged_get_state(&groups);
    return (Statement){.state = state,
                       .groups = groups,
                       .layout = layout,
                       .partition = partition,
                       .offset = offset,
                       .key = key};
}

/* It borrows all four. */
Deriver *deriver_new(const Application *application, const Versions *versions, Store *store,
                     Records *records);
void deriver_free(Deriver *deriver);

void deriver_begin(Deriver *deriver);
/* One that is `stale` changes nothing. */
bool deriver_take(Deriver *deriver, const Statement *statement, bool *stale, Error **error);
/* A setup's rows of one datasource, unless the lane knows its rows of that document, or the deletion. */
bool deriver_seed(Deriver *deriver, const Statement *statement, Error **error);
/* Sets the posting's groups, which are good until the next one begins. `layout` is the application's. */
bool deriver_finish(Deriver *deriver, uint64_t layout, int64_t now_us, Posting *posting, Error **error);

/* How the statement came, as the image of this name would keep it. */
Route statement_route(const Statement *statement, Slice name);
/* How the last posting of this name came; with no timestamp if there was none. The posting must be begun. */
bool deriver_last_route(Deriver *deriver, Slice name, bool even_if_deleted, Route *route, Error **error);
/* Whether there is an image of this name, or one was deleted. */
bool deriver_knows(Deriver *deriver, Slice name, bool *known, Error **error);
/* Whether the state that was last taken differs from the stored one. */
bool deriver_last_differs(const Deriver *deriver);
/* Of the row that was last taken, or else of the one that it deletes: a fingerprint of its document. */
uint64_t deriver_last_document(Deriver *deriver);
/* Stops once the records are crowded. */
bool deriver_forget_deletions(Deriver *deriver, int64_t before_us, Error **error);
