/* From the posting topic to the extraction queue. Each posting is checked and converted here, once. */
#include "base/limits.h"
#include "base/log.h"
#include "codec/fingerprint.h"
#include "journal/layout.h"
#include "lane/tenure.h"
#include "lane/turns.h"

/* A trickle of postings gathers this long, so that it does not make a chunk of each. */
#define GATHER_US (200 * MILLISECOND_US)
/* Between two attempts on a schema registry that is away. Commands and the status have their turn then. */
#define OUTAGE_RETRY_US (1 * SECOND_US)
/* Without topic ids, a steady stream has its witness read this often, and only glanced at in between. */
#define WITNESS_READ_US (1 * SECOND_US)

bool staging_start(Tenure *tenure, Error **error)
{
    const LaneOptions *lane = &tenure->lane;
    tenure->postings =
        kafka_reader_new(lane->kafka, &(ReaderOptions){lane->memory_bytes / 2, lane->waker}, error);
    if (tenure->postings == NULL)
        return false;
    for (guint i = 0; i < tenure->backlogs->len; i++) {
        Backlog *backlog = tenure->backlogs->pdata[i];
        const InputMark *mark = backlog->mark;
        backlog->last_fetched = mark->witness;
        backlog->needs_keys = checkpoint_topic(tenure->checkpoint, mark->topic)->partitions > 1;
        if (!kafka_reader_add(tenure->postings, mark->topic, mark->partition, backlog->position, backlog,
                              error))
            return false;
    }
    return true;
}

/* Fails only if the message cannot be judged yet. `headers` is scratch space. */
static bool gather_message(const Tenure *tenure, Backlog *backlog, const Fetched *fetched, GArray *headers,
                           Error **outage)
{
    Message message = fetched->message;
    const Application *application = tenure->lane.application;
    if (application->encoding == ENCODING_AVRO_CONFLUENT || application->input == INPUT_DEBEZIUM) {
        kafka_fetched_headers(fetched, headers);
        message.headers = (const MessageHeader *)headers->data;
        message.header_count = headers->len;
    }
    g_autoptr(Error) reason = NULL;
    if (backlog->has_signals ? intake_signal(tenure->intake, &message, &backlog->gathered, &reason)
                             : intake_posting(tenure->intake, &message, backlog->needs_keys, tenure->now_us,
                                              &backlog->gathered, &reason))
        return true;
    if (reason->kind == ERROR_UNAVAILABLE)
        return error_pass(outage, &reason);
    kafka_fetched_headers(fetched, headers);
    staged_put_rejection(&backlog->gathered, tenure->lane.config->record_format, &message, headers, reason);
    return true;
}

static bool gather(Tenure *tenure, const Fetched *fetched, GArray *headers, Error **outage)
{
    Backlog *backlog = fetched->tag;
    int64_t offset = fetched->message.offset;
    backlog->at_end = fetched->at_end;
    backlog->caught_up |= fetched->at_end;
    if (offset < backlog->position + (fetched->at_end ? 1 : 0))
        return true;
    size_t size = backlog->gathered.size;
    if (!fetched->at_end && !gather_message(tenure, backlog, fetched, headers, outage))
        return false;
    if (tenure->gathered_at_us == 0)
        tenure->gathered_at_us = tenure->now_us;
    backlog->position = fetched->at_end ? offset : offset + 1;
    if (fetched->at_end)
        return true;
    witness_pass(&backlog->last_fetched, &fetched->message);
    backlog->unwitnessed = &fetched->message;
    /* Even the first chunk needs a witness to vouch for it. */
    if (backlog->mark->witness.end == 0)
        witness_take(&backlog->mark->witness, &fetched->message);
    backlog->gathered_postings++;
    tenure->fetched_bytes += (int64_t)(fetched->message.key.size + fetched->message.value.size);
    tenure->gathered_bytes += (int64_t)(backlog->gathered.size - size);
    return true;
}

/* Once for each fetch, since a fingerprint of every message would slow staging down. */
static void take_witnesses(Tenure *tenure)
{
    for (guint i = 0; i < tenure->backlogs->len; i++) {
        Backlog *backlog = tenure->backlogs->pdata[i];
        if (backlog->unwitnessed != NULL)
            witness_take(&backlog->last_fetched, g_steal_pointer(&backlog->unwitnessed));
    }
}

static bool check_witnesses(Tenure *tenure, const char *topic, bool *same, Error **error)
{
    for (guint i = 0; *same && i < tenure->backlogs->len; i++) {
        Backlog *backlog = tenure->backlogs->pdata[i];
        const InputMark *mark = backlog->mark;
        if (!g_str_equal(mark->topic, topic) || backlog->position == mark->staged)
            continue;
        Recognition recognition;
        bool asked;
        if (tenure_elapsed(tenure, backlog->witness_read_at_us, WITNESS_READ_US)) {
            backlog->witness_read_at_us = tenure->now_us;
            asked = recognition_read(tenure, backlog_place(backlog), &mark->witness, &recognition, error);
        } else {
            asked = recognition_glance(tenure, backlog_place(backlog), &mark->witness, &recognition, error);
        }
        if (!asked)
            return false;
        *same = recognition == PARTITION_SAME;
    }
    return true;
}

/* librdkafka follows a topic that was made again without a word, so each chunk is vouched for after its
 * fetch. */
static bool check_topic_ids(Tenure *tenure, Error **error)
{
    for (guint i = 0; i < tenure->checkpoint->topics->len; i++) {
        const TopicMark *topic = tenure->checkpoint->topics->pdata[i];
        TopicInfo info;
        if (!kafka_describe_topic(tenure->lane.kafka, topic->name, &info, error))
            return false;
        bool same = info.partitions > 0 && !topic_ids_differ(info.id, topic->id);
        if (info.id[0] == '\0' && !check_witnesses(tenure, topic->name, &same, error))
            return false;
        if (!same)
            return error_raise(error, ERROR_FAILED, "topic_deleted",
                               "{topic} was deleted while it was being read",
                               fact_text("topic", topic->name));
    }
    return true;
}

bool staging_keep_layout(Tenure *tenure, Error **error)
{
    if (tenure->layout != 0)
        return true;
    g_auto(Buffer) layout = {0};
    layout_put(&layout, tenure->lane.application);
    tenure->layout = fingerprint_of_bytes(buffer_slice(&layout));
    return store_put_layout(tenure->lane.store, tenure->layout, buffer_slice(&layout), error);
}

bool staging_store(Tenure *tenure, Error **error)
{
    if (tenure->gathered_at_us == 0)
        return true;
    take_witnesses(tenure);
    tenure->synced = false;
    if (!catalog_watch_check(tenure->lane.watch, error) || !check_topic_ids(tenure, error) ||
        !staging_keep_layout(tenure, error))
        return false;
    size_t kept_bytes = (size_t)tenure->lane.memory_bytes / 8 / tenure->backlogs->len;
    /* So much since the last commit means a flood, and a file that is worth writing for the next. */
    bool unlogged = tenure->converted_bytes - tenure->secured_bytes >= tenure->lane.config->memory_bytes / 64;
    for (guint i = 0; i < tenure->backlogs->len; i++) {
        Backlog *backlog = tenure->backlogs->pdata[i];
        if (!backlog_store(backlog, tenure->layout, unlogged, error))
            return false;
        if (backlog->gathered.capacity > kept_bytes)
            buffer_release(&backlog->gathered);
    }
    tenure->converted_bytes += tenure->gathered_bytes;
    tenure->gathered_bytes = tenure->gathered_at_us = 0;
    tenure->changed = true;
    return true;
}

bool staging_secure(Tenure *tenure, Error **error)
{
    tenure->secured_bytes = tenure->converted_bytes;
    for (guint i = 0; i < tenure->backlogs->len; i++) {
        if (!queue_secure(((Backlog *)tenure->backlogs->pdata[i])->queue, error))
            return false;
    }
    return true;
}

static void watch_disk(Tenure *tenure)
{
    bool paused = !store_has_room(tenure->lane.store);
    if (paused == tenure->paused)
        return;
    if (paused)
        log_warning("%s pauses staging: the store's disk is nearly full; runs go on", tenure->label);
    else
        log_info("%s resumes staging: the store's disk has room", tenure->label);
    tenure->paused = paused;
    tenure->changed = true;
}

/* Whether the lane would publish now, had it more staged. */
static bool is_awaited(const Tenure *tenure)
{
    if (tenure->records == NULL)
        return false;
    if (tenure->lane.application->update_mode == UPDATE_DIRECT)
        return !holds_halt(tenure) && !batch_available(tenure);
    return share_lacks_postings(tenure);
}

/* A merge has a chunk of every input in memory at once. */
static int64_t chunk_bytes_max(const Tenure *tenure)
{
    bool merged = turns_merge(tenure) && tenure->backlogs->len > 0;
    return merged ? MIN(CHUNK_BYTES_MAX, tenure->lane.memory_bytes / 4 / tenure->backlogs->len)
                  : CHUNK_BYTES_MAX;
}

/* The disk's reserve is there so that a run can still pass its postings through, a batch at a time. */
static bool may_fetch(Tenure *tenure)
{
    if (tenure->gathered_at_us == 0)
        watch_disk(tenure);
    return !tenure->paused || is_awaited(tenure);
}

/* `failure` is NULL if there is no outage. */
static void note_outage(Tenure *tenure, const Error *failure)
{
    g_autofree char *outage = failure ? g_strjoin("; ", failure->message, failure->hint, NULL) : NULL;
    tenure->outage_tried_at_us = 0;
    if (g_strcmp0(outage, tenure->outage) == 0)
        return;
    if (outage != NULL)
        log_warning("%s waits, and rejects nothing: %s", tenure->label, outage);
    else
        log_info("%s goes on: the schema registry has answered", tenure->label);
    /* A run that waited will say so again, if it has another reason. */
    g_clear_pointer(&tenure->waiting, g_free);
    tenure->waiting_since_us = 0;
    g_free(tenure->outage);
    tenure->outage = g_steal_pointer(&outage);
    tenure->changed = true;
}

/* The pause starts with the step after an attempt, since that may have taken long. */
static bool is_resting(Tenure *tenure)
{
    if (tenure->outage == NULL)
        return false;
    if (tenure->outage_tried_at_us == 0)
        tenure->outage_tried_at_us = tenure->now_us;
    return !tenure_elapsed(tenure, tenure->outage_tried_at_us, OUTAGE_RETRY_US);
}

static bool gather_in_hand(Tenure *tenure, Error **error)
{
    int64_t bytes_max = chunk_bytes_max(tenure);
    g_autoptr(GArray) headers = g_array_new(false, false, sizeof(MessageHeader));
    g_autoptr(Error) outage = NULL;
    registry_next_round(tenure->lane.application->registry);
    for (; tenure->in_hand_count > 0 && gather(tenure, tenure->in_hand, headers, &outage);
         tenure->in_hand++, tenure->in_hand_count--) {
        if (tenure->gathered_bytes >= bytes_max && !staging_store(tenure, error))
            return false;
    }
    take_witnesses(tenure);
    note_outage(tenure, outage);
    return true;
}

Step staging_step(Tenure *tenure, Error **error)
{
    if (tenure->stop != NULL)
        return STEP_IDLE;
    if (tenure->in_hand_count == 0 && may_fetch(tenure) &&
        !kafka_reader_fetch(tenure->postings, 0, &tenure->in_hand, &tenure->in_hand_count, error))
        return STEP_FAILED;
    size_t count = is_resting(tenure) ? 0 : tenure->in_hand_count;
    if (count > 0 && !gather_in_hand(tenure, error))
        return STEP_FAILED;
    bool awaited = count == 0 && is_awaited(tenure);
    if (tenure->gathered_at_us != 0 && (awaited || tenure_elapsed(tenure, tenure->gathered_at_us, GATHER_US)))
        return step_of(staging_store(tenure, error));
    return count > 0 ? STEP_WORKED : STEP_IDLE;
}
