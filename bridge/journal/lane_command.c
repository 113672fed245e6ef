#include "journal/lane_command.h"

#include "codec/fingerprint.h"

#define KEY_PATTERN "^[a-z_]+/-?[0-9]+(/[-0-9a-f]+)?$"
#define UNIQUE_KEY_PATTERN "^[a-z_]+/-1/[-0-9a-f]+$"

extern const char claim_keys_avsc[];
extern const char run_avsc[], publish_avsc[], report_1_avsc[], report_avsc[], accept_1_avsc[], accept_avsc[],
    settle_avsc[], job_avsc[], seed_avsc[];

static void position_wire(Wire *wire, void *record)
{
    CutPosition *position = record;
    wire_text(wire, &position->topic);
    wire_int(wire, &position->partition, INT32_MAX);
    wire_long(wire, &position->offset);
}

static void position_free(void *record)
{
    CutPosition *position = record;
    g_free(position->topic);
    g_free(position);
}

static const WireItem position_item = {sizeof(CutPosition), position_wire, position_free};

static void run_wire(Wire *wire, void *record)
{
    LaneCommand *command = record;
    wire_optional_text(wire, &command->id);
}

static void publish_wire(Wire *wire, void *record)
{
    LaneCommand *command = record;
    wire_long(wire, &command->run);
    wire_list(wire, &command->cut, &position_item);
}

static void report_wire(Wire *wire, void *record)
{
    LaneCommand *command = record;
    wire_long(wire, &command->run);
    tally_wire(wire, &command->tally);
    wire_optional_text(wire, &command->problem);
    if (wire->format >= RECORD_FORMAT_2)
        wire_optional_text(wire, &command->code);
}

static void accept_wire(Wire *wire, void *record)
{
    LaneCommand *command = record;
    wire_text(wire, &command->id);
    wire_text(wire, &command->problem);
    if (wire->format >= RECORD_FORMAT_2) {
        wire_optional_text(wire, &command->facts);
        wire_bool(wire, &command->force);
    }
}

static void buffer_wire(Wire *wire, Buffer *buffer)
{
    Slice bytes = buffer_slice(buffer);
    wire_bytes(wire, &bytes);
    if (wire->out == NULL)
        buffer_append(buffer, bytes);
}

static void settle_wire(Wire *wire, void *record)
{
    LaneCommand *command = record;
    wire_text(wire, &command->id);
    wire_int(wire, &command->action, SETTLE_DISCARD);
    wire_long(wire, &command->last_hold);
    held_filter_wire(wire, &command->filter);
    buffer_wire(wire, &command->value);
}

static void job_wire(Wire *wire, void *record)
{
    LaneCommand *command = record;
    wire_text(wire, &command->id);
    wire_bool(wire, &command->paused);
}

static void seed_wire(Wire *wire, void *record)
{
    LaneCommand *command = record;
    buffer_wire(wire, &command->layout);
    buffer_wire(wire, &command->value);
}

static void claim_keys_wire(G_GNUC_UNUSED Wire *wire, G_GNUC_UNUSED void *record)
{
}

RecordType lane_command_types[] = {
    [COMMAND_CLAIM_KEYS] = {.name = "claim_keys",
                            .schemas = {[RECORD_FORMAT_2] = claim_keys_avsc},
                            .wire = claim_keys_wire},
    [COMMAND_RUN] = {.name = "run", .schemas = {[RECORD_FORMAT_1] = run_avsc}, .wire = run_wire},
    [COMMAND_PUBLISH] = {.name = "publish",
                         .schemas = {[RECORD_FORMAT_1] = publish_avsc},
                         .wire = publish_wire},
    [COMMAND_REPORT] = {.name = "report",
                        .schemas = {[RECORD_FORMAT_1] = report_1_avsc, [RECORD_FORMAT_2] = report_avsc},
                        .wire = report_wire},
    [COMMAND_ACCEPT] = {.name = "accept",
                        .schemas = {[RECORD_FORMAT_1] = accept_1_avsc, [RECORD_FORMAT_2] = accept_avsc},
                        .wire = accept_wire},
    [COMMAND_SETTLE] = {.name = "settle", .schemas = {[RECORD_FORMAT_1] = settle_avsc}, .wire = settle_wire},
    [COMMAND_JOB] = {.name = "job", .schemas = {[RECORD_FORMAT_1] = job_avsc}, .wire = job_wire},
    [COMMAND_SEED] = {.name = "seed", .schemas = {[RECORD_FORMAT_1] = seed_avsc}, .wire = seed_wire},
};

void lane_command_clear(LaneCommand *command)
{
    g_free(command->id);
    g_clear_pointer(&command->cut, g_ptr_array_unref);
    tally_clear(&command->tally);
    g_free(command->problem);
    g_free(command->code);
    g_free(command->facts);
    held_filter_clear(&command->filter);
    buffer_release(&command->value);
    buffer_release(&command->layout);
    *command = (LaneCommand){0};
}

void lane_command_add_cut(LaneCommand *command, const char *topic, int32_t partition, int64_t offset)
{
    if (command->cut == NULL)
        command->cut = wire_list_new(&position_item);
    CutPosition *position = g_new(CutPosition, 1);
    *position = (CutPosition){g_strdup(topic), partition, offset};
    g_ptr_array_add(command->cut, position);
}

bool lane_command_send(KafkaWriter *writer, Journal to, RecordFormat format, int32_t sender,
                       const LaneCommand *command, Error **error)
{
    RecordType *type = &lane_command_types[command->kind];
    g_autoptr(GString) key = g_string_new(NULL);
    g_string_printf(key, "%s/%d", type->name, sender);
    if (sender < 0) {
        g_autofree char *unique = command->id ? g_strdup(command->id) : g_uuid_string_random();
        g_string_append_printf(key, "/%s", unique);
    }
    return journal_append(writer, to, key->str, type, format, command, NULL, error);
}

static bool key_matches(Slice key, const char *pattern)
{
    if (key.size == 0)
        return false;
    g_autofree char *text = g_strndup((const char *)key.data, key.size);
    return g_regex_match_simple(pattern, text, G_REGEX_RAW, 0);
}

bool lane_command_key_is_unique(Slice key)
{
    return key_matches(key, UNIQUE_KEY_PATTERN);
}

bool lane_command_erase(KafkaWriter *writer, Journal in, const char *key, Error **error)
{
    Record tombstone = {.topic = in.topic, .partition = in.partition, .key = slice_of_text(key)};
    return kafka_writer_append(writer, &tombstone, NULL, error);
}

bool lane_command_decode(Slice bytes, LaneCommand *command, Error **error)
{
    for (size_t kind = 0; kind < G_N_ELEMENTS(lane_command_types); kind++) {
        if (record_is(&lane_command_types[kind], bytes)) {
            command->kind = (CommandKind)kind;
            return record_decode(&lane_command_types[kind], bytes, command, error);
        }
    }
    return error_raise(error, ERROR_REFUSED, "command_unknown", "it is no command that this deltaq knows");
}

bool lane_command_read(const Message *message, LaneCommand *command, Error **error)
{
    g_autoptr(Error) failure = NULL;
    if (lane_command_decode(message->value, command, &failure))
        return true;
    if (failure->kind == ERROR_INCONSISTENT)
        return error_raise(error, ERROR_REFUSED, "command_damaged", "is a damaged command");
    /* A posting in Avro has such a header too, but no such key. */
    uint64_t fingerprint;
    Slice body;
    if (single_object_split(message->value, &fingerprint, &body) && key_matches(message->key, KEY_PATTERN))
        return error_raise(error, ERROR_REFUSED, CODE_COMMAND_NEWER, "is a command of a newer deltaq");
    return error_raise(error, ERROR_REFUSED, CODE_COMMAND_FOREIGN, "is no command that this deltaq knows");
}
