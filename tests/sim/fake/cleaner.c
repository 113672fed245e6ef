/* Retention and compaction. A segment may end anywhere, so each goes up to a point that chance picks. */
#include "fake/cluster.h"
#include "world/dice.h"
#include "world/trace.h"

void partition_delete_before(Partition *partition, int64_t offset)
{
    partition->start = MAX(partition->start, offset);
    g_ptr_array_remove_range(partition->entries, 0, partition_seek(partition, offset));
}

/* Of the first entry that is younger than the topic's setting says; else the stable end. */
static int64_t first_young_offset(const Partition *partition, const char *setting)
{
    int64_t age_ms = kafka_setting_number(partition->topic->settings, setting, -1);
    int64_t stable_end = partition_stable_end(partition);
    for (guint i = 0; i < partition->entries->len; i++) {
        const Message *message = &((const Entry *)partition->entries->pdata[i])->message;
        if (age_ms < 0 || message->timestamp_ms + age_ms > clock_instant() / MILLISECOND_US)
            return MIN(message->offset, stable_end);
    }
    return age_ms < 0 ? partition->start : stable_end;
}

/* A tombstone's time runs from the cleaning that first sees it, which drops all that it replaces. */
static bool is_forgotten(const Partition *partition, Entry *entry)
{
    if (entry->message.value.data != NULL)
        return false;
    int64_t kept_ms = kafka_setting_number(partition->topic->settings, "delete.retention.ms", 0);
    if (entry->horizon_us != 0)
        return entry->horizon_us <= clock_instant();
    entry->horizon_us = clock_instant() + kept_ms * MILLISECOND_US;
    return false;
}

static void compact(Partition *partition, int64_t end)
{
    g_autoptr(GHashTable) later_keys = slice_set_new(NULL);
    guint before = partition->entries->len;
    for (guint i = partition_seek(partition, end); i-- > 0;) {
        Entry *entry = partition->entries->pdata[i];
        bool aborted = entry->transaction != NULL && entry->transaction->state == TRANSACTION_ABORTED;
        bool superseded = !aborted && !g_hash_table_add(later_keys, &entry->message.key);
        bool forgotten = is_forgotten(partition, entry);
        if (forgotten && !aborted && !superseded)
            happened("a tombstone that compaction drops");
        if (aborted || superseded || forgotten)
            g_ptr_array_remove_index(partition->entries, i);
    }
    if (partition->entries->len < before) {
        trace("%s/%d is compacted before %d", partition->topic->name, partition->number, (int)end);
        happened("a compaction");
    }
}

void partition_clean(Partition *partition)
{
    bool compacts = topic_compacts(partition->topic);
    int64_t end = first_young_offset(partition, compacts ? "min.compaction.lag.ms" : "retention.ms");
    if (end <= partition->start)
        return;
    end = dice_chance(0.5) ? end : dice_between(partition->start, end);
    if (compacts)
        compact(partition, MIN(end, partition->end - 1));
    else
        partition_delete_before(partition, end);
}
