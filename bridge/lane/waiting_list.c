#include "lane/waiting_list.h"

#include "base/limits.h"
#include "codec/fingerprint.h"

/* Known by a hash of its key: two documents that share one only wait for each other. */
typedef struct {
    uint64_t hash;
    uint64_t topic; /* a hash too, if the rules go by topic */
    GQueue entries;
    int64_t misfits;
    int64_t behind;
    GList woken; /* its link in the list's queue; `data` is NULL while it is not there */
} Document;

typedef struct {
    Hold hold;
    Document *document;
    GList link;
    GBytes *id; /* while it is unconfirmed */
} Entry;

struct WaitingList {
    WaitingRules rules;
    GTree *entries;          /* by number */
    GHashTable *documents;   /* by hash */
    GHashTable *unconfirmed; /* id to a GQueue of Entry: a posting may have been sent twice */
    GQueue woken;            /* documents in which a posting may have become ready */
    GQueue barriers;         /* of Entry, by number */
    int64_t counts[HOLD_BEHIND + 1];
};

static uint64_t hash_of(const WaitingList *list, Slice topic, Slice key)
{
    uint64_t hash = fingerprint_of_bytes(slice_of(key.data, MIN(key.size, (size_t)HELD_KEY_BYTES_MAX)));
    return list->rules.by_topic ? hash * 31 + fingerprint_of_bytes(topic) : hash;
}

static bool is_misfit(HoldState state)
{
    return state == HOLD_REJECTED || state == HOLD_UNDERIVED;
}

static int by_number(const void *a, const void *b, G_GNUC_UNUSED void *unused)
{
    return (*(const int64_t *)a > *(const int64_t *)b) - (*(const int64_t *)a < *(const int64_t *)b);
}

static void entry_free(void *entry)
{
    g_bytes_unref(((Entry *)entry)->id);
    g_free(entry);
}

WaitingList *waiting_list_new(WaitingRules rules)
{
    WaitingList *list = g_new(WaitingList, 1);
    *list = (WaitingList){
        .rules = rules,
        .entries = g_tree_new_full(by_number, NULL, NULL, entry_free),
        .documents = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free),
        .unconfirmed = g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref,
                                             (GDestroyNotify)g_queue_free),
    };
    return list;
}

void waiting_list_free(WaitingList *list)
{
    if (list == NULL)
        return;
    g_hash_table_unref(list->unconfirmed);
    g_hash_table_unref(list->documents);
    g_queue_clear(&list->barriers);
    g_tree_unref(list->entries);
    g_free(list);
}

static void wake(WaitingList *list, Document *document)
{
    if (document->woken.data == NULL) {
        document->woken.data = document;
        g_queue_push_tail_link(&list->woken, &document->woken);
    }
}

static void put_to_sleep(WaitingList *list, Document *document)
{
    if (document->woken.data != NULL)
        g_queue_unlink(&list->woken, &document->woken);
    document->woken.data = NULL;
}

static void enter_state(WaitingList *list, Entry *entry, const HeldPosting *posting)
{
    entry->hold = (Hold){posting->number, posting->state, posting->staged_at_us, entry->hold.member};
    list->counts[posting->state]++;
    entry->document->misfits += is_misfit(posting->state);
    entry->document->behind += posting->state == HOLD_BEHIND;
    if (posting->state != HOLD_UNCONFIRMED)
        return;
    entry->id = g_bytes_new(posting->id.data, posting->id.size);
    if (!g_hash_table_contains(list->unconfirmed, entry->id))
        g_hash_table_insert(list->unconfirmed, g_bytes_ref(entry->id), g_queue_new());
    g_queue_push_tail(g_hash_table_lookup(list->unconfirmed, entry->id), entry);
}

static void leave_state(WaitingList *list, Entry *entry)
{
    list->counts[entry->hold.state]--;
    entry->document->misfits -= is_misfit(entry->hold.state);
    entry->document->behind -= entry->hold.state == HOLD_BEHIND;
    if (entry->id == NULL)
        return;
    GQueue *alike = g_hash_table_lookup(list->unconfirmed, entry->id);
    g_queue_remove(alike, entry);
    if (g_queue_is_empty(alike))
        g_hash_table_remove(list->unconfirmed, entry->id);
    g_clear_pointer(&entry->id, g_bytes_unref);
}

void waiting_list_add(WaitingList *list, const HeldPosting *posting)
{
    uint64_t hash = hash_of(list, posting->topic, posting->key);
    Document *document = g_hash_table_lookup(list->documents, &hash);
    if (document == NULL) {
        document = g_new(Document, 1);
        *document =
            (Document){hash, .topic = list->rules.by_topic ? fingerprint_of_bytes(posting->topic) : 0};
        g_hash_table_insert(list->documents, &document->hash, document);
    }
    Entry *entry = g_new(Entry, 1);
    *entry = (Entry){.document = document, .link.data = entry};
    enter_state(list, entry, posting);
    g_queue_push_tail_link(&document->entries, &entry->link);
    g_tree_insert(list->entries, &entry->hold.number, entry);
    if (posting->state == HOLD_BEHIND)
        wake(list, document);
}

void waiting_list_update(WaitingList *list, const HeldPosting *posting)
{
    Entry *entry = g_tree_lookup(list->entries, &posting->number);
    leave_state(list, entry);
    enter_state(list, entry, posting);
    wake(list, entry->document);
}

void waiting_list_remove(WaitingList *list, int64_t number)
{
    Entry *entry = g_tree_lookup(list->entries, &number);
    Document *document = entry->document;
    leave_state(list, entry);
    g_queue_unlink(&document->entries, &entry->link);
    bool barred = g_queue_remove(&list->barriers, entry);
    g_tree_remove(list->entries, &number);
    for (GTreeNode *node = barred ? g_tree_node_first(list->entries) : NULL; node != NULL;
         node = g_tree_node_next(node))
        wake(list, ((Entry *)g_tree_node_value(node))->document);
    wake(list, document);
    if (document->entries.length == 0) {
        put_to_sleep(list, document);
        g_hash_table_remove(list->documents, &document->hash);
    }
}

const Hold *waiting_list_attach(WaitingList *list, int64_t number, struct Member *member)
{
    Entry *entry = g_tree_lookup(list->entries, &number);
    entry->hold.member = member;
    return &entry->hold;
}

void waiting_list_wake(WaitingList *list, const Hold *hold)
{
    wake(list, ((const Entry *)hold)->document);
}

void waiting_list_bar(WaitingList *list, const Hold *hold)
{
    if (g_queue_find(&list->barriers, hold) == NULL)
        g_queue_push_tail(&list->barriers, (void *)hold);
}

static const Hold *first_barrier(const WaitingList *list, uint64_t topic)
{
    for (const GList *link = list->barriers.head; link != NULL; link = link->next) {
        if (((const Entry *)link->data)->document->topic == topic)
            return link->data;
    }
    return NULL;
}

const Hold *waiting_list_barrier(const WaitingList *list, const Hold *hold)
{
    const Hold *barrier = first_barrier(list, ((const Entry *)hold)->document->topic);
    return barrier != NULL && barrier->number < hold->number ? barrier : NULL;
}

int64_t waiting_list_count(const WaitingList *list)
{
    return g_tree_nnodes(list->entries);
}

int64_t waiting_list_count_in(const WaitingList *list, HoldState state)
{
    return list->counts[state];
}

static const Document *find_document(const WaitingList *list, Slice topic, Slice key)
{
    if (g_hash_table_size(list->documents) == 0)
        return NULL;
    uint64_t hash = hash_of(list, topic, key);
    return g_hash_table_lookup(list->documents, &hash);
}

Passage waiting_list_passage(const WaitingList *list, Slice topic, Slice key)
{
    if (list->barriers.length > 0 && first_barrier(list, fingerprint_of_bytes(topic)) != NULL)
        return PASSAGE_BLOCKED;
    const Document *document = find_document(list, topic, key);
    if (document == NULL)
        return PASSAGE_FREE;
    return list->rules.ordered || document->misfits > 0 ? PASSAGE_BLOCKED : PASSAGE_OVERTAKES;
}

const Hold *waiting_list_first(const WaitingList *list, Slice topic, Slice key)
{
    const Document *document = find_document(list, topic, key);
    return document ? document->entries.head->data : NULL;
}

const Hold *waiting_list_before(const Hold *hold)
{
    const GList *link = ((const Entry *)hold)->link.prev;
    return link ? link->data : NULL;
}

const Hold *waiting_list_after(const Hold *hold)
{
    const GList *link = ((const Entry *)hold)->link.next;
    return link ? link->data : NULL;
}

const Hold *waiting_list_ready(WaitingList *list, Passage *passage)
{
    for (Document *document; (document = g_queue_peek_head(&list->woken)) != NULL;
         put_to_sleep(list, document)) {
        const Hold *first = document->entries.head->data;
        *passage = PASSAGE_FREE;
        if (first->state == HOLD_TRANSACTION && list->rules.transaction_ready(first))
            return first;
        for (const GList *link = document->entries.head; document->behind > 0 && link != NULL;
             link = link->next) {
            const Hold *hold = link->data;
            *passage = link->prev ? PASSAGE_OVERTAKES : PASSAGE_FREE;
            if (hold->state == HOLD_BEHIND && waiting_list_barrier(list, hold) == NULL)
                return hold;
            if (list->rules.ordered || is_misfit(hold->state))
                break;
        }
    }
    return NULL;
}

bool waiting_list_has_ready(WaitingList *list)
{
    return waiting_list_ready(list, &(Passage){0}) != NULL;
}

const Hold *waiting_list_unconfirmed(const WaitingList *list, Slice id)
{
    g_autoptr(GBytes) borrowed = g_bytes_new_static(id.data, id.size);
    GQueue *alike = g_hash_table_lookup(list->unconfirmed, borrowed);
    return alike ? g_queue_peek_head(alike) : NULL;
}

const Hold *waiting_list_find(const WaitingList *list, int64_t number)
{
    return g_tree_lookup(list->entries, &number);
}

const Hold *waiting_list_from(const WaitingList *list, int64_t number)
{
    GTreeNode *node = g_tree_lower_bound(list->entries, &number);
    return node ? g_tree_node_value(node) : NULL;
}

const Hold *waiting_list_in_topic(const WaitingList *list, Slice topic, int64_t number)
{
    uint64_t hash = fingerprint_of_bytes(topic);
    GTreeNode *node = g_tree_lower_bound(list->entries, &number);
    while (node != NULL && ((const Entry *)g_tree_node_value(node))->document->topic != hash)
        node = g_tree_node_next(node);
    return node ? g_tree_node_value(node) : NULL;
}
