#include "lane/growth_images.h"

#include <inttypes.h>

#include "base/limits.h"
#include "base/progress.h"
#include "journal/held.h"
#include "journal/image.h"
#include "journal/topic_plan.h"
#include "kafka/partitions.h"
#include "kafka/scan.h"
#include "posting/change.h"
#include "store/sorter.h"

#define NOWHERE (-1)

const char *const partitioner_names[] = {
    [PARTITIONER_MURMUR2] = "murmur2", [PARTITIONER_CRC32] = "crc32", [PARTITIONER_LAST] = "last", NULL};

/* An image, or the memory of its deletion. */
typedef struct {
    Slice name;
    Route route;
    int32_t partitions; /* of its topic */
} Resident;

typedef bool (*MessageVisitor)(void *context, const Message *message, Error **error);

static bool scan_all(const Bridge *bridge, const char *topic, int32_t partition, int64_t from,
                     MessageVisitor visit, void *context, Error **error)
{
    OffsetRange range;
    if (!kafka_offsets(bridge->kafka, topic, partition, &range, error))
        return false;
    range.start = MAX(range.start, from);
    g_auto(Progress) progress = progress_begin("records read", range.end - range.start);
    Scan scan = scan_of(bridge->reader, topic, partition, range);
    for (const Fetched *fetched; scan_next(&scan, &fetched, error);) {
        if (fetched == NULL)
            return true;
        if (!visit(context, &fetched->message, error))
            return false;
        progress_update(&progress, fetched->message.offset - range.start);
    }
    return false;
}

static bool is_resident(Slice key)
{
    return slice_has_prefix(key, DOCUMENT_KEY) || slice_has_prefix(key, ROW_KEY) ||
           slice_has_prefix(key, MOVING_KEY) || slice_has_prefix(key, DELETION_KEY);
}

/* Any lane may need these. */
static bool is_common(Slice key)
{
    return slice_has_prefix(key, LAYOUT_KEY) || slice_has_prefix(key, CONFIRMATION_KEY);
}

/* 0 if the name is of a table that is no longer read. */
static int32_t partitions_for(const Rehousing *rehousing, Slice name)
{
    const Application *application = rehousing->application;
    const char *topic = application->topic;
    const uint8_t *slash = memchr(name.data, '/', name.size);
    Slice rest = slash ? slice_of(slash + 1, name.size - (size_t)(slash + 1 - name.data)) : name;
    for (guint slot = 0; topic == NULL && slot < application->datasources->len; slot++) {
        const Datasource *table = datasource_at(application, slot);
        size_t size = strlen(table->name);
        if (slice_has_prefix(rest, table->name) && rest.size > size && rest.data[size] == '/')
            topic = table->topic;
    }
    const TopicMark *mark = topic ? checkpoint_topic(rehousing->checkpoints->pdata[0], topic) : NULL;
    return mark ? mark->partitions : 0;
}

static bool read_resident(const Rehousing *rehousing, Slice key, Slice value, Resident *resident,
                          Error **error)
{
    Image image = {0};
    Deletion deletion = {0};
    bool deleted = slice_has_prefix(key, DELETION_KEY);
    if (!(deleted ? record_decode(&deletion_type, value, &deletion, error)
                  : record_decode(&image_type, value, &image, error)))
        return false;
    size_t skipped = deleted ? strlen(DELETION_KEY) : 0;
    Slice name = slice_of(key.data + skipped, key.size - skipped);
    *resident = (Resident){name, deleted ? deletion.route : image.route, partitions_for(rehousing, name)};
    return true;
}

static int32_t partition_of_key(Partitioner partitioner, Slice key, int32_t partitions)
{
    return (partitioner == PARTITIONER_CRC32 ? kafka_partition_by_crc32 : kafka_partition_of)(key,
                                                                                              partitions);
}

static int32_t next_partition(const Resident *resident, Partitioner partitioner)
{
    if (resident->partitions <= 1)
        return 0;
    if (partitioner == PARTITIONER_LAST)
        return resident->route.partition >= 0 ? (int32_t)resident->route.partition : NOWHERE;
    if (resident->route.key_hash == KEY_IS_DOCUMENT)
        return partition_of_key(partitioner, state_document(resident->name), resident->partitions);
    return partitioner == PARTITIONER_MURMUR2 && resident->route.key_hash >= 0
               ? (int32_t)(resident->route.key_hash % resident->partitions)
               : NOWHERE;
}

typedef struct {
    const Rehousing *rehousing;
    int64_t images;
    /* By Partitioner. */
    bool places_all[PARTITIONER_UNSAID];
    bool fits_all[PARTITIONER_UNSAID]; /* it gives the partitions that the postings had */
} Census;

/* A deletion that is misplaced only forgets a version, so it has no say. */
static bool count_record(void *context, const Message *record, Error **error)
{
    Census *census = context;
    Resident resident;
    if (record->value.size == 0 ||
        !(slice_has_prefix(record->key, DOCUMENT_KEY) || slice_has_prefix(record->key, ROW_KEY)))
        return true;
    if (!read_resident(census->rehousing, record->key, record->value, &resident, error))
        return false;
    census->images++;
    for (Partitioner each = 0; each < PARTITIONER_UNSAID; each++) {
        int32_t partition = next_partition(&resident, each);
        census->places_all[each] &= partition != NOWHERE;
        census->fits_all[each] &= resident.route.partition < 0 || partition == resident.route.partition;
    }
    return true;
}

static Partitioner infer_partitioner(const Census *census)
{
    const GPtrArray *topics = ((const Checkpoint *)census->rehousing->checkpoints->pdata[0])->topics;
    for (guint i = 0; census->images > 0 && i < topics->len; i++) {
        if (((const TopicMark *)topics->pdata[i])->grew)
            return PARTITIONER_UNSAID;
    }
    if (census->places_all[PARTITIONER_LAST])
        return PARTITIONER_LAST;
    if (census->fits_all[PARTITIONER_MURMUR2] == census->fits_all[PARTITIONER_CRC32])
        return PARTITIONER_UNSAID;
    return census->fits_all[PARTITIONER_MURMUR2] ? PARTITIONER_MURMUR2 : PARTITIONER_CRC32;
}

static bool check_posting(void *context, const Message *posting, Error **error)
{
    const Rehousing *rehousing = context;
    const Checkpoint *first = rehousing->checkpoints->pdata[0];
    int32_t partitions = checkpoint_topic(first, posting->topic)->partitions;
    if (posting->key.size == 0 ||
        checkpoint_lane_of(first, partition_of_key(rehousing->partitioner, posting->key, partitions)) ==
            checkpoint_lane_of(first, posting->partition))
        return true;
    error_set(error, ERROR_REFUSED,
              "the unpublished posting at offset %" PRId64
              " of %s partition %d is not where %s puts its key, "
              "so it would not find its image",
              posting->offset, posting->topic, posting->partition, partitioner_names[rehousing->partitioner]);
    return error_hint(error,
                      "if it is from before partitions were added, run `deltaq run %s` first; otherwise "
                      "producers use another partitioner",
                      rehousing->application->name);
}

static bool check_unpublished(Rehousing *rehousing, Error **error)
{
    for (guint lane = 0; lane < rehousing->checkpoints->len; lane++) {
        const Checkpoint *checkpoint = rehousing->checkpoints->pdata[lane];
        for (guint i = 0; i < checkpoint->inputs->len; i++) {
            const InputMark *input = checkpoint->inputs->pdata[i];
            if (!checkpoint_topic(checkpoint, input->topic)->signals &&
                !scan_all(rehousing->bridge, input->topic, input->partition, input->offset, check_posting,
                          rehousing, error))
                return false;
        }
    }
    return true;
}

bool rehousing_plan(Rehousing *rehousing, Error **error)
{
    g_autofree char *topic = topic_state(rehousing->bridge->config, rehousing->application);
    Census census = {rehousing, 0, {true, true, true}, {true, true, true}};
    for (int32_t lane = 0; application_derives(rehousing->application) && lane < rehousing->journals;
         lane++) {
        if (!scan_all(rehousing->bridge, topic, lane, 0, count_record, &census, error))
            return false;
    }
    if (rehousing->partitioner == PARTITIONER_UNSAID)
        rehousing->partitioner = infer_partitioner(&census);
    if (rehousing->partitioner == PARTITIONER_UNSAID) {
        error_set(
            error, ERROR_REFUSED,
            "a document's next partition is unknown, since partitions were added or it is from a setup");
        return error_hint(error, "say how producers choose it: --partitioner murmur2 for Java, Debezium and "
                                 "deltaq itself, or crc32 for librdkafka's default");
    }
    if (!census.places_all[rehousing->partitioner]) {
        error_set(error, ERROR_REFUSED, "some images do not have what --partitioner %s goes by",
                  partitioner_names[rehousing->partitioner]);
        return error_hint(error, "`last` needs a posting of each document, and `crc32` postings whose key is "
                                 "their document; a Debezium row from a setup needs an event first");
    }
    return rehousing->partitioner == PARTITIONER_LAST || !application_derives(rehousing->application) ||
           check_unpublished(rehousing, error);
}

typedef struct {
    const Rehousing *rehousing;
    KafkaWriter *writer;
    Journal from;
    int64_t uncommitted_bytes;
    int64_t moved;
} Move;

static bool gather(void *sorter, const Message *record, Error **error)
{
    return !(is_resident(record->key) || is_common(record->key)) ||
           sorter_add(sorter, record->key, record->value, error);
}

static bool put(Move *move, int32_t lane, Slice key, Slice value, Error **error)
{
    move->uncommitted_bytes += (int64_t)(key.size + value.size);
    return kafka_writer_append(move->writer, &(Record){move->from.topic, lane, key, .value = value}, NULL,
                               error);
}

static bool move_record(Move *move, Slice key, Slice value, Error **error)
{
    const Rehousing *rehousing = move->rehousing;
    if (is_common(key)) {
        for (int32_t lane = 0; lane < (int32_t)rehousing->checkpoints->len; lane++) {
            if (lane != move->from.partition && !put(move, lane, key, value, error))
                return false;
        }
        return true;
    }
    Resident resident;
    if (!read_resident(rehousing, key, value, &resident, error))
        return false;
    int32_t partition = resident.partitions > 0 ? next_partition(&resident, rehousing->partitioner) : NOWHERE;
    int32_t lane = partition == NOWHERE ? move->from.partition
                                        : checkpoint_lane_of(rehousing->checkpoints->pdata[0], partition);
    if (lane == move->from.partition)
        return true;
    move->moved += !slice_has_prefix(key, DELETION_KEY);
    return put(move, lane, key, value, error) && put(move, move->from.partition, key, (Slice){0}, error);
}

static bool commit(Move *move, Error **error)
{
    move->uncommitted_bytes = 0;
    return kafka_writer_commit(move->writer, error) &&
           (kafka_writer_reusable(move->writer) ||
            error_set(error, ERROR_UNAVAILABLE, "Kafka was lost for a moment during a commit"));
}

static bool move_lane(Move *move, Error **error)
{
    const Bridge *bridge = move->rehousing->bridge;
    g_autoptr(Sorter) records = sorter_new(bridge->config->memory_bytes / 2);
    g_auto(Buffer) key = {0}, value = {0};
    const Pair *next;
    if (!scan_all(bridge, move->from.topic, move->from.partition, 0, gather, records, error) ||
        !sorter_next(records, &next, error))
        return false;
    g_auto(Progress) progress = progress_begin("images moved", 0);
    for (; next != NULL; progress_update(&progress, move->moved)) {
        if (!sorter_take_last(records, &next, &key, &value, error) ||
            (value.size > 0 && !move_record(move, buffer_slice(&key), buffer_slice(&value), error)) ||
            (move->uncommitted_bytes > JOURNAL_CHANGES_BYTES_MAX && !commit(move, error)))
            return false;
    }
    return commit(move, error);
}

bool rehousing_move(const Rehousing *rehousing, KafkaWriter *writer, int64_t *moved, Error **error)
{
    g_autofree char *topic = topic_state(rehousing->bridge->config, rehousing->application);
    Move move = {rehousing, writer, .from.topic = topic};
    for (; move.from.partition < rehousing->journals; move.from.partition++) {
        if (!move_lane(&move, error))
            return false;
    }
    *moved = move.moved;
    return true;
}
