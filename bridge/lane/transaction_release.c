/* A source transaction goes out as one posting. One that is too large is split between its documents. */
#include "base/limits.h"
#include "base/log.h"
#include "codec/fingerprint.h"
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
        transactions_leave(tenure->transactions, waiting_list_from(tenure->waiting_list, twin), false);
        holds_remove(tenure, &(HeldPosting){.number = twin});
    }
    return true;
}

static Member *member_at(const GPtrArray *events, guint index)
{
    return events->pdata[index];
}

static int by_document(const void *first, const void *second)
{
    const Member *a = *(Member *const *)first, *b = *(Member *const *)second;
    return (a->document > b->document) - (a->document < b->document);
}

static int by_order(const void *first, const void *second)
{
    const Member *a = *(Member *const *)first, *b = *(Member *const *)second;
    return (a->order > b->order) - (a->order < b->order);
}

/* A change of key is two events, which may come the wrong way round from two partitions. But a row's events
 * must stay as they came, even if a connector has begun to number them anew. */
static void restore_source_order(GPtrArray *events)
{
    for (guint i = 0; i < events->len; i++) {
        const Hold *before = waiting_list_before(member_at(events, i)->hold);
        if (before != NULL && ((const Member *)before->member)->order > member_at(events, i)->order)
            return;
    }
    g_ptr_array_sort(events, by_order);
}

/* All events of a row count for the document of its first, which keeps them in order. One that cannot be
 * derived alone is left for the release to find. */
static bool find_documents(Tenure *tenure, const GPtrArray *events, Error **error)
{
    g_autoptr(GHashTable) rows = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    g_auto(HeldCopy) copy = {0};
    for (guint i = 0; i < events->len; i++) {
        Member *event = member_at(events, i);
        if (!holds_read(tenure, event->hold->number, &copy, error))
            return false;
        Statement statement = held_statement(&copy.posting);
        uint64_t names[] = {fingerprint_of_bytes(statement.state.former),
                            fingerprint_of_bytes(statement.state.name)};
        const Member *first = statement.state.former.size > 0 ? g_hash_table_lookup(rows, &names[0]) : NULL;
        first = first ? first : g_hash_table_lookup(rows, &names[1]);
        deriver_begin(tenure->deriver);
        if (first != NULL)
            event->document = first->document;
        else if (deriver_take(tenure->deriver, &statement, &(bool){0}, NULL))
            event->document = deriver_last_document(tenure->deriver);
        event->placed = true;
        for (size_t k = 0; k < G_N_ELEMENTS(names); k++)
            g_hash_table_insert(rows, g_memdup2(&names[k], sizeof names[k]), event);
    }
    return true;
}

/* Only a document that is itself too large is cut. The sort is stable. */
static void keep_first_part(GPtrArray *events)
{
    g_ptr_array_sort(events, by_document);
    int64_t bytes = 0;
    guint count = 0, whole = 0;
    for (; count < events->len && bytes <= TRANSACTION_BYTES_MAX; count++) {
        if (count > 0 && member_at(events, count)->document != member_at(events, count - 1)->document)
            whole = count;
        bytes += member_at(events, count)->bytes;
    }
    g_ptr_array_set_size(events, (int)(whole > 0 ? whole : count));
}

/* NULL if these events are all of it, or its last part. */
static const char *cause_of_split(const Transaction *transaction, guint events)
{
    if (events < transaction->members.length)
        return "it is too large for one posting";
    if (!transaction_is_complete(transaction))
        return "it has filled `max_held`, or an operator said so";
    if (transaction->gone > 0 && transaction->gone >= transaction->expected)
        return "its end did not count them; see that `table` names each datasource's table";
    return NULL;
}

static bool announce_split(Tenure *tenure, const Transaction *transaction, guint events, Error **error)
{
    const char *cause = cause_of_split(transaction, events);
    if (cause == NULL)
        return true;
    g_autofree char *id = g_utf8_make_valid((const char *)transaction->id.data, (gssize)transaction->id.size);
    g_autofree char *problem =
        g_strdup_printf("%u events of the source transaction %s are published without the rest, because %s",
                        events, id, cause);
    log_warning("%s: %s", tenure->label, problem);
    json_t *event = tenure_event(tenure, "transaction_split");
    json_object_update_new(event, json_pack("{ss ss}", "transaction", id, "problem", problem));
    return event_append(tenure->writer, tenure->lane.config, event, error);
}

/* Sets `published`, unless it has had to hold one of the events back. */
static bool publish(Batch *batch, const GPtrArray *events, bool *published, Error **error)
{
    Tenure *tenure = batch->tenure;
    g_auto(HeldCopy) copy = {0};
    g_autoptr(Error) obstacle = NULL;
    deriver_begin(tenure->deriver);
    for (guint i = 0; i < events->len; i++) {
        if (!holds_read(tenure, member_at(events, i)->hold->number, &copy, error))
            return false;
        Statement statement = held_statement(&copy.posting);
        if (!deriver_take(tenure->deriver, &statement, &(bool){0}, &obstacle))
            break;
    }
    *published = obstacle == NULL && derived_publish(batch, &obstacle);
    return *published || derived_hold_back(batch, &copy.posting, &obstacle, error);
}

bool transaction_release(Batch *batch, const Hold *hold, Error **error)
{
    Tenure *tenure = batch->tenure;
    const Transaction *transaction = ((const Member *)hold->member)->transaction;
    g_autoptr(GPtrArray) events = g_ptr_array_sized_new(transaction->members.length);
    int64_t bytes = 0;
    bool placed = true, published = false;
    for (const GList *link = transaction->members.head; link != NULL; link = link->next) {
        Member *member = link->data;
        g_ptr_array_add(events, member);
        bytes += member->bytes;
        placed &= member->placed;
    }
    restore_source_order(events);
    if (bytes > TRANSACTION_BYTES_MAX) {
        if (!placed && !find_documents(tenure, events, error))
            return false;
        keep_first_part(events);
    }
    if (!publish(batch, events, &published, error))
        return false;
    if (!published)
        return true;
    if (!announce_split(tenure, transaction, events->len, error))
        return false;
    tenure->checkpoint->share.tally.postings++;
    /* A table's row is too small to be held in pieces. */
    for (guint i = 0; i < events->len; i++)
        holds_remove(tenure, &(HeldPosting){.number = member_at(events, i)->hold->number});
    return true;
}
