#include "lane/growth.h"

#include "journal/event.h"
#include "journal/lane_command.h"
#include "journal/topic_plan.h"
#include "kafka/partitions.h"
#include "kafka/scan.h"
#include "lane/growth_images.h"
#include "posting/change.h"
#include "store/store.h"

/* A node that is fenced may come back before the parking commits. */
#define PARKING_ATTEMPTS_MAX 10

typedef struct {
    const Bridge *bridge;
    const Application *application;
    const GrowthOptions *options;
    char *state_topic;
    int32_t journals;    /* its partitions */
    int32_t lanes;       /* before */
    KafkaWriter *writer; /* for all but parking, since nodes go on fencing the lanes' own ids */
    GPtrArray *parked;   /* the checkpoints of before */
    GPtrArray *planned;
    bool shuffles; /* keys may go to lower lanes */
} Job;

static void job_clear(Job *job)
{
    kafka_writer_free(job->writer);
    g_free(job->state_topic);
    g_ptr_array_unref(job->parked);
    g_ptr_array_unref(job->planned);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Job, job_clear)

/* To the high watermark. */
static Checkpoint *read_checkpoint(const Job *job, int32_t lane, Error **error)
{
    OffsetRange range;
    return kafka_offsets(job->bridge->kafka, job->state_topic, lane, &range, error)
               ? checkpoint_read(job->bridge->reader, (Journal){job->state_topic, lane}, range, error)
               : NULL;
}

static void set_status(Checkpoint *checkpoint, LaneState state, const char *problem)
{
    checkpoint->status.state = (int32_t)state;
    g_free(checkpoint->status.problem);
    checkpoint->status.problem = g_strdup(problem);
}

/* A lane that is stopped stays so, unless it is planned anew. */
static void set_growth(Checkpoint *checkpoint, Growth growth)
{
    if (growth == GROWTH_MOVING ||
        (checkpoint->status.state != LANE_STOPPED && checkpoint->growth != (int32_t)growth))
        set_status(checkpoint, growth == GROWTH_NONE ? LANE_IDLE : LANE_WAITING,
                   growth == GROWTH_NONE ? NULL : GROWTH_PROBLEM);
    checkpoint->growth = (int32_t)growth;
}

static bool write_all(const Job *job, const GPtrArray *checkpoints, Growth growth, Error **error)
{
    for (guint lane = 0; lane < checkpoints->len; lane++) {
        set_growth(checkpoints->pdata[lane], growth);
        if (!checkpoint_append(job->writer, (Journal){job->state_topic, (int32_t)lane},
                               checkpoints->pdata[lane], NULL, error))
            return false;
    }
    return kafka_writer_commit(job->writer, error);
}

static Checkpoint *try_parking(const Job *job, int32_t lane, Error **error)
{
    g_autofree char *id = lane_transactional_id(job->bridge->config, job->application, lane);
    g_autoptr(KafkaWriter) writer =
        kafka_writer_new(job->bridge->kafka, &(WriterOptions){.transactional_id = id}, error);
    g_autoptr(Checkpoint) checkpoint = writer ? read_checkpoint(job, lane, error) : NULL;
    if (checkpoint == NULL || checkpoint->growth != GROWTH_NONE)
        return g_steal_pointer(&checkpoint);
    set_growth(checkpoint, GROWTH_PARKED);
    return checkpoint_append(writer, (Journal){job->state_topic, lane}, checkpoint, NULL, error) &&
                   kafka_writer_commit(writer, error)
               ? g_steal_pointer(&checkpoint)
               : NULL;
}

static bool park(Job *job, Error **error)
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

static bool refuse(const Job *job, const char *problem, const char *command, Error **error)
{
    error_set(error, ERROR_REFUSED, "%s", problem);
    return error_hint(error, "see to that first: `deltaq %s %s`", command, job->application->name);
}

/* Under a partitioner that divides a hash, no key then changes between the lanes of before. */
static bool keeps_keys_apart(const Job *job, const TopicMark *topic, int32_t partitions)
{
    g_assert(job->lanes > 0);
    bool apart = topic->grouped_partitions % job->lanes == 0 && partitions % job->lanes == 0;
    for (int32_t partition = 0; apart && partition < partitions; partition++)
        apart = checkpoint_lane_of(job->parked->pdata[0], partition) == partition % job->lanes;
    return apart || partitions == topic->grouped_partitions;
}

static bool plan_input(Job *job, const char *topic, int32_t partition, Error **error)
{
    InputMark mark = {g_strdup(topic), partition, .queue = store_new_id()};
    int32_t lane = checkpoint_lane_of(job->planned->pdata[0], partition);
    Checkpoint *heir = job->planned->pdata[lane];
    bool moves = false;
    for (guint old = 0; old < job->parked->len; old++) {
        const InputMark *known = checkpoint_input(job->parked->pdata[old], topic, partition);
        if (known == NULL)
            continue;
        mark = (InputMark){mark.topic, partition, known->offset, known->cut, known->staged, known->queue};
        moves = (int32_t)old != lane;
    }
    g_ptr_array_add(heir->inputs, g_memdup2(&mark, sizeof mark));
    OffsetRange log = {0};
    if (moves && !kafka_offsets(job->bridge->kafka, topic, partition, &log, error))
        return false;
    /* Once images have moved, it is for the lane to name a loss. */
    return mark.offset >= log.start || ((const Checkpoint *)job->parked->pdata[0])->growth == GROWTH_MOVING ||
           refuse(job, "postings have expired from the topic, and only a node's store has them", "run",
                  error);
}

static bool plan_topic(Job *job, const TopicMark *known, int32_t *partitions_max, Error **error)
{
    TopicInfo info;
    if (!topic_require_postings(job->bridge->kafka, known->name, &info, error))
        return false;
    if (topic_ids_differ(known->id, info.id) || info.partitions < known->partitions)
        return refuse(job, "a posting topic was made again", "lanes accept", error);
    bool grew = info.partitions > known->partitions;
    job->shuffles |= !keeps_keys_apart(job, known, info.partitions);
    if (job->shuffles && !job->options->force) {
        error_set(
            error, ERROR_REFUSED,
            "%s grew from %d to %d partitions, which may move a document to a lower lane; reading across "
            "that point would give its changes out of order",
            known->name, known->grouped_partitions, info.partitions);
        return error_hint(error,
                          "let every destination take and confirm its delta, run `deltaq setup refresh %s`, "
                          "and add --force",
                          job->application->name);
    }
    *partitions_max = MAX(*partitions_max, info.partitions);
    for (guint lane = 0; lane < job->planned->len; lane++) {
        TopicMark mark = {g_strdup(known->name),
                          g_strdup(known->id),
                          info.partitions,
                          known->signals,
                          grew ? known->partitions : known->earlier_partitions,
                          info.partitions};
        g_ptr_array_add(((Checkpoint *)job->planned->pdata[lane])->topics, g_memdup2(&mark, sizeof mark));
    }
    for (int32_t partition = 0; partition < info.partitions; partition++) {
        if (!plan_input(job, known->name, partition, error))
            return false;
    }
    return true;
}

/* They name the lane's documents as they were shared out before. */
static bool check_no_seeds(const Job *job, int32_t lane, const Checkpoint *checkpoint, Error **error)
{
    g_autofree char *topic = topic_commands(job->bridge->config, job->application);
    OffsetRange unread;
    if (!kafka_offsets(job->bridge->kafka, topic, lane, &unread, error))
        return false;
    unread.start = MAX(unread.start, checkpoint->command_offset);
    Scan scan = scan_of(job->bridge->reader, topic, lane, unread);
    for (const Fetched *fetched; scan_next(&scan, &fetched, error);) {
        g_auto(LaneCommand) command = {0};
        if (fetched == NULL)
            return true;
        if (lane_command_decode(fetched->message.value, &command, NULL) && command.kind == COMMAND_SEED)
            return refuse(job, "a lane has yet to take the rows of a setup", "run", error);
    }
    return false;
}

static bool check_partitioned_alike(const Job *job, Error **error)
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
    error_set(error, ERROR_REFUSED, "%s has %d partitions, but %s has %d", application->confirmations,
              confirmations.partitions, application->topic, postings.partitions);
    return error_hint(error, "with several lanes, confirmations must be partitioned like the postings");
}

/* With no topics and inputs yet. */
static bool plan_lane(Job *job, int32_t lane, Error **error)
{
    const Checkpoint *first = job->parked->pdata[0];
    Checkpoint *checkpoint = lane < job->lanes ? read_checkpoint(job, lane, error) : checkpoint_new();
    if (checkpoint == NULL)
        return false;
    g_ptr_array_add(job->planned, checkpoint);
    if (lane < job->lanes && checkpoint->topics->len == 0)
        return refuse(job, "a lane has yet to start", "queues", error);
    if (checkpoint->status.held > 0)
        return refuse(job, "postings are held, and must stay with their lanes", "held list", error);
    if (lane < job->lanes && !check_no_seeds(job, lane, checkpoint, error))
        return false;
    g_ptr_array_set_size(checkpoint->topics, 0);
    g_ptr_array_set_size(checkpoint->inputs, 0);
    g_ptr_array_set_size(checkpoint->earlier_lanes, 0);
    for (guint i = 0; i < first->earlier_lanes->len; i++)
        g_ptr_array_add(checkpoint->earlier_lanes,
                        g_memdup2(first->earlier_lanes->pdata[i], sizeof(int32_t)));
    if (job->options->lanes > job->lanes)
        g_ptr_array_add(checkpoint->earlier_lanes, g_memdup2(&job->lanes, sizeof(int32_t)));
    checkpoint->lanes = job->options->lanes;
    checkpoint->mirror = lane < job->lanes ? checkpoint->mirror : store_new_id();
    checkpoint->has_records |=
        application_derives(job->application) || application_confirms(job->application);
    checkpoint->growth = GROWTH_NONE;
    g_autofree char *problem =
        g_strdup_printf("the lane waits for a node that runs with `lanes: %d`", checkpoint->lanes);
    set_status(checkpoint, LANE_WAITING, problem);
    checkpoint->share.open = false;
    runs_start_over(&checkpoint->runs);
    return true;
}

static bool plan(Job *job, Rehousing *rehousing, Error **error)
{
    /* Once images have moved, there is no way back. */
    if (((const Checkpoint *)job->parked->pdata[0])->growth != GROWTH_MOVING &&
        !job->options->check(job->bridge, job->application, error))
        return false;
    for (int32_t lane = 0; lane < job->options->lanes; lane++) {
        if (!plan_lane(job, lane, error))
            return false;
    }
    const GPtrArray *topics = ((const Checkpoint *)job->parked->pdata[0])->topics;
    int32_t partitions = 0;
    for (guint i = 0; i < topics->len; i++) {
        if (!plan_topic(job, topics->pdata[i], &partitions, error))
            return false;
    }
    rehousing->shuffles = job->shuffles;
    if (job->options->lanes <= MAX(partitions, job->journals))
        return rehousing_plan(rehousing, error);
    error_set(error, ERROR_REFUSED, "%d lanes need as many partitions of postings, but there are %d",
              job->options->lanes, partitions);
    return error_hint(error, "add partitions to the posting topic first, with Kafka's tools");
}

/* Those with a partition for each lane. */
static GPtrArray *topics_to_grow(const Job *job)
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

static bool grow_topics(const Job *job, Error **error)
{
    g_autoptr(GPtrArray) topics = topics_to_grow(job);
    for (guint i = 0; i < topics->len; i++) {
        if (!kafka_grow_topic(job->bridge->kafka, topics->pdata[i], job->options->lanes, error))
            return false;
    }
    return true;
}

static bool open_writer(Job *job, Error **error)
{
    const Config *config = job->bridge->config;
    g_autofree char *id = g_strdup_printf("%s.lanes.%s", config->name, job->application->name);
    kafka_writer_free(job->writer);
    job->writer = kafka_writer_new(job->bridge->kafka,
                                   &(WriterOptions){id, .queue_bytes = config->memory_bytes / 8}, error);
    return job->writer != NULL;
}

/* The first writer does not know the new partitions. The second must not undo a rival that has finished. */
static bool reopen_writer(Job *job, Error **error)
{
    g_autoptr(Checkpoint) first = open_writer(job, error) ? read_checkpoint(job, 0, error) : NULL;
    TopicInfo journals;
    if (first == NULL || !kafka_describe_topic(job->bridge->kafka, job->state_topic, &journals, error))
        return false;
    return (first->growth == GROWTH_MOVING && first->lanes == job->lanes &&
            journals.partitions == job->options->lanes) ||
           error_set(error, ERROR_FENCED, "another `deltaq lanes set` came between");
}

static bool announce(const Job *job, Error **error)
{
    json_t *event = event_new("lanes_set", job->application, g_get_real_time());
    json_object_set_new(event, "lanes", json_integer(job->options->lanes));
    return event_append(job->writer, job->bridge->config, event, error);
}

static bool count_lanes(Job *job, Error **error)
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
        error_set(error, ERROR_REFUSED, "%s has %d lanes, and they can only grow: each has LUWs of its own",
                  job->application->name, job->journals);
        return error_hint(error, "one node can run them all");
    }
    if (job->options->lanes > 1 && job->application->transaction_topic != NULL)
        return error_set(error, ERROR_REFUSED,
                         "a source transaction cannot be kept whole over several lanes");
    g_autoptr(GPtrArray) checkpoints =
        open_writer(job, error) ? checkpoint_read_all(job->bridge, job->application, error) : NULL;
    for (guint lane = 0; checkpoints != NULL && lane < checkpoints->len; lane++)
        job->lanes = MAX(job->lanes, ((const Checkpoint *)checkpoints->pdata[lane])->lanes);
    job->lanes = job->lanes > 0 ? job->lanes : job->journals;
    return checkpoints != NULL;
}

static bool none_has_started(const Job *job)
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

bool growth_run(const Bridge *bridge, const Application *application, const GrowthOptions *options,
                int64_t *moved, Error **error)
{
    g_auto(Job) job = {bridge,
                       application,
                       options,
                       topic_state(bridge->config, application),
                       .parked = g_ptr_array_new_with_free_func((GDestroyNotify)checkpoint_free),
                       .planned = g_ptr_array_new_with_free_func((GDestroyNotify)checkpoint_free)};
    if (!check_partitioned_alike(&job, error) || !count_lanes(&job, error))
        return false;
    if (!park(&job, error))
        return may_stay_parked(error);
    if (none_has_started(&job))
        return (grow_topics(&job, error) && write_all(&job, job.parked, GROWTH_NONE, error)) ||
               may_stay_parked(error);
    Rehousing rehousing = {bridge, application, job.planned, job.journals,
                           .partitioner = options->partitioner};
    bool planned = plan(&job, &rehousing, error);
    if (!planned && ((const Checkpoint *)job.parked->pdata[0])->growth == GROWTH_PARKED &&
        write_all(&job, job.parked, GROWTH_NONE, NULL))
        return false;
    if (planned && write_all(&job, job.parked, GROWTH_MOVING, error) && grow_topics(&job, error) &&
        reopen_writer(&job, error) && rehousing_move(&rehousing, job.writer, moved, error) &&
        announce(&job, error) && write_all(&job, job.planned, GROWTH_NONE, error))
        return true;
    return may_stay_parked(error);
}
