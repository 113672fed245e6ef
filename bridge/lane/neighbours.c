#include "lane/neighbours.h"

#include "base/limits.h"
#include "journal/image.h"
#include "journal/topic_plan.h"
#include "kafka/scan.h"
#include "posting/state.h"
#include "store/mirror.h"

enum {
    NAMES_PER_WRITE = 10000
};

typedef struct {
    int32_t lane;
    Mirror *names; /* the keys of its journal, without their records */
    MirrorMark mark;
} Neighbour;

struct Neighbours {
    const LaneOptions *lane;
    char *topic;
    KafkaReader *reader;
    Neighbour *each;
    int32_t count;
    Buffer key;
    Buffer value;
};

void neighbours_free(Neighbours *neighbours)
{
    if (neighbours == NULL)
        return;
    for (int32_t i = 0; i < neighbours->count; i++)
        mirror_free(neighbours->each[i].names);
    kafka_reader_free(neighbours->reader);
    buffer_release(&neighbours->key);
    buffer_release(&neighbours->value);
    g_free(neighbours->each);
    g_free(neighbours->topic);
    g_free(neighbours);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Neighbours, neighbours_free)

Neighbours *neighbours_open(const LaneOptions *lane, const Checkpoint *checkpoint, Error **error)
{
    g_autoptr(Neighbours) neighbours = g_new(Neighbours, 1);
    *neighbours = (Neighbours){.lane = lane,
                               .topic = topic_state(lane->config, lane->application),
                               .each = g_new0(Neighbour, checkpoint->lanes)};
    neighbours->reader =
        kafka_reader_new(lane->kafka, &(ReaderOptions){.queue_bytes = lane->memory_bytes / 8}, error);
    if (neighbours->reader == NULL)
        return NULL;
    for (int32_t number = 0; number < checkpoint->lanes; number++) {
        if (number == lane->number)
            continue;
        Neighbour *neighbour = &neighbours->each[neighbours->count++];
        neighbour->lane = number;
        /* The id of the lane's own mirror is random, so those after it are free. */
        uint64_t id = (uint64_t)checkpoint->mirror + 1 + (uint64_t)number;
        neighbour->names = mirror_open(lane->store, id, &neighbour->mark, error);
        if (neighbour->names == NULL)
            return NULL;
    }
    return g_steal_pointer(&neighbours);
}

static bool is_of_interest(Slice key)
{
    return slice_has_prefix(key, DOCUMENT_KEY) || slice_has_prefix(key, ROW_KEY) ||
           slice_has_prefix(key, DELETION_KEY) || slice_has_prefix(key, CLAIM_KEY) ||
           slice_equal(key, slice_of_text(CLAIMING_KEY));
}

static bool read_on(Neighbours *neighbours, Neighbour *neighbour, int64_t now_us, int64_t *names,
                    Error **error)
{
    MirrorMark *mark = &neighbour->mark;
    OffsetRange range;
    if (!kafka_offsets(neighbours->lane->kafka, neighbours->topic, neighbour->lane, &range, error))
        return false;
    /* Kafka drops a deletion after a while, so an old copy could keep what is deleted. */
    if (mark->offset > range.end || ABS(now_us - mark->at_us) > JOURNAL_DELETE_RETENTION_US / 2) {
        if (!mirror_wipe(neighbour->names, error))
            return false;
        *mark = (MirrorMark){.at_us = now_us};
    }
    range.start = MAX(range.start, mark->offset);
    Scan scan = scan_of(neighbours->reader, neighbours->topic, neighbour->lane, range);
    for (const Fetched *record; scan_next(&scan, &record, error);) {
        if (record == NULL) {
            *mark = (MirrorMark){.offset = range.end, .at_us = now_us};
            return mirror_apply(neighbour->names, *mark, error);
        }
        const Message *message = &record->message;
        if (!is_of_interest(message->key))
            continue;
        mirror_put(neighbour->names, message->key,
                   slice_of(message->value.data, MIN(message->value.size, 1)));
        mark->offset = message->offset + 1;
        *names += 1;
        if (*names % NAMES_PER_WRITE == 0 && !mirror_apply(neighbour->names, *mark, error))
            return false;
    }
    return false;
}

/* During a long reading, compaction may take a record in favour of one beyond the range, so a second follows.
 */
bool neighbours_read(Neighbours *neighbours, int64_t now_us, Error **error)
{
    for (int32_t i = 0; i < neighbours->count; i++) {
        int64_t names = 0;
        if (!read_on(neighbours, &neighbours->each[i], now_us, &names, error))
            return false;
        if (names >= NAMES_PER_WRITE && !read_on(neighbours, &neighbours->each[i], now_us, &names, error))
            return false;
    }
    return true;
}

bool neighbours_find(Neighbours *neighbours, Slice name, int32_t *lane, Error **error)
{
    static const char *const prefixes[] = {CLAIM_KEY, "", DELETION_KEY};
    size_t kinds = application_derives(neighbours->lane->application) ? G_N_ELEMENTS(prefixes) : 1;
    *lane = NO_LANE;
    for (size_t kind = 0; kind < kinds; kind++) {
        neighbours->key.size = 0;
        buffer_append_text(&neighbours->key, prefixes[kind]);
        buffer_append(&neighbours->key, name);
        for (int32_t i = 0; i < neighbours->count && *lane == NO_LANE; i++) {
            if (!mirror_get(neighbours->each[i].names, buffer_slice(&neighbours->key), &neighbours->value,
                            error))
                return false;
            if (neighbours->value.size > 0)
                *lane = neighbours->each[i].lane;
        }
    }
    return true;
}

bool neighbours_find_unclaiming(Neighbours *neighbours, int32_t *lane, Error **error)
{
    *lane = NO_LANE;
    for (int32_t i = 0; i < neighbours->count && *lane == NO_LANE; i++) {
        if (!mirror_get(neighbours->each[i].names, slice_of_text(CLAIMING_KEY), &neighbours->value, error))
            return false;
        if (neighbours->value.size == 0)
            *lane = neighbours->each[i].lane;
    }
    return true;
}
