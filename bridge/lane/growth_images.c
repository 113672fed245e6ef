#include "lane/growth_images.h"

#include <inttypes.h>

#include "base/limits.h"
#include "base/log.h"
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
    const TopicMark *topic; /* NULL if it is of a table that is no longer read */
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

typedef struct {
    Sorter *sorter; /* the key is the record's, with its length, and then the lane */
    Buffer place;
} Gathering;

static bool gather(void *context, const Message *record, Error **error)
{
    Gathering *gathering = context;
    gathering->place.size = 0;
    binary_put_bytes(&gathering->place, record->key);
    binary_put_long(&gathering->place, record->partition);
    return !(is_resident(record->key) || is_common(record->key)) ||
           sorter_add(gathering->sorter, buffer_slice(&gathering->place), record->value, error);
}

/* Those that are in force. Where several journals have a key, its records are adjacent. */
static bool visit_records(const Rehousing *rehousing, MessageVisitor visit, void *context, Error **error)
{
    g_autofree char *topic = topic_state(rehousing->bridge->config, rehousing->application);
    g_autoptr(Sorter) sorter = sorter_new(rehousing->bridge->config->memory_bytes / 2);
    Gathering gathering = {.sorter = sorter};
    bool going = true;
    for (int32_t lane = 0; going && lane < rehousing->journals; lane++)
        going = scan_all(rehousing->bridge, topic, lane, 0, gather, &gathering, error);
    g_auto(Buffer) place = gathering.place, value = {0};
    const Pair *next = NULL;
    for (going = going && sorter_next(sorter, &next, error); going && next != NULL;) {
        if (!sorter_take_last(sorter, &next, &place, &value, error))
            return false;
        Cursor cursor = cursor_of(buffer_slice(&place));
        Message record = {.key = cursor_bytes(&cursor), .value = buffer_slice(&value)};
        record.partition = (int32_t)cursor_long(&cursor);
        going = value.size == 0 || visit(context, &record, error);
    }
    return going;
}

static const TopicMark *topic_of(const Rehousing *rehousing, Slice name)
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
    return topic ? checkpoint_topic(rehousing->checkpoints->pdata[0], topic) : NULL;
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
    *resident = (Resident){name, deleted ? deletion.route : image.route, topic_of(rehousing, name)};
    return true;
}

static int32_t partition_of_key(Partitioner partitioner, Slice key, int32_t partitions)
{
    return (partitioner == PARTITIONER_CRC32 ? kafka_partition_by_crc32 : kafka_partition_of)(key,
                                                                                              partitions);
}

static int32_t next_partition(const Resident *resident, Partitioner partitioner)
{
    int32_t partitions = resident->topic->partitions;
    if (partitions == 1)
        return 0;
    if (partitioner == PARTITIONER_LAST)
        return resident->route.partition >= 0 ? (int32_t)resident->route.partition : NOWHERE;
    if (resident->route.key_hash == KEY_IS_DOCUMENT)
        return partition_of_key(partitioner, state_document(resident->name), partitions);
    return partitioner == PARTITIONER_MURMUR2 && resident->route.key_hash >= 0
               ? (int32_t)(resident->route.key_hash % partitions)
               : NOWHERE;
}

typedef struct {
    const Rehousing *rehousing;
    bool grew;
    bool has_loaded;     /* some are only from a setup */
    bool has_other_keys; /* some were posted with a key that is not their document */
    /* By Partitioner. */
    bool places_all[PARTITIONER_UNSAID];
    bool
        fits_all[PARTITIONER_UNSAID]; /* it gives the partitions that postings had, where those are current */
} Census;

/* A deletion that is misplaced only forgets a version, so it has no say. */
static bool count_record(void *context, const Message *record, Error **error)
{
    Census *census = context;
    Resident resident;
    if (!(slice_has_prefix(record->key, DOCUMENT_KEY) || slice_has_prefix(record->key, ROW_KEY)))
        return true;
    if (!read_resident(census->rehousing, record->key, record->value, &resident, error))
        return false;
    if (resident.topic == NULL)
        return true;
    census->has_loaded |= resident.route.partition < 0;
    census->has_other_keys |= resident.route.partition >= 0 && resident.route.key_hash != KEY_IS_DOCUMENT &&
                              slice_has_prefix(record->key, DOCUMENT_KEY);
    for (Partitioner each = 0; each < PARTITIONER_UNSAID; each++) {
        int32_t partition = next_partition(&resident, each);
        census->places_all[each] &= partition != NOWHERE;
        census->fits_all[each] &= resident.route.partition < resident.topic->earlier_partitions ||
                                  partition == resident.route.partition;
    }
    return true;
}

static Partitioner infer_partitioner(const Census *census)
{
    if (census->grew)
        return PARTITIONER_UNSAID;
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
              "so its document would be in two lanes",
              posting->offset, posting->topic, posting->partition, partitioner_names[rehousing->partitioner]);
    return error_hint(
        error,
        "if it is from before partitions were added, publish it first, with the producers paused: `deltaq "
        "run %s`, after `deltaq lanes accept` if lanes are stopped; otherwise name the right --partitioner",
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

static bool check_partitioner(const Census *census, Partitioner partitioner, Error **error)
{
    if (partitioner == PARTITIONER_UNSAID) {
        error_set(
            error, ERROR_REFUSED,
            "a document's next partition is unknown, since partitions were added or it is from a setup");
        return error_hint(error, "say how producers choose it from the key: --partitioner murmur2 for Java, "
                                 "Debezium and deltaq itself, or crc32 for librdkafka's default");
    }
    if (!census->places_all[partitioner] || (census->has_loaded && census->has_other_keys)) {
        error_set(error, ERROR_REFUSED,
                  "the next partition of some images cannot be told by --partitioner %s",
                  partitioner_names[partitioner]);
        return error_hint(error, "`crc32` needs postings whose key is their document. So do documents from a "
                                 "setup, and `last`, unless each has been posted since");
    }
    if (census->fits_all[partitioner])
        return true;
    error_set(error, ERROR_REFUSED, "documents were posted to other partitions than --partitioner %s gives",
              partitioner_names[partitioner]);
    return error_hint(error, "name the producers' own: murmur2 for Java, crc32 for librdkafka's default");
}

/* Without images only the order of unpublished postings is at stake, and any partitioner that they fit will
 * do. */
static bool plan_supplied(Rehousing *rehousing, Error **error)
{
    if (!rehousing->shuffles || rehousing->partitioner == PARTITIONER_LAST)
        return true;
    if (rehousing->partitioner != PARTITIONER_UNSAID)
        return check_unpublished(rehousing, error);
    rehousing->partitioner = PARTITIONER_CRC32;
    if (check_unpublished(rehousing, NULL))
        return true;
    rehousing->partitioner = PARTITIONER_MURMUR2;
    return check_unpublished(rehousing, error);
}

bool rehousing_plan(Rehousing *rehousing, Error **error)
{
    if (!application_derives(rehousing->application))
        return plan_supplied(rehousing, error);
    Census census = {rehousing, .places_all = {true, true, true}, .fits_all = {true, true, true}};
    /* Postings that wait may make images too. */
    const GPtrArray *topics = ((const Checkpoint *)rehousing->checkpoints->pdata[0])->topics;
    for (guint i = 0; i < topics->len; i++)
        census.grew |= ((const TopicMark *)topics->pdata[i])->earlier_partitions > 0;
    if (!visit_records(rehousing, count_record, &census, error))
        return false;
    if (rehousing->partitioner == PARTITIONER_UNSAID)
        rehousing->partitioner = infer_partitioner(&census);
    return check_partitioner(&census, rehousing->partitioner, error) &&
           (rehousing->partitioner == PARTITIONER_LAST || check_unpublished(rehousing, error));
}

/* The records of one key, in all journals. */
typedef struct {
    const Rehousing *rehousing;
    KafkaWriter *writer;
    const char *topic;
    int64_t uncommitted_bytes;
    int64_t moved;
    int64_t doubled;

    Buffer key;
    Buffer stray; /* one that has left its lane */
    int32_t home; /* where that belongs */
    bool at_home; /* one stays where it is */
} Move;

static bool put(Move *move, int32_t lane, Slice value, Error **error)
{
    move->uncommitted_bytes += (int64_t)(move->key.size + value.size);
    return kafka_writer_append(
        move->writer, &(Record){move->topic, lane, buffer_slice(&move->key), .value = value}, NULL, error);
}

static bool commit(Move *move, Error **error)
{
    move->uncommitted_bytes = 0;
    return kafka_writer_commit(move->writer, error) &&
           (kafka_writer_reusable(move->writer) ||
            error_set(error, ERROR_UNAVAILABLE, "Kafka was lost for a moment during a commit"));
}

/* A document that is in two lanes has its newer image in the one that its postings now go to. */
static bool end_key(Move *move, Error **error)
{
    Slice key = buffer_slice(&move->key), stray = buffer_slice(&move->stray);
    bool is_image = !is_common(key) && !slice_has_prefix(key, DELETION_KEY), ended = true;
    move->doubled += is_image && stray.size > 0 && move->at_home;
    for (int32_t lane = 0; ended && stray.size > 0 && lane < (int32_t)move->rehousing->checkpoints->len;
         lane++) {
        if (is_common(key) || (lane == move->home && !move->at_home)) {
            move->moved += is_image;
            ended = put(move, lane, stray, error);
        }
    }
    move->key.size = move->stray.size = 0;
    move->at_home = false;
    return ended && (move->uncommitted_bytes < JOURNAL_CHANGES_BYTES_MAX || commit(move, error));
}

static bool move_record(void *context, const Message *record, Error **error)
{
    Move *move = context;
    const Rehousing *rehousing = move->rehousing;
    if (!slice_equal(record->key, buffer_slice(&move->key))) {
        if (!end_key(move, error))
            return false;
        buffer_append(&move->key, record->key);
    }
    if (!is_common(record->key)) {
        Resident resident;
        if (!read_resident(rehousing, record->key, record->value, &resident, error))
            return false;
        int32_t partition = resident.topic ? next_partition(&resident, rehousing->partitioner) : NOWHERE;
        int32_t home = partition == NOWHERE ? record->partition
                                            : checkpoint_lane_of(rehousing->checkpoints->pdata[0], partition);
        if (home == record->partition)
            return move->at_home = true;
        move->home = home;
        if (!put(move, record->partition, (Slice){0}, error))
            return false;
    }
    move->stray.size = 0;
    buffer_append(&move->stray, record->value);
    return true;
}

bool rehousing_move(const Rehousing *rehousing, KafkaWriter *writer, int64_t *moved, Error **error)
{
    g_autofree char *topic = topic_state(rehousing->bridge->config, rehousing->application);
    Move move = {rehousing, writer, .topic = topic};
    bool done =
        visit_records(rehousing, move_record, &move, error) && end_key(&move, error) && commit(&move, error);
    buffer_release(&move.key);
    buffer_release(&move.stray);
    *moved = move.moved;
    if (move.doubled > 0)
        log_warning("documents that were in two lanes, and so were published as new twice: %" PRId64
                    "; targets that sum need a `repair`",
                    move.doubled);
    return done;
}
