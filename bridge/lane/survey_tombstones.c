/* A compacted topic keeps a tombstone only for its delete.retention.ms. A lane can have missed one only if it
 * has not caught up for that long, and offsets are missing from what it has yet to read. */
#include "base/limits.h"
#include "kafka/scan.h"
#include "lane/survey.h"

/* How often a lane notes that it has caught up, within the time for which tombstones are kept. */
#define NOTES_PER_RETENTION 24

/* A busy partition is never read to its present end, so the lane aims at an end that it has sighted. */
static bool note_catching_up(Survey *survey, Backlog *backlog, int64_t kept_us, Error **error)
{
    Tenure *tenure = survey->tenure;
    InputMark *mark = backlog->mark;
    if (backlog->sighted_at_us == 0) {
        if (!tenure_elapsed(tenure, mark->caught_up_at_us, kept_us / NOTES_PER_RETENTION))
            return true;
        OffsetRange log;
        if (!kafka_offsets(survey->kafka, mark->topic, mark->partition, &log, error))
            return false;
        backlog->sighted_end = log.end;
        backlog->sighted_at_us = tenure->now_us;
    }
    if (mark->staged >= backlog->sighted_end) {
        mark->caught_up_at_us = backlog->sighted_at_us;
        backlog->sighted_at_us = 0;
        tenure->changed = true;
    }
    return true;
}

/* A transaction's marker is a gap too: no consumer can tell the two apart. */
static bool find_gap(Survey *survey, Backlog *backlog, bool *found, Error **error)
{
    const InputMark *mark = backlog->mark;
    g_autoptr(KafkaReader) reader =
        kafka_reader_new(survey->kafka, &(ReaderOptions){.queue_bytes = MIB}, error);
    OffsetRange unread;
    if (reader == NULL || !kafka_reader_stable_offsets(reader, mark->topic, mark->partition, &unread, error))
        return false;
    unread.start = MAX(unread.start, MAX(mark->staged, backlog->gapless_to));
    backlog->gapless_to = unread.start;
    Scan scan = scan_of(reader, mark->topic, mark->partition, unread);
    const Fetched *fetched;
    while (scan_next(&scan, &fetched, error)) {
        /* Compaction never takes a partition's last message, so what follows that can only be markers. */
        if (fetched == NULL)
            return true;
        *found = fetched->message.offset > backlog->gapless_to;
        if (*found)
            return true;
        backlog->gapless_to++;
    }
    return false;
}

static bool check_absence(Survey *survey, Backlog *backlog, int64_t kept_us, Error **error)
{
    Tenure *tenure = survey->tenure;
    InputMark *mark = backlog->mark;
    /* A node with a new store must read again what was staged and not published. */
    int64_t oldest_us = tenure->checkpoint->status.oldest_us;
    if (mark->witness.end > mark->staged && oldest_us > 0)
        mark->caught_up_at_us = MIN(mark->caught_up_at_us, oldest_us);
    if (tenure->now_us - mark->caught_up_at_us <= kept_us)
        return true;
    bool gap = false;
    if (!find_gap(survey, backlog, &gap, error))
        return false;
    if (gap &&
        survey_gives_up(survey, "tombstones_expired",
                        "goes on; a document whose deletion was missed stays until it is deleted again",
                        "{topic} partition {partition} was unread for longer than its delete.retention.ms, "
                        "and has gaps from offset {offset} on, so compaction may have dropped deletions",
                        fact_text("topic", mark->topic), fact_number("partition", mark->partition),
                        fact_number("offset", mark->staged)))
        mark->caught_up_at_us = tenure->now_us;
    return true;
}

/* Negative if the topic keeps them for ever, or does not say. */
static int64_t tombstones_kept_us(GHashTable *settings)
{
    const char *policy = g_hash_table_lookup(settings, "cleanup.policy");
    int64_t kept_ms = kafka_setting_number(settings, "delete.retention.ms", -1);
    if (policy == NULL || strstr(policy, "compact") == NULL || kept_ms < 0 || kept_ms > INT64_MAX / SECOND_US)
        return -1;
    return kept_ms * MILLISECOND_US;
}

bool survey_tombstones(Survey *survey, const char *topic, GHashTable *settings, Error **error)
{
    Tenure *tenure = survey->tenure;
    int64_t kept_us = application_derives(tenure->lane.application) ? tombstones_kept_us(settings) : -1;
    for (guint i = 0; i < tenure->backlogs->len; i++) {
        Backlog *backlog = tenure->backlogs->pdata[i];
        InputMark *mark = backlog->mark;
        if (backlog->has_signals || !g_str_equal(mark->topic, topic))
            continue;
        if (kept_us < 0) {
            mark->caught_up_at_us = 0;
        } else if (mark->caught_up_at_us == 0) {
            /* A topic that the lane meets for the first time is taken as it is found. */
            mark->caught_up_at_us = tenure->now_us;
            tenure->changed = true;
        } else if (!note_catching_up(survey, backlog, kept_us, error) ||
                   (survey_checks_offsets(survey) && !check_absence(survey, backlog, kept_us, error))) {
            return false;
        }
    }
    return true;
}
