/* The survey of the topics that a lane reads: their ids, partitions, offsets and retention. */
#include <inttypes.h>

#include "base/log.h"
#include "journal/topic_plan.h"
#include "lane/survey.h"

#define NEW_TOPIC_CONSEQUENCE "publishes what is staged and reads any new topic from its start"

static void forget_topic(Tenure *tenure, TopicMark *topic)
{
    GPtrArray *inputs = tenure->checkpoint->inputs;
    for (guint i = inputs->len; i-- > 0;) {
        if (g_str_equal(((InputMark *)inputs->pdata[i])->topic, topic->name)) {
            queue_drop(((Backlog *)tenure->backlogs->pdata[i])->queue, INT64_MAX - 1);
            g_ptr_array_remove_index(tenure->backlogs, i);
            g_ptr_array_remove_index(inputs, i);
        }
    }
    g_ptr_array_remove(tenure->checkpoint->topics, topic);
}

static bool add_input(Survey *survey, const char *topic, int32_t partition, bool from_zero, Error **error)
{
    Tenure *tenure = survey->tenure;
    OffsetRange log;
    if (!kafka_offsets(survey->kafka, topic, partition, &log, error))
        return false;
    InputMark *mark = g_new(InputMark, 1);
    *mark =
        (InputMark){g_strdup(topic), partition, .offset = from_zero ? 0 : log.start, .queue = store_new_id()};
    g_ptr_array_add(tenure->checkpoint->inputs, mark);
    if (!tenure_open_backlog(tenure, mark, error))
        return false;
    survey->grew = true;
    return true;
}

static bool announce_partitions(Tenure *tenure, const TopicMark *topic, int32_t partitions, Error **error)
{
    g_autofree char *fact = g_strdup_printf("%s grew from %d to %d partitions, so keys may have moved",
                                            topic->name, topic->partitions, partitions);
    log_warning("%s: %s", tenure->label, fact);
    json_t *details =
        json_pack("{ss si ss}", "topic", topic->name, "partitions", partitions, "problem", fact);
    return tenure_announce(tenure, "partitions_added", details, error);
}

static bool survey_partitions(Survey *survey, TopicMark *topic, int32_t partitions, Error **error)
{
    Tenure *tenure = survey->tenure;
    int32_t lanes = tenure->checkpoint->lanes;
    bool added = topic->partitions > 0;
    if (partitions <= topic->partitions)
        return true;
    if (added && lanes > 1 &&
        !survey_gives_up(
            survey, "partitions_added",
            "goes on, and holds the postings of documents that have changed lanes; `deltaq "
            "lanes set` moves the documents",
            "{topic} grew from {before} to {partitions} partitions, which moves keys between lanes",
            fact_text("topic", topic->name), fact_number("before", topic->partitions),
            fact_number("partitions", partitions)))
        return true;
    if (added && !announce_partitions(tenure, topic, partitions, error))
        return false;
    topic->earlier_partitions = topic->partitions;
    topic->grouped_partitions = added ? topic->grouped_partitions : partitions;
    for (; topic->partitions < partitions; topic->partitions++) {
        /* What has expired from an added partition is a loss; a new topic is taken as it is found. */
        if (checkpoint_lane_of(tenure->checkpoint, topic->partitions) == tenure->lane.number &&
            !add_input(survey, topic->name, topic->partitions, added, error))
            return false;
    }
    return true;
}

static bool survey_backlog(Survey *survey, const Backlog *backlog, bool same_topic, Error **error)
{
    InputMark *mark = backlog->mark;
    OffsetRange log;
    if (!kafka_offsets(survey->kafka, mark->topic, mark->partition, &log, error))
        return false;
    /* A node with a new store has staged less than the witness shows to be read. */
    int64_t read_to = MAX(mark->staged, mark->witness.end);
    int64_t resume = MIN(log.start, backlog->stray_start);
    Fact topic = fact_text("topic", mark->topic);
    Fact partition = fact_number("partition", mark->partition);
    if (mark->staged < log.start &&
        survey_gives_up(survey, "postings_lost", "publishes what is staged and goes on without them",
                        "offsets {first}..{last} of {topic} partition {partition} are lost: they are gone "
                        "from the topic, "
                        "and the store does not have them",
                        topic, partition, fact_number("first", mark->staged),
                        fact_number("last", resume - 1))) {
        mark->offset = mark->staged = resume;
    } else if (read_to > log.end &&
               survey_gives_up(survey, "posting_topic_cut_short", "publishes what is staged and goes on",
                               "{topic} partition {partition} ends at offset {end}, but the lane has read it "
                               "up to {read}: it was cut short or made again",
                               topic, partition, fact_number("end", log.end), fact_number("read", read_to))) {
        mark->offset = mark->staged = same_topic ? MIN(mark->staged, log.end) : log.start;
        mark->witness = (Witness){0};
        mark->queue = store_new_id();
    }
    return true;
}

/* A negative one is none. */
static int64_t lower_limit(int64_t a, int64_t b)
{
    return a < 0 || b < 0 ? MAX(a, b) : MIN(a, b);
}

/* Each posting of changes counts, and one that compaction takes before it is staged leaves no trace. */
static void check_not_compacted(Survey *survey, const char *topic, GHashTable *settings)
{
    const Application *application = survey->tenure->lane.application;
    const char *policy = g_hash_table_lookup(settings, "cleanup.policy");
    if (application_derives(application) || g_strcmp0(topic, application->topic) != 0 || policy == NULL ||
        strstr(policy, "compact") == NULL)
        return;
    Error **problem = survey_problem_slot(survey);
    error_raise(problem, ERROR_REFUSED, "postings_compacted",
                "{topic} is compacted, so Kafka may drop a document's earlier changes before they are read",
                fact_text("topic", topic));
    error_hint(problem,
               "set its cleanup.policy to delete, and the lane goes on; whole documents, with `input: "
               "documents`, may be compacted");
}

static bool survey_settings(Survey *survey, const char *topic, Error **error)
{
    g_autoptr(GHashTable) settings = kafka_topic_settings(survey->kafka, topic, error);
    if (settings == NULL)
        return false;
    check_not_compacted(survey, topic, settings);
    int64_t age_ms = kafka_setting_number(settings, "retention.ms", -1);
    Retention *least = &survey->tenure->retention;
    least->age_us = lower_limit(least->age_us, age_ms > INT64_MAX / SECOND_US ? -1 : age_ms * MILLISECOND_US);
    least->partition_bytes =
        lower_limit(least->partition_bytes, kafka_setting_number(settings, "retention.bytes", -1));
    return survey_tombstones(survey, topic, settings, error);
}

/* The caller frees it. */
static char *unstaged_ranges(const Tenure *tenure, const char *topic)
{
    GString *ranges = g_string_new(NULL);
    for (guint i = 0; i < tenure->checkpoint->inputs->len; i++) {
        const InputMark *mark = tenure->checkpoint->inputs->pdata[i];
        if (g_str_equal(mark->topic, topic))
            g_string_append_printf(ranges, ", partition %d from offset %" PRId64, mark->partition,
                                   mark->staged);
    }
    return g_string_free(ranges, false);
}

static bool is_read(const Application *application, const TopicMark *topic)
{
    return topic->signals
               ? g_strcmp0(application_signals(application), topic->name) == 0
               : g_ptr_array_find_with_equal_func(application->topics, topic->name, g_str_equal, NULL);
}

/* False if the lane must stop. Signals that nothing waits for any more are no loss. */
static bool let_go_of_topics(Survey *survey)
{
    const Application *application = survey->tenure->lane.application;
    GPtrArray *topics = survey->tenure->checkpoint->topics;
    for (guint i = topics->len; i-- > 0;) {
        TopicMark *known = topics->pdata[i];
        if (is_read(application, known))
            continue;
        g_autofree char *lost = unstaged_ranges(survey->tenure, known->name);
        const char *successor = known->signals ? application_signals(application) : application->topic;
        g_autofree char *change = successor ? g_strconcat("the topic is now ", successor, NULL)
                                            : g_strdup("a datasource's topic is gone from the configuration");
        if ((successor != NULL || !known->signals) &&
            !survey_gives_up(survey, "posting_topic_changed", NEW_TOPIC_CONSEQUENCE,
                             "{change}, so whatever is not staged of {topic} would stay unread{unstaged}",
                             fact_text("change", change), fact_text("topic", known->name),
                             fact_text("unstaged", lost)))
            return false;
        forget_topic(survey->tenure, known);
    }
    return true;
}

/* Forgets a topic that was made again, if an operator has accepted that; if not, it sets `stops`. */
static bool check_same_topic(Survey *survey, TopicMark *topic, const TopicInfo *info, bool *stops,
                             Error **error)
{
    Recognition recognition;
    if (!survey_recognize(survey, topic, info, &recognition, error))
        return false;
    if (recognition == PARTITION_SAME)
        return true;
    if (!survey_copied_topic(survey, topic, info, error))
        return false;
    /* survey_backlog names that loss, partition by partition. */
    if (recognition == PARTITION_SHORTER && survey_checks_offsets(survey))
        return true;
    g_autofree char *lost = unstaged_ranges(survey->tenure, topic->name);
    const char *sign =
        info->id[0] != '\0' ? "its topic id has changed" : "it no longer has what the lane read";
    *stops = !survey_gives_up(survey, "posting_topic_made_again", NEW_TOPIC_CONSEQUENCE,
                              "{topic} was deleted and made again: {sign}, and whatever is not "
                              "staged of the old one is lost{unstaged}",
                              fact_text("topic", topic->name), fact_text("sign", sign),
                              fact_text("unstaged", lost));
    if (!*stops)
        forget_topic(survey->tenure, topic);
    return true;
}

static TopicMark *mark_of_topic(Survey *survey, const char *name, bool signals, const TopicInfo *info)
{
    TopicMark *topic = checkpoint_topic(survey->tenure->checkpoint, name);
    if (topic == NULL) {
        topic = g_new0(TopicMark, 1);
        topic->name = g_strdup(name);
        topic->signals = signals;
        g_ptr_array_add(survey->tenure->checkpoint->topics, topic);
    }
    survey_adopt_id(&topic->id, info->id);
    return topic;
}

static bool survey_topic(Survey *survey, const char *name, bool signals, Error **error)
{
    Tenure *tenure = survey->tenure;
    TopicInfo info;
    if (!kafka_describe_topic(survey->kafka, name, &info, error))
        return false;
    if (info.partitions == 0) {
        Error **problem = survey_problem_slot(survey);
        topic_missing_postings(name, problem);
        error_add_fact(problem, fact_text("topic", name));
        return true;
    }
    TopicMark *known = checkpoint_topic(tenure->checkpoint, name);
    bool stops = false;
    if (known != NULL && !check_same_topic(survey, known, &info, &stops, error))
        return false;
    if (stops)
        return true;
    TopicMark *topic = mark_of_topic(survey, name, signals, &info);
    if (info.id[0] == '\0' && !survey_learn_witnesses(survey, topic, error))
        return false;
    if (!survey_partitions(survey, topic, info.partitions, error))
        return false;
    for (guint i = 0; survey_checks_offsets(survey) && i < tenure->backlogs->len; i++) {
        const Backlog *backlog = tenure->backlogs->pdata[i];
        if (g_str_equal(backlog->mark->topic, name) &&
            !survey_backlog(survey, backlog, info.id[0] != '\0', error))
            return false;
    }
    return survey_settings(survey, name, error);
}

/* With several lanes, a confirmation must reach the lane of its posting. */
static void check_partitioned_alike(Survey *survey)
{
    const Application *application = survey->tenure->lane.application;
    const TopicMark *postings = checkpoint_topic(survey->tenure->checkpoint, application->topic);
    const TopicMark *confirmations = checkpoint_topic(survey->tenure->checkpoint, application->confirmations);
    if (survey->problem != NULL || application->lanes == 1 ||
        postings->partitions == confirmations->partitions)
        return;
    error_raise(&survey->problem, ERROR_REFUSED, "confirmations_partitioned_otherwise",
                "{confirmations} has {confirmation_partitions} partitions, but {topic} has {partitions}",
                fact_text("confirmations", confirmations->name),
                fact_number("confirmation_partitions", confirmations->partitions),
                fact_text("topic", postings->name), fact_number("partitions", postings->partitions));
    error_hint(&survey->problem, "confirmations must be partitioned like the postings");
}

bool survey_inputs(Survey *survey, Error **error)
{
    Tenure *tenure = survey->tenure;
    const Application *application = tenure->lane.application;
    tenure->retention = (Retention){-1, -1};
    if (!let_go_of_topics(survey))
        return true;
    for (guint i = 0; i < application->topics->len; i++) {
        if (!survey_topic(survey, application->topics->pdata[i], false, error))
            return false;
    }
    const char *signals = application_signals(application);
    if (signals != NULL && !survey_topic(survey, signals, true, error))
        return false;
    if (application_confirms(application))
        check_partitioned_alike(survey);
    return true;
}
