/* The checkpoints that `lanes set` is to write, and its reasons to refuse. Nothing is written here. */
#include "journal/lane_command.h"
#include "journal/topic_plan.h"
#include "lane/claims.h"
#include "lane/growth_job.h"
#include "lane/overtaking.h"
#include "store/store.h"

static bool refuse(const GrowthJob *job, const char *code, const char *problem, const char *command,
                   Error **error)
{
    error_raise(error, ERROR_REFUSED, code, problem);
    return error_hint(error, "see to that first: `deltaq %s %s`", command, job->application->name);
}

/* Under a partitioner that divides a hash, no key then changes between the lanes of before. */
static bool keeps_keys_apart(const GrowthJob *job, const TopicMark *topic, int32_t partitions)
{
    g_assert(job->lanes > 0);
    bool apart = topic->grouped_partitions % job->lanes == 0 && partitions % job->lanes == 0;
    for (int32_t partition = 0; apart && partition < partitions; partition++)
        apart = checkpoint_lane_of(growth_first_parked(job), partition) == partition % job->lanes;
    return apart || partitions == topic->grouped_partitions;
}

static bool plan_input(GrowthJob *job, const char *topic, int32_t partition, Error **error)
{
    InputMark mark = {g_strdup(topic), partition, .queue = store_new_id()};
    int32_t lane = checkpoint_lane_of(growth_first_planned(job), partition);
    Checkpoint *heir = job->planned->pdata[lane];
    bool moves = false;
    for (guint old = 0; old < job->parked->len; old++) {
        const InputMark *known = checkpoint_input(job->parked->pdata[old], topic, partition);
        if (known == NULL)
            continue;
        char *name = mark.topic;
        mark = *known;
        mark.topic = name;
        moves = (int32_t)old != lane;
    }
    g_ptr_array_add(heir->inputs, g_memdup2(&mark, sizeof mark));
    OffsetRange log = {0};
    if (moves && !kafka_offsets(job->bridge->kafka, topic, partition, &log, error))
        return false;
    /* Once images have moved, it is for the lane to name a loss. */
    return mark.offset >= log.start || growth_first_parked(job)->growth == GROWTH_MOVING ||
           refuse(job, "postings_only_staged",
                  "postings have expired from the topic, and only a node's store has them", "run", error);
}

static bool plan_topic(GrowthJob *job, const TopicMark *known, int32_t *partitions_max, Error **error)
{
    TopicInfo info;
    if (!topic_require_postings(job->bridge->kafka, known->name, &info, error))
        return false;
    if (topic_ids_differ(known->id, info.id) || info.partitions < known->partitions)
        return refuse(job, "topic_made_again", "a posting topic was made again", "lanes accept", error);
    bool grew = info.partitions > known->partitions;
    job->shuffles |= !keeps_keys_apart(job, known, info.partitions);
    if (job->shuffles && !job->options->force) {
        error_raise(error, ERROR_REFUSED, "lanes_shuffled",
                    "{topic} grew from {earlier} to {partitions} partitions, which may move a document to a "
                    "lower lane; reading across that point would give its changes out of order",
                    fact_text("topic", known->name), fact_number("earlier", known->grouped_partitions),
                    fact_number("partitions", info.partitions));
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

static bool refuse_seed(void *job, const Message *message, Error **error)
{
    g_auto(LaneCommand) command = {0};
    bool seeds = lane_command_decode(message->value, &command, NULL) && command.kind == COMMAND_SEED;
    return !seeds || refuse(job, "seeds_waiting", "a lane has yet to take the rows of a setup", "run", error);
}

/* They name the lane's documents as they were shared out before. */
static bool check_no_seeds(GrowthJob *job, int32_t lane, const Checkpoint *checkpoint, Error **error)
{
    g_autofree char *topic = topic_commands(job->bridge->config, job->application);
    return growth_scan(job, topic, lane, checkpoint->command_offset, refuse_seed, job, error);
}

static bool refuse_holds(const GrowthJob *job, Error **error)
{
    return refuse(job, "postings_held", "postings are held, and must stay with their lanes", "held list",
                  error);
}

/* Moving its image is the way on for a posting whose document is in another lane, and for those behind it. */
static bool check_hold(void *job, const Message *record, Error **error)
{
    HeldPosting posting = {0};
    if (!slice_has_prefix(record->key, HELD_KEY))
        return true;
    if (!record_decode(&held_type, record->value, &posting, error))
        return false;
    return posting.state == HOLD_BEHIND || cause_is(&posting.cause, CODE_IN_OTHER_LANE) ||
           cause_is(&posting.cause, CODE_OVERTAKEN) || refuse_holds(job, error);
}

/* With no topics and inputs yet. */
static bool plan_lane(GrowthJob *job, int32_t lane, Error **error)
{
    const Checkpoint *first = growth_first_parked(job);
    Checkpoint *checkpoint = lane < job->lanes
                                 ? checkpoint_read_last(job->bridge, growth_journal(job, lane), error)
                                 : checkpoint_new();
    if (checkpoint == NULL)
        return false;
    g_ptr_array_add(job->planned, checkpoint);
    if (lane < job->lanes && checkpoint->topics->len == 0)
        return refuse(job, "lane_not_started", "a lane has yet to start", "queues", error);
    if (checkpoint->status.held > 0 && job->options->lanes != job->lanes)
        return refuse_holds(job, error);
    job->has_holds |= checkpoint->status.held > 0;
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
    checkpoint_set_state(checkpoint, LANE_WAITING, problem);
    checkpoint->share.open = false;
    runs_start_over(&checkpoint->runs);
    return true;
}

bool growth_plan(GrowthJob *job, Error **error)
{
    /* Once images have moved, there is no way back. */
    if (growth_first_parked(job)->growth != GROWTH_MOVING &&
        !job->options->check(job->bridge, job->application, error))
        return false;
    for (int32_t lane = 0; lane < job->options->lanes; lane++) {
        if (!plan_lane(job, lane, error))
            return false;
    }
    if (job->has_holds && !growth_visit_records(job, check_hold, job, error))
        return false;
    const GPtrArray *topics = growth_first_parked(job)->topics;
    int32_t partitions = 0;
    for (guint i = 0; i < topics->len; i++) {
        if (!plan_topic(job, topics->pdata[i], &partitions, error))
            return false;
    }
    if (job->options->lanes <= MAX(partitions, job->journals))
        return true;
    error_raise(error, ERROR_REFUSED, "too_few_partitions",
                "{lanes} lanes need as many partitions of postings, but there are {partitions}",
                fact_number("lanes", job->options->lanes), fact_number("partitions", partitions));
    return error_hint(error, "add partitions to the posting topic first, with Kafka's tools");
}
