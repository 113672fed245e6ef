#include "journal/checkpoint.h"

#include "base/limits.h"
#include "journal/topic_plan.h"

extern const char checkpoint_1_avsc[], checkpoint_avsc[];

/* Kafka's ids are UUIDs of version 4, which have a 4 among these digits. */
#define MADE_UP_ID_PREFIX "ffffffffffffffff"

static void topic_wire(Wire *wire, void *record)
{
    TopicMark *topic = record;
    wire_text(wire, &topic->name);
    wire_text(wire, &topic->id);
    wire_int(wire, &topic->partitions, INT32_MAX);
    wire_bool(wire, &topic->signals);
    wire_int(wire, &topic->earlier_partitions, INT32_MAX);
    wire_int(wire, &topic->grouped_partitions, INT32_MAX);
}

static void topic_free(void *record)
{
    TopicMark *topic = record;
    g_free(topic->name);
    g_free(topic->id);
    g_free(topic);
}

static void input_wire(Wire *wire, void *record)
{
    InputMark *input = record;
    wire_text(wire, &input->topic);
    wire_int(wire, &input->partition, INT32_MAX);
    wire_long(wire, &input->offset);
    wire_long(wire, &input->cut);
    wire_long(wire, &input->staged);
    wire_long(wire, &input->queue);
    if (wire->format >= RECORD_FORMAT_2) {
        witness_wire(wire, &input->witness);
        wire_long(wire, &input->caught_up_at_us);
    }
}

static void input_free(void *record)
{
    InputMark *input = record;
    g_free(input->topic);
    g_free(input);
}

static void output_wire(Wire *wire, void *record)
{
    OutputMark *output = record;
    wire_text(wire, &output->datasource);
    wire_text(wire, &output->topic_id);
    wire_long(wire, &output->luw);
    wire_long(wire, &output->tid);
    wire_long(wire, &output->end);
    wire_long(wire, &output->unordered);
}

static void output_free(void *record)
{
    OutputMark *output = record;
    g_free(output->datasource);
    g_free(output->topic_id);
    g_free(output);
}

static void lanes_wire(Wire *wire, void *lanes)
{
    wire_int(wire, lanes, LANES_MAX);
}

static const WireItem lanes_item = {sizeof(int32_t), lanes_wire, g_free};
static const WireItem topic_item = {sizeof(TopicMark), topic_wire, topic_free};
static const WireItem input_item = {sizeof(InputMark), input_wire, input_free};
static const WireItem output_item = {sizeof(OutputMark), output_wire, output_free};

static void share_wire(Wire *wire, Share *share)
{
    wire_long(wire, &share->run);
    wire_bool(wire, &share->open);
    wire_long(wire, &share->opened_at_us);
    tally_wire(wire, &share->tally);
}

static void runs_wire(Wire *wire, Runs *runs)
{
    wire_long(wire, &runs->number);
    wire_long(wire, &runs->started_at_us);
    wire_long(wire, &runs->scheduled_at_us);
    wire_int(wire, &runs->unreported, LANES_MAX);
    tally_wire(wire, &runs->tally);
    wire_optional_text(wire, &runs->problem);
    if (wire->format >= RECORD_FORMAT_2)
        wire_optional_text(wire, &runs->code);
    wire_texts(wire, &runs->callers);
    wire_texts(wire, &runs->next_callers);
    wire_bool(wire, &runs->wanted);
    wire_bool(wire, &runs->paused);
    wire_optional_text(wire, &runs->last_event);
}

static void status_wire(Wire *wire, LaneStatus *status)
{
    wire_int(wire, &status->state, LANE_STOPPED);
    wire_long(wire, &status->postings);
    wire_long(wire, &status->bytes);
    wire_long(wire, &status->held);
    wire_long(wire, &status->oldest_us);
    wire_optional_text(wire, &status->problem);
    if (wire->format >= RECORD_FORMAT_2) {
        wire_optional_text(wire, &status->code);
        wire_optional_text(wire, &status->facts);
    }
}

static void checkpoint_wire(Wire *wire, void *record)
{
    Checkpoint *checkpoint = record;
    wire_int(wire, &checkpoint->lanes, LANES_MAX);
    wire_list(wire, &checkpoint->earlier_lanes, &lanes_item);
    wire_int(wire, &checkpoint->growth, GROWTH_MOVING);
    wire_text(wire, &checkpoint->command_topic_id);
    wire_long(wire, &checkpoint->command_offset);
    if (wire->format >= RECORD_FORMAT_2) {
        witness_wire(wire, &checkpoint->command_witness);
        wire_long(wire, &checkpoint->seeds_taken);
        wire_long(wire, &checkpoint->seeds_left_out);
    }
    wire_long(wire, &checkpoint->mirror);
    wire_bool(wire, &checkpoint->has_records);
    wire_long(wire, &checkpoint->last_hold);
    wire_long(wire, &checkpoint->overtaken_hold);
    wire_long(wire, &checkpoint->settling.next_number);
    wire_long(wire, &checkpoint->settling.chosen);
    wire_long(wire, &checkpoint->settling.still_held);
    wire_long(wire, &checkpoint->discarded);
    wire_long(wire, &checkpoint->discarded_at_us);
    wire_long(wire, &checkpoint->forgotten_until_us);
    wire_long(wire, &checkpoint->replays);
    wire_list(wire, &checkpoint->topics, &topic_item);
    wire_list(wire, &checkpoint->inputs, &input_item);
    wire_list(wire, &checkpoint->outputs, &output_item);
    share_wire(wire, &checkpoint->share);
    runs_wire(wire, &checkpoint->runs);
    status_wire(wire, &checkpoint->status);
}

RecordType checkpoint_type = {
    .name = "checkpoint",
    .schemas = {[RECORD_FORMAT_1] = checkpoint_1_avsc, [RECORD_FORMAT_2] = checkpoint_avsc},
    .wire = checkpoint_wire,
};

Checkpoint *checkpoint_new(void)
{
    Checkpoint *checkpoint = g_new0(Checkpoint, 1);
    checkpoint->earlier_lanes = wire_list_new(&lanes_item);
    checkpoint->topics = wire_list_new(&topic_item);
    checkpoint->inputs = wire_list_new(&input_item);
    checkpoint->outputs = wire_list_new(&output_item);
    checkpoint->runs.callers = g_ptr_array_new_with_free_func(g_free);
    checkpoint->runs.next_callers = g_ptr_array_new_with_free_func(g_free);
    return checkpoint;
}

void checkpoint_free(Checkpoint *checkpoint)
{
    if (checkpoint == NULL)
        return;
    g_free(checkpoint->command_topic_id);
    g_ptr_array_unref(checkpoint->earlier_lanes);
    g_ptr_array_unref(checkpoint->topics);
    g_ptr_array_unref(checkpoint->inputs);
    g_ptr_array_unref(checkpoint->outputs);
    tally_clear(&checkpoint->share.tally);
    tally_clear(&checkpoint->runs.tally);
    g_free(checkpoint->runs.problem);
    g_free(checkpoint->runs.code);
    g_free(checkpoint->runs.last_event);
    g_ptr_array_unref(checkpoint->runs.callers);
    g_ptr_array_unref(checkpoint->runs.next_callers);
    g_free(checkpoint->status.problem);
    g_free(checkpoint->status.code);
    g_free(checkpoint->status.facts);
    g_free(checkpoint);
}

Checkpoint *checkpoint_read(KafkaReader *reader, Journal journal, OffsetRange range, Error **error)
{
    g_auto(Buffer) value = {0};
    g_autoptr(Checkpoint) checkpoint = checkpoint_new();
    if (!journal_find_last(reader, journal, range, CHECKPOINT_KEY, &value, error))
        return NULL;
    if (value.size > 0 && !record_decode(&checkpoint_type, buffer_slice(&value), checkpoint, error)) {
        error_prefix(error, "%s partition %d", journal.topic, journal.partition);
        return NULL;
    }
    return g_steal_pointer(&checkpoint);
}

Checkpoint *checkpoint_read_last(const Bridge *bridge, Journal journal, Error **error)
{
    OffsetRange range;
    return kafka_offsets(bridge->kafka, journal.topic, journal.partition, &range, error)
               ? checkpoint_read(bridge->reader, journal, range, error)
               : NULL;
}

Checkpoint *checkpoint_watch(KafkaReader *reader, Journal journal, OffsetRange range, Error **error)
{
    for (;;) {
        int64_t searched = range.end;
        g_autoptr(Checkpoint) checkpoint = checkpoint_read(reader, journal, range, error);
        if (checkpoint == NULL || checkpoint->lanes > 0 || checkpoint->growth != GROWTH_NONE || searched == 0)
            return g_steal_pointer(&checkpoint);
        if (!kafka_reader_stable_offsets(reader, journal.topic, journal.partition, &range, error))
            return NULL;
        if (range.end <= searched)
            return g_steal_pointer(&checkpoint);
    }
}

GPtrArray *checkpoint_read_all(const Bridge *bridge, const Application *application, Error **error)
{
    g_autofree char *topic = topic_state(bridge->config, application);
    g_autoptr(GPtrArray) checkpoints = g_ptr_array_new_with_free_func((GDestroyNotify)checkpoint_free);
    TopicInfo info;
    if (!topic_require_own(bridge->kafka, topic, &info, error))
        return NULL;
    for (int32_t lane = 0; lane < info.partitions; lane++) {
        OffsetRange stable;
        if (!kafka_reader_stable_offsets(bridge->reader, topic, lane, &stable, error))
            return NULL;
        Checkpoint *checkpoint = checkpoint_watch(bridge->reader, (Journal){topic, lane}, stable, error);
        if (checkpoint == NULL)
            return NULL;
        g_ptr_array_add(checkpoints, checkpoint);
    }
    return g_steal_pointer(&checkpoints);
}

bool checkpoint_append(KafkaWriter *writer, Journal journal, RecordFormat format,
                       const Checkpoint *checkpoint, Landing *landing, Error **error)
{
    return journal_append(writer, journal, CHECKPOINT_KEY, &checkpoint_type, format, checkpoint, landing,
                          error);
}

void checkpoint_set_state(Checkpoint *checkpoint, LaneState state, const char *problem)
{
    checkpoint->status.state = (int32_t)state;
    g_free(checkpoint->status.problem);
    checkpoint->status.problem = g_strdup(problem);
    g_clear_pointer(&checkpoint->status.code, g_free);
    g_clear_pointer(&checkpoint->status.facts, g_free);
}

json_t *lane_status_facts(const LaneStatus *status)
{
    json_t *facts = status->facts ? json_loads(status->facts, 0, NULL) : NULL;
    if (json_is_object(facts))
        return facts;
    json_decref(facts);
    return json_object();
}

char *topic_id_make_up(void)
{
    return g_strdup_printf(MADE_UP_ID_PREFIX "%08x%08x", g_random_int(), g_random_int());
}

bool topic_id_is_made_up(const char *id)
{
    return g_str_has_prefix(id, MADE_UP_ID_PREFIX);
}

TopicMark *checkpoint_topic(const Checkpoint *checkpoint, const char *name)
{
    for (guint i = 0; i < checkpoint->topics->len; i++) {
        TopicMark *topic = checkpoint->topics->pdata[i];
        if (g_str_equal(topic->name, name))
            return topic;
    }
    return NULL;
}

InputMark *checkpoint_input(const Checkpoint *checkpoint, const char *topic, int32_t partition)
{
    for (guint i = 0; i < checkpoint->inputs->len; i++) {
        InputMark *input = checkpoint->inputs->pdata[i];
        if (input->partition == partition && g_str_equal(input->topic, topic))
            return input;
    }
    return NULL;
}

OutputMark *checkpoint_output(const Checkpoint *checkpoint, const char *datasource)
{
    for (guint i = 0; i < checkpoint->outputs->len; i++) {
        OutputMark *output = checkpoint->outputs->pdata[i];
        if (g_str_equal(output->datasource, datasource))
            return output;
    }
    return NULL;
}

int32_t checkpoint_lane_of(const Checkpoint *checkpoint, int32_t partition)
{
    int32_t lanes = MAX(checkpoint->lanes, 1);
    for (guint i = checkpoint->earlier_lanes->len; i-- > 0;) {
        int32_t earlier = MAX(*(const int32_t *)checkpoint->earlier_lanes->pdata[i], 1);
        if (partition % lanes >= earlier)
            break;
        lanes = earlier;
    }
    return partition % lanes;
}

void runs_start_over(Runs *runs)
{
    runs->wanted |= runs->unreported > 0;
    runs->unreported = 0;
    runs->tally.held = 0;
    g_clear_pointer(&runs->problem, g_free);
    g_clear_pointer(&runs->code, g_free);
    while (runs->callers->len > 0)
        g_ptr_array_add(runs->next_callers, g_ptr_array_steal_index_fast(runs->callers, 0));
}

int64_t checkpoint_next_run(const Checkpoint *first, const Application *application)
{
    return first->lanes == 0 || first->runs.paused
               ? INSTANT_NEVER
               : schedule_next(application->schedule, first->runs.scheduled_at_us);
}

const char *lane_state_name(LaneState state)
{
    static const char *const names[] = {"idle", "running", "waiting", "paused", "stopped"};
    return names[state];
}
