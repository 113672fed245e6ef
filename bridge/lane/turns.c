#include "lane/turns.h"

#include "kafka/partitions.h"

/* A few keys fit a partitioner by chance, so the rule of some producer's own could be taken for it. */
#define KEYS_FOR_PROOF 12
/* A lane whose postings are this old loses no time by waiting until each partition has shown its end. */
#define BEHIND_US SECOND_US

static int32_t (*const partitioners[])(Slice key, int32_t partitions) = {kafka_partition_of,
                                                                         kafka_partition_by_crc32};
#define ALL_MISFIT ((1U << G_N_ELEMENTS(partitioners)) - 1)

static const TopicMark *topic_of(const Tenure *tenure, const Backlog *backlog)
{
    return checkpoint_topic(tenure->checkpoint, backlog->mark->topic);
}

/* A lane's first partition of each topic has the lane's own number. */
bool turns_merge(const Tenure *tenure)
{
    for (guint i = 0; i < tenure->backlogs->len; i++) {
        const Backlog *backlog = tenure->backlogs->pdata[i];
        if (!backlog->has_signals && backlog->mark->partition != tenure->lane.number)
            return true;
    }
    return application_merges(tenure->lane.application);
}

static void scout_posting(Backlog *backlog, const TopicMark *topic, const Staged *posting)
{
    int32_t partition = backlog->mark->partition;
    backlog->keys_seen |= UINT64_C(1) << kafka_partition_of(posting->key, 64);
    for (size_t i = 0; i < G_N_ELEMENTS(partitioners); i++) {
        if (partitioners[i](posting->key, topic->partitions) == partition)
            continue;
        if (partitioners[i](posting->key, topic->earlier_partitions) == partition ||
            partitioners[i](posting->key, topic->grouped_partitions) == partition)
            backlog->displaced_to[i] = posting->offset + 1;
        else
            backlog->misfits |= 1U << i;
    }
}

static bool scout_backlog(Backlog *backlog, const TopicMark *topic, Error **error)
{
    backlog->scouted_to = MAX(backlog->scouted_to, backlog->mark->offset);
    while (backlog->scouted_to < backlog->mark->staged && backlog->misfits != ALL_MISFIT) {
        Chunk chunk;
        if (!backlog_rest(backlog, error) || !queue_read(backlog->queue, backlog->scouted_to, &chunk, error))
            return false;
        for (Cursor rest = cursor_of(chunk.bytes); cursor_left(&rest) > 0;) {
            Staged posting = staged_get(&rest);
            if (posting.key.size > 0 && !rest.broken)
                scout_posting(backlog, topic, &posting);
        }
        backlog->scouted_to = chunk.end;
        queue_release(backlog->queue);
    }
    return true;
}

/* A posting is early if each partitioner that fits the topic says so. */
static int64_t find_early_end(const Tenure *tenure, const Backlog *backlog)
{
    unsigned misfits = 0;
    uint64_t keys_seen = 0;
    for (guint i = 0; i < tenure->backlogs->len; i++) {
        const Backlog *sibling = tenure->backlogs->pdata[i];
        if (g_str_equal(sibling->mark->topic, backlog->mark->topic)) {
            misfits |= sibling->misfits;
            keys_seen |= sibling->keys_seen;
        }
    }
    if (misfits == ALL_MISFIT || __builtin_popcountll(keys_seen) < KEYS_FOR_PROOF)
        return 0;
    int64_t end = INT64_MAX;
    for (size_t i = 0; i < G_N_ELEMENTS(partitioners); i++) {
        if ((misfits & 1U << i) == 0)
            end = MIN(end, backlog->displaced_to[i]);
    }
    return end;
}

bool turns_scout(Tenure *tenure, Error **error)
{
    for (guint i = 0; i < tenure->backlogs->len; i++) {
        Backlog *backlog = tenure->backlogs->pdata[i];
        const TopicMark *topic = topic_of(tenure, backlog);
        bool grew = topic->earlier_partitions > 0 && topic->grouped_partitions != topic->partitions;
        if (grew && !backlog->has_signals && !scout_backlog(backlog, topic, error))
            return false;
    }
    for (guint i = 0; i < tenure->backlogs->len; i++) {
        Backlog *backlog = tenure->backlogs->pdata[i];
        if (backlog->scouted_to > 0)
            backlog->early_to = find_early_end(tenure, backlog);
    }
    return true;
}

/* Where a key lies is surer than a clock, so that decides first. */
bool turns_precedes(const Application *application, const Backlog *backlog, const Backlog *other)
{
    const Staged *head = &backlog->head, *other_head = &other->head;
    bool early = head->offset < backlog->early_to;
    if (early != (other_head->offset < other->early_to))
        return early;
    if (application->transaction_topic != NULL ||
        (application_merges(application) && head->posted_at_us != other_head->posted_at_us))
        return head->posted_at_us < other_head->posted_at_us;
    return head->timestamp_ms < other_head->timestamp_ms;
}

/* A partition's end shows only with the fetch after its last message, and a lane that keeps up must not spend
 * that time on each posting. */
bool turns_await_head(const Tenure *tenure)
{
    if (tenure->lane.application->update_mode != UPDATE_DIRECT || tenure->stop != NULL || tenure->paused)
        return false;
    bool behind = false, unsure = false;
    for (guint i = 0; i < tenure->backlogs->len; i++) {
        const Backlog *backlog = tenure->backlogs->pdata[i];
        if (backlog->has_signals)
            continue;
        if (backlog->postings > 0)
            behind |= tenure->now_us - backlog_oldest_us(backlog) > BEHIND_US;
        else if (backlog->gathered_postings > 0 || !backlog->caught_up)
            return turns_merge(tenure);
        else
            unsure |= !backlog->at_end;
    }
    return behind && unsure && turns_merge(tenure);
}
