/* Whether a topic that a lane reads is the one that it has read, a new one, or a copy. */
#include "journal/stop_losses.h"
#include "lane/survey.h"

/* The store may have chunks that no checkpoint has heard of, so its first posting is a witness too. */
static Witness witness_in_store(const Backlog *backlog)
{
    if (backlog->postings == 0)
        return (Witness){0};
    return (Witness){
        .end = backlog->mark->offset + 1, .timestamp_ms = backlog->oldest_ms, .since = INT64_MAX};
}

static bool recognize_partition(Survey *survey, const Backlog *backlog, Recognition *recognition,
                                Error **error)
{
    Tenure *tenure = survey->tenure;
    Journal place = backlog_place(backlog);
    if (!survey_checks_offsets(survey))
        return recognition_glance(tenure, place, &backlog->mark->witness, recognition, error);
    if (!recognition_read(tenure, place, &backlog->mark->witness, recognition, error))
        return false;
    if (*recognition != PARTITION_SAME)
        return true;
    Witness stored = witness_in_store(backlog);
    if (!recognition_read(tenure, place, &stored, recognition, error))
        return false;
    /* Accepting publishes what is staged, and the evidence must outlast that. */
    if (*recognition != PARTITION_SAME)
        backlog->mark->witness = stored;
    return true;
}

bool survey_recognize(Survey *survey, const TopicMark *topic, const TopicInfo *info, Recognition *recognition,
                      Error **error)
{
    bool other = topic_ids_differ(topic->id, info->id) || info->partitions < topic->partitions;
    *recognition = other ? PARTITION_OTHER : PARTITION_SAME;
    if (topic->id[0] != '\0' && info->id[0] != '\0')
        return true;
    const GPtrArray *backlogs = survey->tenure->backlogs;
    for (guint i = 0; *recognition != PARTITION_OTHER && i < backlogs->len; i++) {
        const Backlog *backlog = backlogs->pdata[i];
        Recognition partition;
        if (!g_str_equal(backlog->mark->topic, topic->name))
            continue;
        if (!recognize_partition(survey, backlog, &partition, error))
            return false;
        if (partition != PARTITION_SAME)
            *recognition = partition;
    }
    return true;
}

bool survey_learn_witnesses(Survey *survey, const TopicMark *topic, Error **error)
{
    const GPtrArray *backlogs = survey->tenure->backlogs;
    for (guint i = 0; survey_checks_offsets(survey) && i < backlogs->len; i++) {
        const Backlog *backlog = backlogs->pdata[i];
        InputMark *mark = backlog->mark;
        if (g_str_equal(mark->topic, topic->name) &&
            !recognition_learn(survey->tenure, backlog_place(backlog), mark->staged, &mark->witness, error))
            return false;
    }
    return true;
}

/* It changes nothing by itself: it makes the losses that follow it need --force. */
static void name_copy(Survey *survey, const char *code, const char *wording, const TopicMark *topic)
{
    survey_gives_up(
        survey, code,
        "does that all the same; to move a bridge, see \"Moving to another cluster\" in the manual", wording,
        fact_text("topic", topic->name), fact_number(FACT_NEEDS_FORCE, 1));
}

bool survey_copied_topic(Survey *survey, const TopicMark *topic, const TopicInfo *info, Error **error)
{
    const GPtrArray *backlogs = survey->tenure->backlogs;
    bool found = false;
    for (guint i = 0; !topic->signals && !found && i < backlogs->len; i++) {
        const Backlog *backlog = backlogs->pdata[i];
        const InputMark *mark = backlog->mark;
        if (g_str_equal(mark->topic, topic->name) && mark->partition < info->partitions &&
            !recognition_find_copy(survey->tenure, backlog_place(backlog), &mark->witness, &found, error))
            return false;
    }
    if (found)
        name_copy(survey, "posting_topic_copied",
                  "accepting would publish every posting again: {topic} is a copy of the topic that the lane "
                  "has read",
                  topic);
    return true;
}

bool survey_copied_bridge(Survey *survey, Error **error)
{
    const GPtrArray *topics = survey->tenure->checkpoint->topics;
    if (survey->copy_examined)
        return true;
    survey->copy_examined = true;
    for (guint i = 0; i < topics->len; i++) {
        const TopicMark *topic = topics->pdata[i];
        TopicInfo info;
        Recognition recognition;
        if (!kafka_describe_topic(survey->kafka, topic->name, &info, error))
            return false;
        if (topic->signals || info.partitions == 0)
            continue;
        if (!survey_recognize(survey, topic, &info, &recognition, error))
            return false;
        if (recognition == PARTITION_SAME)
            continue;
        name_copy(survey, "topics_copied",
                  "accepting would publish every posting again that {topic} has: neither it nor the bridge's "
                  "own topics "
                  "are those of before, as after a copy to another cluster",
                  topic);
        break;
    }
    return true;
}
