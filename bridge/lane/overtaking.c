#include "lane/overtaking.h"

#include <inttypes.h>

#include "base/limits.h"
#include "codec/text.h"
#include "kafka/scan.h"
#include "lane/claims.h"
#include "lane/held_list.h"

/* The oldest chosen hold of one Kafka key. */
typedef struct {
    int32_t lane;
    int32_t partition;
    int64_t offset;
    int64_t timestamp_ms;
} Oldest;

typedef struct {
    const Bridge *bridge;
    const Application *application;
    const GPtrArray *checkpoints;
    GHashTable *by_key; /* GBytes to Oldest */
    int64_t since_ms;   /* the least of their timestamps */
} Search;

static void note_hold(Search *search, int32_t lane, const HeldPosting *posting)
{
    g_autoptr(GBytes) key = g_bytes_new(posting->key.data, posting->key.size);
    const Oldest *known = g_hash_table_lookup(search->by_key, key);
    if (known != NULL && known->timestamp_ms <= posting->timestamp_ms)
        return;
    Oldest oldest = {.lane = lane,
                     .partition = posting->partition,
                     .offset = posting->offset,
                     .timestamp_ms = posting->timestamp_ms};
    g_hash_table_replace(search->by_key, g_steal_pointer(&key), g_memdup2(&oldest, sizeof oldest));
    search->since_ms = MIN(search->since_ms, posting->timestamp_ms);
}

static bool note_holds(Search *search, int32_t lane, const HeldFilter *filter, Error **error)
{
    const Checkpoint *checkpoint = search->checkpoints->pdata[lane];
    if (checkpoint->status.held == 0)
        return true;
    g_autoptr(HeldList) list =
        held_list_read(search->bridge, search->application, lane, filter, false, error);
    if (list == NULL)
        return false;
    for (HeldPosting posting; held_list_next(list, &posting);) {
        if (cause_is(&posting.cause, CODE_IN_OTHER_LANE) && posting.timestamp_ms > 0)
            note_hold(search, lane, &posting);
    }
    return true;
}

static bool check_message(const Search *search, const Message *message, Error **error)
{
    g_autoptr(GBytes) key =
        g_bytes_new_static(message->key.data, MIN(message->key.size, (size_t)HELD_KEY_BYTES_MAX));
    const Oldest *held = g_hash_table_lookup(search->by_key, key);
    if (held == NULL || message->timestamp_ms < held->timestamp_ms ||
        checkpoint_lane_of(search->checkpoints->pdata[0], message->partition) == held->lane)
        return true;
    g_autofree char *document = text_excerpt(message->key);
    error_raise(error, ERROR_REFUSED, CODE_OVERTAKEN,
                "a later change of '{document}' has come to another lane, so a target that overwrites could "
                "be left with the held one",
                fact_text("document", document));
    return error_hint(error,
                      "--offsets %d:%" PRId64
                      " publishes it all the same, and sums are then right. After that, let "
                      "the destinations take their delta, run `deltaq setup refresh %s`, and post the "
                      "document's present state as both `before` and `after`",
                      held->partition, held->offset, search->application->name);
}

static bool search_partition(const Search *search, int32_t partition, Error **error)
{
    const Bridge *bridge = search->bridge;
    const char *topic = search->application->topic;
    OffsetRange range;
    int64_t first;
    if (!kafka_offset_at(bridge->kafka, topic, partition, search->since_ms * MILLISECOND_US, &first, error) ||
        !kafka_reader_stable_offsets(bridge->reader, topic, partition, &range, error))
        return false;
    range.start = CLAMP(first, range.start, range.end);
    Scan scan = scan_of(bridge->reader, topic, partition, range);
    for (const Fetched *fetched; scan_next(&scan, &fetched, error);) {
        if (fetched == NULL)
            return true;
        if (!check_message(search, &fetched->message, error))
            return false;
    }
    return false;
}

bool overtaking_check_retry(const Bridge *bridge, const Application *application,
                            const GPtrArray *checkpoints, const HeldFilter *filter, Error **error)
{
    if (application_derives(application) || checkpoints->len == 1 || filter->partition >= 0)
        return true;
    g_autoptr(GHashTable) by_key =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, g_free);
    Search search = {.bridge = bridge,
                     .application = application,
                     .checkpoints = checkpoints,
                     .by_key = by_key,
                     .since_ms = INT64_MAX / SECOND_US};
    for (guint lane = 0; lane < checkpoints->len; lane++) {
        if (!note_holds(&search, (int32_t)lane, filter, error))
            return false;
    }
    if (g_hash_table_size(by_key) == 0)
        return true;
    TopicInfo info;
    if (!kafka_describe_topic(bridge->kafka, application->topic, &info, error))
        return false;
    for (int32_t partition = 0; partition < info.partitions; partition++) {
        if (!search_partition(&search, partition, error))
            return false;
    }
    return true;
}
