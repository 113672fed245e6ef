#include "fake/cluster.h"

#include "base/arena.h"
#include "world/dice.h"
#include "world/trace.h"
#include "world/weather.h"

typedef struct {
    const Transaction *transaction;
    int64_t first_offset;
} Unmarked;

static struct {
    bool running;
    Thread *housekeeper;
    CommitObserver observer;
    GPtrArray *topics;
    GPtrArray *transactions;
    GTree *producers;
    GHashTable *group_offsets;
    Arena bytes;
    GPtrArray *entries;
} cluster;

static void partition_free(void *item)
{
    Partition *partition = item;
    g_ptr_array_unref(partition->entries);
    g_array_unref(partition->markers);
    g_array_unref(partition->unmarked);
    g_ptr_array_unref(partition->readers);
    g_free(partition);
}

static void topic_free(void *item)
{
    Topic *topic = item;
    g_free(topic->name);
    g_hash_table_unref(topic->settings);
    g_ptr_array_unref(topic->partitions);
    g_free(topic);
}

static void transaction_free(void *item)
{
    Transaction *transaction = item;
    g_ptr_array_unref(transaction->entries);
    g_ptr_array_unref(transaction->unmarked);
    g_free(transaction);
}

static gboolean time_out(G_GNUC_UNUSED void *id, void *item, G_GNUC_UNUSED void *unused)
{
    Producer *producer = item;
    if (producer_in_transaction(producer) && clock_now() - producer->last->began_us > producer->timeout_us) {
        happened("a transaction that times out");
        producer_fence(producer);
    }
    return false;
}

static void keep_house(G_GNUC_UNUSED void *unused)
{
    cluster.housekeeper = thread_current();
    while (cluster.running) {
        g_tree_foreach(cluster.producers, time_out, NULL);
        for (guint i = 0; i < cluster.topics->len; i++) {
            const GPtrArray *partitions = ((Topic *)cluster.topics->pdata[i])->partitions;
            if (dice_chance(0.3))
                partition_clean(partitions->pdata[dice_between(0, partitions->len - 1)]);
        }
        thread_nap(dice_skewed(20 * MILLISECOND_US, 10 * SECOND_US));
    }
}

static int compare_ids(const void *a, const void *b, G_GNUC_UNUSED void *unused)
{
    return strcmp(a, b);
}

void cluster_start(CommitObserver observer)
{
    cluster.running = true;
    cluster.observer = observer;
    cluster.topics = g_ptr_array_new_with_free_func(topic_free);
    cluster.transactions = g_ptr_array_new_with_free_func(transaction_free);
    cluster.producers = g_tree_new_full(compare_ids, NULL, g_free, g_free);
    cluster.group_offsets = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    cluster.entries = g_ptr_array_new_with_free_func(g_free);
    thread_start(process_sheltered(), keep_house, NULL);
    thread_sleep(1);
}

void cluster_stop(void)
{
    cluster.running = false;
    thread_wake(cluster.housekeeper);
}

void cluster_free(void)
{
    g_ptr_array_unref(cluster.topics);
    g_ptr_array_unref(cluster.transactions);
    g_tree_unref(cluster.producers);
    g_hash_table_unref(cluster.group_offsets);
    g_ptr_array_unref(cluster.entries);
    arena_clear(&cluster.bytes);
}

Topic *cluster_topic(const char *name)
{
    for (guint i = 0; i < cluster.topics->len; i++) {
        Topic *topic = cluster.topics->pdata[i];
        if (!topic->deleted && g_str_equal(topic->name, name))
            return topic;
    }
    return NULL;
}

Partition *cluster_partition(const char *topic, int32_t number)
{
    const Topic *found = cluster_topic(topic);
    return found != NULL && (guint)number < found->partitions->len ? found->partitions->pdata[number] : NULL;
}

Topic *cluster_create_topic(const char *name, int32_t partitions)
{
    Topic *topic = g_new(Topic, 1);
    *topic = (Topic){.name = g_strdup(name),
                     .id = (int)cluster.topics->len + 1,
                     .settings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                     .partitions = g_ptr_array_new_with_free_func(partition_free)};
    topic_set(topic, "cleanup.policy", "delete");
    topic_set(topic, "retention.ms", "604800000");
    topic_set(topic, "retention.bytes", "-1");
    topic_set(topic, "delete.retention.ms", "86400000");
    topic_set(topic, "min.compaction.lag.ms", "0");
    topic_set(topic, "max.message.bytes", "1048588");
    topic_set(topic, "min.insync.replicas", G_STRINGIFY(SAFE_IN_SYNC_REPLICAS));
    topic_grow(topic, partitions);
    g_ptr_array_add(cluster.topics, topic);
    return topic;
}

void topic_grow(Topic *topic, int32_t partitions)
{
    while ((int32_t)topic->partitions->len < partitions) {
        Partition *partition = g_new(Partition, 1);
        *partition = (Partition){topic,
                                 (int32_t)topic->partitions->len,
                                 .entries = g_ptr_array_new(),
                                 .markers = g_array_new(false, false, sizeof(Marker)),
                                 .unmarked = g_array_new(false, false, sizeof(Unmarked)),
                                 .readers = g_ptr_array_new()};
        g_ptr_array_add(topic->partitions, partition);
    }
}

void topic_set(Topic *topic, const char *name, const char *value)
{
    g_hash_table_insert(topic->settings, g_strdup(name), g_strdup(value));
}

void cluster_delete_topic(const char *name, bool make_again)
{
    Topic *old = cluster_topic(name);
    old->deleted = true;
    if (!make_again)
        return;
    Topic *topic = cluster_create_topic(name, (int32_t)old->partitions->len);
    GHashTableIter each;
    g_hash_table_iter_init(&each, old->settings);
    for (gpointer setting, value; g_hash_table_iter_next(&each, &setting, &value);)
        topic_set(topic, setting, value);
}

bool topic_compacts(const Topic *topic)
{
    return g_str_equal(g_hash_table_lookup(topic->settings, "cleanup.policy"), "compact");
}

GHashTable *cluster_group_offsets(void)
{
    return cluster.group_offsets;
}

static Slice keep(Slice bytes)
{
    trace_digest_add(bytes);
    return bytes.data ? arena_keep(&cluster.bytes, bytes) : bytes;
}

static Entry *entry_new(const Partition *partition, const Record *record, int64_t instant_us)
{
    Entry *entry = g_malloc0(sizeof *entry + record->header_count * sizeof(MessageHeader));
    MessageHeader *headers = (MessageHeader *)(entry + 1);
    for (size_t i = 0; i < record->header_count; i++) {
        headers[i].name = g_intern_string(record->headers[i].name);
        headers[i].value = keep(record->headers[i].value);
    }
    entry->message =
        (Message){partition->topic->name,      partition->number,  partition->end,
                  instant_us / MILLISECOND_US, .headers = headers, .header_count = record->header_count};
    entry->message.key = keep(record->key);
    entry->message.value = keep(record->value);
    g_ptr_array_add(cluster.entries, entry);
    return entry;
}

static void wake_readers(const Partition *partition)
{
    for (guint i = 0; i < partition->readers->len; i++)
        thread_wake(partition->readers->pdata[i]);
}

const Entry *partition_append(Partition *partition, const Record *record, int64_t instant_us,
                              Transaction *transaction)
{
    Entry *entry = entry_new(partition, record, instant_us);
    entry->transaction = transaction;
    g_ptr_array_add(partition->entries, entry);
    partition->end++;
    if (transaction == NULL) {
        cluster.observer(&(GPtrArray){(void **)&entry, 1}, false);
        wake_readers(partition);
        return entry;
    }
    g_ptr_array_add(transaction->entries, entry);
    if (!g_ptr_array_find(transaction->unmarked, partition, NULL)) {
        g_ptr_array_add(transaction->unmarked, partition);
        g_array_append_vals(partition->unmarked, &(Unmarked){transaction, entry->message.offset}, 1);
    }
    return entry;
}

int64_t partition_stable_end(const Partition *partition)
{
    return partition->unmarked->len > 0
               ? MAX(g_array_index(partition->unmarked, Unmarked, 0).first_offset, partition->start)
               : partition->end;
}

guint partition_seek(const Partition *partition, int64_t offset)
{
    guint low = 0;
    for (guint high = partition->entries->len; low < high;) {
        guint middle = (low + high) / 2;
        if (((const Entry *)partition->entries->pdata[middle])->message.offset < offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

Transaction *transaction_begin(void)
{
    Transaction *transaction = g_new(Transaction, 1);
    *transaction = (Transaction){TRANSACTION_OPEN, clock_now(), g_ptr_array_new(), g_ptr_array_new()};
    g_ptr_array_add(cluster.transactions, transaction);
    return transaction;
}

static void write_markers(void *context)
{
    Transaction *transaction = context;
    while (transaction->unmarked->len > 0) {
        thread_sleep(dice_skewed(50, MAX(weather.marker_delay_max_us, MILLISECOND_US)));
        Partition *partition = g_ptr_array_steal_index(
            transaction->unmarked, (guint)dice_between(0, transaction->unmarked->len - 1));
        guint i = 0;
        while (g_array_index(partition->unmarked, Unmarked, i).transaction != transaction)
            i++;
        g_array_remove_index(partition->unmarked, i);
        Marker marker = {partition->end++, clock_instant() / MILLISECOND_US};
        g_array_append_val(partition->markers, marker);
        wake_readers(partition);
    }
}

void transaction_end(Transaction *transaction, TransactionState outcome)
{
    transaction->state = outcome;
    if (outcome == TRANSACTION_COMMITTED)
        cluster.observer(transaction->entries, true);
    thread_start(process_sheltered(), write_markers, transaction);
}

Producer *cluster_producer(const char *transactional_id)
{
    if (g_tree_lookup(cluster.producers, transactional_id) == NULL)
        g_tree_insert(cluster.producers, g_strdup(transactional_id), g_new0(Producer, 1));
    return g_tree_lookup(cluster.producers, transactional_id);
}

bool producer_in_transaction(const Producer *producer)
{
    return producer->last != NULL && producer->last->state == TRANSACTION_OPEN;
}

void producer_fence(Producer *producer)
{
    producer->epoch++;
    if (producer_in_transaction(producer))
        transaction_end(producer->last, TRANSACTION_ABORTED);
}
