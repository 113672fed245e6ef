/* Finding each image's lane when the lanes grow, and moving it there. */
#include <inttypes.h>

#include "base/limits.h"
#include "base/log.h"
#include "base/progress.h"
#include "journal/held.h"
#include "journal/kinds.h"
#include "kafka/partitions.h"
#include "kafka/scan.h"
#include "lane/claims.h"
#include "lane/growth_job.h"
#include "posting/change.h"
#include "store/sorter.h"

bool growth_scan(const GrowthJob *job, const char *topic, int32_t partition, int64_t from,
                 MessageVisitor visit, void *context, Error **error)
{
    OffsetRange range;
    if (!kafka_offsets(job->bridge->kafka, topic, partition, &range, error))
        return false;
    range.start = MAX(range.start, from);
    g_auto(Progress) progress = progress_begin("records read", range.end - range.start);
    Scan scan = scan_of(job->bridge->reader, topic, partition, range);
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
    return slice_has_prefix(key, LAYOUT_KEY) || slice_has_prefix(key, CONFIRMATION_KEY) ||
           slice_equal(key, slice_of_text(FOREIGN_KEYS_KEY));
}

/* They stay in their lanes, but `lanes set` must see them. */
static bool is_own(Slice key)
{
    return slice_has_prefix(key, CLAIM_KEY) || slice_equal(key, slice_of_text(CLAIMING_KEY)) ||
           slice_has_prefix(key, HELD_KEY);
}

typedef struct {
    Sorter *sorter; /* the key is the record's, with its length, and then the lane */
    Buffer place;
} Gathering;

static bool gather(void *context, const Message *record, Error **error)
{
    Gathering *gathering = context;
    if (!journal_check_record(record->key, record->value, error))
        return false;
    gathering->place.size = 0;
    binary_put_bytes(&gathering->place, record->key);
    binary_put_long(&gathering->place, record->partition);
    return !(is_resident(record->key) || is_common(record->key) || is_own(record->key)) ||
           sorter_add(gathering->sorter, buffer_slice(&gathering->place), record->value, error);
}

bool growth_visit_records(const GrowthJob *job, MessageVisitor visit, void *context, Error **error)
{
    g_autoptr(Sorter) sorter = sorter_new(job->bridge->config->memory_bytes / 2);
    Gathering gathering = {.sorter = sorter};
    bool going = true;
    for (int32_t lane = 0; going && lane < job->journals; lane++)
        going = growth_scan(job, job->state_topic, lane, 0, gather, &gathering, error);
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

static const TopicMark *topic_of(const GrowthJob *job, Slice name)
{
    const Application *application = job->application;
    const char *topic = application->topic;
    const uint8_t *slash = memchr(name.data, '/', name.size);
    Slice rest = slash ? slice_of(slash + 1, name.size - (size_t)(slash + 1 - name.data)) : name;
    for (guint slot = 0; topic == NULL && slot < application->datasources->len; slot++) {
        const Datasource *table = datasource_at(application, slot);
        size_t size = strlen(table->name);
        if (slice_has_prefix(rest, table->name) && rest.size > size && rest.data[size] == '/')
            topic = table->topic;
    }
    return topic ? checkpoint_topic(growth_first_planned(job), topic) : NULL;
}

bool resident_read(const GrowthJob *job, const Message *record, Resident *resident, Error **error)
{
    Slice key = record->key, value = record->value;
    Image image = {0};
    Deletion deletion = {0};
    bool deleted = slice_has_prefix(key, DELETION_KEY);
    if (!(deleted ? record_decode(&deletion_type, value, &deletion, error)
                  : record_decode(&image_type, value, &image, error)))
        return false;
    size_t skipped = deleted ? strlen(DELETION_KEY) : 0;
    Slice name = slice_of(key.data + skipped, key.size - skipped);
    *resident = (Resident){name, deleted ? deletion.route : image.route, topic_of(job, name)};
    return true;
}

int32_t partitioner_apply(Partitioner partitioner, Slice key, int32_t partitions)
{
    return partitioner == PARTITIONER_CRC32 ? kafka_partition_by_crc32(key, partitions)
                                            : kafka_partition_of(key, partitions);
}

int32_t resident_next_partition(const Resident *resident, Partitioner partitioner)
{
    int32_t partitions = resident->topic->partitions;
    if (partitions == 1)
        return 0;
    if (partitioner == PARTITIONER_LAST)
        return resident->route.partition >= 0 ? (int32_t)resident->route.partition : NOWHERE;
    if (resident->route.key_hash == KEY_IS_DOCUMENT)
        return partitioner_apply(partitioner, state_document(resident->name), partitions);
    return partitioner == PARTITIONER_MURMUR2 && resident->route.key_hash >= 0
               ? (int32_t)(resident->route.key_hash % partitions)
               : NOWHERE;
}

/* The records of one key, in all journals. */
typedef struct {
    const GrowthJob *job;
    int64_t uncommitted_bytes;
    int64_t moved;
    int64_t doubled;
    bool claiming; /* the lanes are to claim their documents from the start */

    Buffer key;
    Buffer stray; /* one that has left its lane */
    int32_t home; /* where that belongs */
    bool at_home; /* one stays where it is */
} Move;

static bool put(Move *move, int32_t lane, Slice value, Error **error)
{
    move->uncommitted_bytes += (int64_t)(move->key.size + value.size);
    return kafka_writer_append(
        move->job->writer, &(Record){move->job->state_topic, lane, buffer_slice(&move->key), .value = value},
        NULL, error);
}

static bool commit(Move *move, Error **error)
{
    move->uncommitted_bytes = 0;
    return kafka_writer_commit(move->job->writer, error) &&
           (kafka_writer_reusable(move->job->writer) ||
            error_raise(error, ERROR_UNAVAILABLE, "commit_interrupted",
                        "Kafka was lost for a moment during a commit"));
}

/* A document that is in two lanes has its newer image in the one that its postings now go to. */
static bool end_key(Move *move, Error **error)
{
    Slice key = buffer_slice(&move->key), stray = buffer_slice(&move->stray);
    bool is_image = !is_common(key) && !slice_has_prefix(key, DELETION_KEY), ended = true;
    move->doubled += is_image && stray.size > 0 && move->at_home;
    for (int32_t lane = 0; ended && stray.size > 0 && lane < (int32_t)move->job->planned->len; lane++) {
        if (is_common(key) || (lane == move->home && !move->at_home)) {
            move->moved += is_image;
            ended = put(move, lane, stray, error);
        }
    }
    move->key.size = move->stray.size = 0;
    move->at_home = false;
    return ended && (move->uncommitted_bytes < JOURNAL_CHANGES_BYTES_MAX || commit(move, error));
}

/* Whether the image is to be in another lane than its home, which that lane must then look out for. */
static bool is_away(const GrowthJob *job, const Resident *resident, int32_t lane)
{
    if (resident->topic == NULL)
        return false;
    const Checkpoint *first = growth_first_planned(job);
    Slice document = state_document(resident->name);
    if (document.data != NULL)
        return !claims_is_home(job->home_rule, first, resident->topic, document, lane);
    /* A row's image has only the murmur2 of its Kafka key. */
    if (job->home_rule == HOME_BY_CRC32)
        return true;
    int32_t partition = resident_next_partition(resident, PARTITIONER_MURMUR2);
    return partition != NOWHERE && checkpoint_lane_of(first, partition) != lane;
}

/* Keys may have changed lanes, so claims start afresh. The changes that are held now are free of them: an
 * operator's retry says in which order they go. */
static bool restart_claims(Move *move, Error **error)
{
    const GrowthJob *job = move->job;
    if (job->bridge->config->record_format < RECORD_FORMAT_2)
        return true;
    buffer_append_text(&move->key, CLAIMING_KEY);
    g_auto(Buffer) value = {0};
    for (guint lane = 0; lane < job->planned->len; lane++) {
        Checkpoint *checkpoint = job->planned->pdata[lane];
        checkpoint->has_records |= move->claiming;
        value.size = 0;
        binary_put_long(&value, application_derives(job->application) ? 0 : checkpoint->last_hold);
        if (!put(move, (int32_t)lane, move->claiming ? buffer_slice(&value) : (Slice){0}, error))
            return false;
    }
    return home_rule_replace(job->bridge, job->application, job->home_rule, error);
}

static bool move_record(void *context, const Message *record, Error **error)
{
    Move *move = context;
    const GrowthJob *job = move->job;
    if (!slice_equal(record->key, buffer_slice(&move->key))) {
        if (!end_key(move, error))
            return false;
        buffer_append(&move->key, record->key);
    }
    if (slice_has_prefix(record->key, CLAIM_KEY))
        return put(move, record->partition, (Slice){0}, error);
    if (is_own(record->key)) {
        move->claiming |= !application_derives(job->application);
        return true;
    }
    if (!is_common(record->key)) {
        Resident resident;
        if (!resident_read(job, record, &resident, error))
            return false;
        int32_t partition = resident.topic ? resident_next_partition(&resident, job->partitioner) : NOWHERE;
        int32_t home = partition == NOWHERE ? record->partition
                                            : checkpoint_lane_of(growth_first_planned(job), partition);
        move->claiming |= is_away(job, &resident, home);
        if (home == record->partition) {
            move->at_home = true;
            return true;
        }
        move->home = home;
        if (!put(move, record->partition, (Slice){0}, error))
            return false;
    }
    move->stray.size = 0;
    buffer_append(&move->stray, record->value);
    return true;
}

bool growth_move_images(const GrowthJob *job, int64_t *moved, Error **error)
{
    Move move = {.job = job};
    bool done = growth_visit_records(job, move_record, &move, error) && end_key(&move, error) &&
                restart_claims(&move, error) && commit(&move, error);
    buffer_release(&move.key);
    buffer_release(&move.stray);
    *moved = move.moved;
    if (move.doubled > 0)
        log_warning("documents that were in two lanes, and so were published as new twice: %" PRId64
                    "; targets that sum need a `repair`",
                    move.doubled);
    return done;
}
