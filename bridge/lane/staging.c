/* From the posting topic to the extraction queue. Each posting is checked and converted here, once. */
#include "base/limits.h"
#include "base/log.h"
#include "codec/fingerprint.h"
#include "lane/tenure.h"

/* A trickle of postings gathers this long, so that it does not make a chunk of each. */
#define GATHER_US (200 * MILLISECOND_US)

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
        if (!kafka_reader_add(tenure->postings, mark->topic, mark->partition, backlog->position, backlog,
                              error))
            return false;
    }
    return true;
}

static int64_t count_unknown_fields(const Tenure *tenure)
{
    const char *first = NULL;
    int64_t count = posting_reader_take_unknown(tenure->posting_reader, &first);
    if (count > 0 && !*tenure->unknown_logged) {
        log_warning("%s ignores the unknown field %s; each run's event counts such fields", tenure->label,
                    first);
        *tenure->unknown_logged = true;
    }
    return count;
}

static void gather_posting(const Tenure *tenure, Buffer *chunk, const Fetched *fetched)
{
    Posting posting;
    Error *reason = NULL;
    bool fits = posting_read(tenure->posting_reader, &fetched->message, &posting, &reason);
    int64_t unknown_fields = count_unknown_fields(tenure);
    if (fits) {
        staged_put(chunk, &fetched->message, &posting, unknown_fields);
        return;
    }
    g_autoptr(GArray) headers = g_array_new(false, false, sizeof(MessageHeader));
    kafka_fetched_headers(fetched, headers);
    staged_put_rejected(chunk, &fetched->message, headers, reason->message);
    error_free(reason);
}

static void gather(Tenure *tenure, const Fetched *fetched)
{
    Backlog *backlog = fetched->tag;
    int64_t offset = fetched->message.offset;
    backlog->at_end = fetched->at_end;
    if (offset < backlog->position + (fetched->at_end ? 1 : 0))
        return;
    if (tenure->gathered_at_us == 0)
        tenure->gathered_at_us = tenure->now_us;
    backlog->position = fetched->at_end ? offset : offset + 1;
    if (fetched->at_end)
        return;
    size_t size = backlog->gathered.size;
    gather_posting(tenure, &backlog->gathered, fetched);
    backlog->gathered_postings++;
    tenure->fetched_bytes += (int64_t)(fetched->message.key.size + fetched->message.value.size);
    tenure->gathered_bytes += (int64_t)(backlog->gathered.size - size);
}

/* librdkafka follows a topic that was made again without a word, so each chunk is vouched for after its
 * fetch. */
static bool check_topic_ids(const Tenure *tenure, Error **error)
{
    for (guint i = 0; i < tenure->checkpoint->topics->len; i++) {
        const TopicMark *topic = tenure->checkpoint->topics->pdata[i];
        TopicInfo info;
        if (!kafka_describe_topic(tenure->lane.kafka, topic->name, &info, error))
            return false;
        if (info.partitions == 0 || topic_ids_differ(info.id, topic->id))
            return error_set(error, ERROR_FAILED, "%s was deleted while it was being read", topic->name);
    }
    return true;
}

static bool store_layout(Tenure *tenure, Error **error)
{
    g_auto(Buffer) layout = {0};
    layout_put(&layout, tenure->lane.application);
    tenure->layout = fingerprint_of_bytes(buffer_slice(&layout));
    return store_put_layout(tenure->lane.store, tenure->layout, buffer_slice(&layout), error);
}

bool staging_store(Tenure *tenure, Error **error)
{
    if (tenure->gathered_at_us == 0)
        return true;
    if (!check_topic_ids(tenure, error) || (tenure->layout == 0 && !store_layout(tenure, error)))
        return false;
    size_t kept_bytes = (size_t)tenure->lane.memory_bytes / 8 / tenure->backlogs->len;
    for (guint i = 0; i < tenure->backlogs->len; i++) {
        Backlog *backlog = tenure->backlogs->pdata[i];
        if (!backlog_store(backlog, tenure->layout, error))
            return false;
        if (backlog->gathered.capacity > kept_bytes)
            buffer_release(&backlog->gathered);
    }
    tenure->converted_bytes += tenure->gathered_bytes;
    tenure->gathered_bytes = tenure->gathered_at_us = 0;
    tenure->changed = true;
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

/* The disk's reserve is there so that a run can still pass its postings through, a batch at a time. */
static bool may_fetch(Tenure *tenure)
{
    if (tenure->gathered_at_us == 0)
        watch_disk(tenure);
    return !tenure->paused || share_lacks_postings(tenure);
}

static bool gather_all(Tenure *tenure, const Fetched *fetched, size_t count, Error **error)
{
    for (size_t i = 0; i < count; i++) {
        gather(tenure, &fetched[i]);
        if (tenure->gathered_bytes >= CHUNK_BYTES_MAX && !staging_store(tenure, error))
            return false;
    }
    return true;
}

Step staging_step(Tenure *tenure, Error **error)
{
    if (tenure->stop != NULL)
        return STEP_IDLE;
    const Fetched *fetched = NULL;
    size_t count = 0;
    if (may_fetch(tenure) && !kafka_reader_fetch(tenure->postings, 0, &fetched, &count, error))
        return STEP_FAILED;
    if (!gather_all(tenure, fetched, count, error))
        return STEP_FAILED;
    bool awaited = count == 0 && share_lacks_postings(tenure);
    if (tenure->gathered_at_us != 0 && (awaited || tenure_elapsed(tenure, tenure->gathered_at_us, GATHER_US)))
        return step_of(staging_store(tenure, error));
    return count > 0 ? STEP_WORKED : STEP_IDLE;
}
