#include "lane/growth.h"

#include "journal/event.h"
#include "journal/topic_plan.h"
#include "kafka/partitions.h"
#include "lane/growth_job.h"
#include "posting/change.h"

/* A node that is fenced may come back before the parking commits. */
#define PARKING_ATTEMPTS_MAX 10

static void job_clear(GrowthJob *job)
{
    kafka_writer_free(job->writer);
    g_free(job->state_topic);
    g_ptr_array_unref(job->parked);
    g_ptr_array_unref(job->planned);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(GrowthJob, job_clear)

/* A lane that is stopped stays so, unless it is planned anew. */
static void set_growth(Checkpoint *checkpoint, Growth growth)
{
    if (growth == GROWTH_MOVING ||
        (checkpoint->status.state != LANE_STOPPED && checkpoint->growth != (int32_t)growth))
        checkpoint_set_state(checkpoint, growth == GROWTH_NONE ? LANE_IDLE : LANE_WAITING,
                             growth == GROWTH_NONE ? NULL : GROWTH_PROBLEM);
    checkpoint->growth = (int32_t)growth;
}

static bool write_all(const GrowthJob *job, const GPtrArray *checkpoints, Growth growth, Error **error)
{
    for (guint lane = 0; lane < checkpoints->len; lane++) {
        set_growth(checkpoints->pdata[lane], growth);
        if (!checkpoint_append(job->writer, growth_journal(job, (int32_t)lane),
                               job->bridge->config->record_format, checkpoints->pdata[lane], NULL, error))
            return false;
    }
    return kafka_writer_commit(job->writer, error);
}

static Checkpoint *try_parking(const GrowthJob *job, int32_t lane, Error **error)
{
    g_autofree char *id = lane_transactional_id(job->bridge->config, job->application, lane);
    g_autoptr(KafkaWriter) writer =
        kafka_writer_new(job->bridge->kafka, &(WriterOptions){.transactional_id = id}, error);
    g_autoptr(Checkpoint) checkpoint =
        writer ? checkpoint_read_last(job->bridge, growth_journal(job, lane), error) : NULL;
    if (checkpoint == NULL || checkpoint->growth != GROWTH_NONE)
        return g_steal_pointer(&checkpoint);
    set_growth(checkpoint, GROWTH_PARKED);
    return checkpoint_append(writer, growth_journal(job, lane), job->bridge->config->record_format,
                             checkpoint, NULL, error) &&
                   kafka_writer_commit(writer, error)
               ? g_steal_pointer(&checkpoint)
               : NULL;
}

static bool park(GrowthJob *job, Error **error)
{
    for (int attempt = 1; (int32_t)job->parked->len < job->lanes; attempt++) {
        g_autoptr(Error) failure = NULL;
        Checkpoint *checkpoint = try_parking(job, (int32_t)job->parked->len, &failure);
        if (checkpoint != NULL) {
            g_ptr_array_add(job->parked, checkpoint);
            attempt = 0;
        } else if (failure->kind != ERROR_FENCED || attempt == PARKING_ATTEMPTS_MAX) {
            return error_pass(error, &failure);
        }
    }
    return true;
}

/* After a refusal. Not if an earlier attempt may have moved images. */
static bool unpark(const GrowthJob *job)
{
    return growth_first_parked(job)->growth == GROWTH_PARKED &&
           write_all(job, job->parked, GROWTH_NONE, NULL);
}

/* Those with a partition for each lane. */
static GPtrArray *topics_to_grow(const GrowthJob *job)
{
    const Config *config = job->bridge->config;
    const Application *application = job->application;
    GPtrArray *topics = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < application->datasources->len; i++)
        g_ptr_array_add(topics, topic_delta(config, datasource_at(application, i)->name));
    g_ptr_array_add(topics, topic_rejected(config, application));
    g_ptr_array_add(topics, topic_commands(config, application));
    /* Last, since readers count the lanes by it. */
    g_ptr_array_add(topics, topic_state(config, application));
    return topics;
}

static bool grow_topics(const GrowthJob *job, Error **error)
{
    g_autoptr(GPtrArray) topics = topics_to_grow(job);
    for (guint i = 0; i < topics->len; i++) {
        if (!kafka_grow_topic(job->bridge->kafka, topics->pdata[i], job->options->lanes, error))
            return false;
    }
    return true;
}

static bool open_writer(GrowthJob *job, Error **error)
{
    const Config *config = job->bridge->config;
    g_autofree char *id = g_strdup_printf("%s.lanes.%s", config->name, job->application->name);
    kafka_writer_free(job->writer);
    job->writer = kafka_writer_new(job->bridge->kafka,
                                   &(WriterOptions){id, .queue_bytes = config->memory_bytes / 8}, error);
    return job->writer != NULL;
}

/* The first writer does not know the new partitions. The second must not undo a rival that has finished. */
static bool reopen_writer(GrowthJob *job, Error **error)
{
    g_autoptr(Checkpoint) first =
        open_writer(job, error) ? checkpoint_read_last(job->bridge, growth_journal(job, 0), error) : NULL;
    TopicInfo journals;
    if (first == NULL || !kafka_describe_topic(job->bridge->kafka, job->state_topic, &journals, error))
        return false;
    return (first->growth == GROWTH_MOVING && first->lanes == job->lanes &&
            journals.partitions == job->options->lanes) ||
           error_raise(error, ERROR_FENCED, "lanes_set_meanwhile", "another `deltaq lanes set` came between");
}

static bool announce(const GrowthJob *job, Error **error)
{
    json_t *event = event_new("lanes_set", job->application, g_get_real_time());
    json_object_set_new(event, "lanes", json_integer(job->options->lanes));
    return event_append(job->writer, job->bridge->config, event, error);
}

static bool check_partitioned_alike(const GrowthJob *job, Error **error)
{
    const Application *application = job->application;
    TopicInfo postings, confirmations;
    if (!application_confirms(application) || job->options->lanes == 1)
        return true;
    if (!kafka_describe_topic(job->bridge->kafka, application->topic, &postings, error) ||
        !kafka_describe_topic(job->bridge->kafka, application->confirmations, &confirmations, error))
        return false;
    if (postings.partitions == confirmations.partitions)
        return true;
    error_raise(error, ERROR_REFUSED, "confirmations_partitioned_apart",
                "{confirmations} has {confirmation_partitions} partitions, but {topic} has {partitions}",
                fact_text("confirmations", application->confirmations),
                fact_number("confirmation_partitions", confirmations.partitions),
                fact_text("topic", application->topic), fact_number("partitions", postings.partitions));
    return error_hint(error, "with several lanes, confirmations must be partitioned like the postings");
}

static bool count_lanes(GrowthJob *job, Error **error)
{
    /* Once some have grown, no node would create the others. */
    g_autoptr(GPtrArray) topics = topics_to_grow(job);
    for (guint i = 0; i < topics->len; i++) {
        TopicInfo info;
        if (!topic_require_own(job->bridge->kafka, topics->pdata[i], &info, error))
            return false;
        job->journals = info.partitions;
    }
    if (job->options->lanes < job->journals) {
        error_raise(error, ERROR_REFUSED, "lanes_only_grow",
                    "{application} has {lanes} lanes, and they can only grow: each has LUWs of its own",
                    fact_text("application", job->application->name), fact_number("lanes", job->journals));
        return error_hint(error, "one node can run them all");
    }
    if (job->options->lanes > 1 && job->application->transaction_topic != NULL)
        return error_raise(error, ERROR_REFUSED, "transactions_need_one_lane",
                           "a source transaction cannot be kept whole over several lanes");
    g_autoptr(GPtrArray) checkpoints =
        open_writer(job, error) ? checkpoint_read_all(job->bridge, job->application, error) : NULL;
    for (guint lane = 0; checkpoints != NULL && lane < checkpoints->len; lane++)
        job->lanes = MAX(job->lanes, ((const Checkpoint *)checkpoints->pdata[lane])->lanes);
    job->lanes = job->lanes > 0 ? job->lanes : job->journals;
    return checkpoints != NULL;
}

static bool none_has_started(const GrowthJob *job)
{
    for (guint lane = 0; lane < job->parked->len; lane++) {
        if (((const Checkpoint *)job->parked->pdata[lane])->lanes != 0)
            return false;
    }
    return true;
}

static bool may_stay_parked(Error **error)
{
    return error_prefix(error, "the lanes may stay parked until `deltaq lanes set` is run again");
}

/* Once the lanes are marked as moving, there is no way back. */
static bool carry_out(GrowthJob *job, int64_t *moved, Error **error)
{
    return write_all(job, job->parked, GROWTH_MOVING, error) && grow_topics(job, error) &&
           reopen_writer(job, error) && growth_move_images(job, moved, error) && announce(job, error) &&
           write_all(job, job->planned, GROWTH_NONE, error);
}

bool growth_run(const Bridge *bridge, const Application *application, const GrowthOptions *options,
                int64_t *moved, Error **error)
{
    g_auto(GrowthJob) job = {bridge,
                             application,
                             options,
                             topic_state(bridge->config, application),
                             .parked = g_ptr_array_new_with_free_func((GDestroyNotify)checkpoint_free),
                             .planned = g_ptr_array_new_with_free_func((GDestroyNotify)checkpoint_free),
                             .partitioner = options->partitioner};
    if (!check_partitioned_alike(&job, error) || !count_lanes(&job, error))
        return false;
    if (!park(&job, error))
        return may_stay_parked(error);
    if (none_has_started(&job))
        return (grow_topics(&job, error) && write_all(&job, job.parked, GROWTH_NONE, error)) ||
               may_stay_parked(error);
    if (growth_plan(&job, error) && growth_settle_partitioner(&job, error))
        return carry_out(&job, moved, error) || may_stay_parked(error);
    if (!unpark(&job))
        may_stay_parked(error);
    return false;
}
