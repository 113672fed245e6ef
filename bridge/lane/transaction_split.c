/* Which events of a source transaction go out next, and in what order. One that is too large is split between
 * its documents. */
#include "base/limits.h"
#include "codec/fingerprint.h"
#include "lane/batch.h"

static int by_document(const void *first, const void *second)
{
    const Member *a = *(Member *const *)first, *b = *(Member *const *)second;
    if (a->truncates != b->truncates)
        return b->truncates - a->truncates;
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
        if (before != NULL && before->member->order > member_at(events, i)->order)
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
        else if (!event->truncates && deriver_take(tenure->deriver, &statement, &(bool){0}, NULL))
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

GPtrArray *transaction_next_part(Tenure *tenure, const Transaction *transaction, Error **error)
{
    g_autoptr(GPtrArray) events = g_ptr_array_sized_new(transaction->members.length);
    int64_t bytes = 0;
    bool placed = true;
    for (const GList *link = transaction->members.head; link != transaction->clear->next; link = link->next) {
        Member *member = link->data;
        g_ptr_array_add(events, member);
        bytes += member->bytes;
        placed &= member->placed;
    }
    restore_source_order(events);
    if (bytes > TRANSACTION_BYTES_MAX) {
        if (!placed && !find_documents(tenure, events, error))
            return NULL;
        keep_first_part(events);
    }
    return g_steal_pointer(&events);
}
