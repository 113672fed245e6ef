/* A source transaction goes out as one posting. One that is too large is split between its documents. */
#include "base/limits.h"
#include "base/log.h"
#include "codec/fingerprint.h"
#include "lane/batch.h"

typedef struct {
    int64_t number;
    int64_t bytes;
    uint64_t document;
} Event;

static int by_document(const void *first, const void *second)
{
    const Event *a = first, *b = second;
    if (a->document != b->document)
        return a->document < b->document ? -1 : 1;
    return (a->number > b->number) - (a->number < b->number);
}

/* All events of a row count for the document of its first, which keeps them in order. One that cannot be
 * derived alone is left for the release to find. */
static bool find_documents(Tenure *tenure, GArray *events, Error **error)
{
    g_autoptr(GHashTable) rows = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    g_auto(HeldCopy) copy = {0};
    for (guint i = 0; i < events->len; i++) {
        Event *event = &g_array_index(events, Event, i);
        if (!holds_read(tenure, event->number, &copy, error))
            return false;
        Statement statement = held_statement(&copy.posting);
        uint64_t row = fingerprint_of_bytes(statement.state.former.size > 0 ? statement.state.former
                                                                            : statement.state.name);
        const Event *first = g_hash_table_lookup(rows, &row);
        deriver_begin(tenure->deriver);
        if (first != NULL)
            event->document = first->document;
        else if (statement.state.kind == STATE_ROWS &&
                 deriver_take(tenure->deriver, &statement, &(bool){0}, NULL))
            event->document = deriver_last_document(tenure->deriver);
        row = fingerprint_of_bytes(statement.state.name);
        g_hash_table_insert(rows, g_memdup2(&row, sizeof row), event);
    }
    return true;
}

/* Only a document that is itself too large is cut. */
static void keep_first_part(GArray *events)
{
    g_array_sort(events, by_document);
    int64_t bytes = 0;
    guint count = 0, whole = 0;
    for (; count < events->len && bytes <= TRANSACTION_BYTES_MAX; count++) {
        const Event *event = &g_array_index(events, Event, count);
        whole = count > 0 && event->document != event[-1].document ? count : whole;
        bytes += event->bytes;
    }
    g_array_set_size(events, whole > 0 ? whole : count);
}

static bool announce_split(Tenure *tenure, const Transaction *transaction, guint events, Error **error)
{
    g_autofree char *id = g_utf8_make_valid((const char *)transaction->id.data, (gssize)transaction->id.size);
    g_autofree char *problem = g_strdup_printf(
        "%u events of the source transaction %s are published without the rest, because %s", events, id,
        transaction_is_complete(transaction) ? "it is too large for one posting"
                                             : "it has filled `max_held` or an operator said so");
    log_warning("%s: %s", tenure->label, problem);
    json_t *event = tenure_event(tenure, "transaction_split");
    json_object_update_new(event, json_pack("{ss ss}", "transaction", id, "problem", problem));
    return event_append(tenure->writer, tenure->lane.config, event, error);
}

/* Sets `published`, unless it has had to hold one of the events back. */
static bool publish(Batch *batch, const GArray *events, bool *published, Error **error)
{
    Tenure *tenure = batch->tenure;
    g_auto(HeldCopy) copy = {0};
    g_autoptr(Error) obstacle = NULL;
    deriver_begin(tenure->deriver);
    for (guint i = 0; i < events->len; i++) {
        if (!holds_read(tenure, g_array_index(events, Event, i).number, &copy, error))
            return false;
        Statement statement = held_statement(&copy.posting);
        if (statement.state.kind == STATE_TRUNCATE)
            error_set(&obstacle, ERROR_REFUSED, "it is a truncate whose turn has passed");
        if (obstacle != NULL || !deriver_take(tenure->deriver, &statement, &(bool){0}, &obstacle))
            break;
    }
    *published = obstacle == NULL && derived_publish(batch, &obstacle);
    return *published || derived_hold_back(batch, &copy.posting, &obstacle, error);
}

bool transaction_release(Batch *batch, const Hold *hold, Error **error)
{
    Tenure *tenure = batch->tenure;
    const Transaction *transaction = ((const Member *)hold->member)->transaction;
    g_autoptr(GArray) events = g_array_sized_new(false, false, sizeof(Event), transaction->members.length);
    int64_t bytes = 0;
    for (const GList *link = transaction->members.head; link != NULL; link = link->next) {
        const Member *member = link->data;
        g_array_append_vals(events, &(Event){member->hold->number, .bytes = member->bytes}, 1);
        bytes += member->bytes;
    }
    if (bytes > TRANSACTION_BYTES_MAX) {
        if (!find_documents(tenure, events, error))
            return false;
        keep_first_part(events);
    }
    bool whole = transaction_is_complete(transaction) && events->len == transaction->members.length,
         published = false;
    if (!publish(batch, events, &published, error) ||
        (published && !whole && !announce_split(tenure, transaction, events->len, error)))
        return false;
    if (!published)
        return true;
    Checkpoint *checkpoint = tenure->checkpoint;
    checkpoint->share.tally.postings++;
    checkpoint->source_time_us = MAX(checkpoint->source_time_us, MIN(transaction->at_us, tenure->now_us));
    /* A table's row is too small to be held in pieces. */
    for (guint i = 0; i < events->len; i++)
        holds_remove(tenure, &(HeldPosting){.number = g_array_index(events, Event, i).number});
    return true;
}
