#include "record_kinds.h"

#include "extract/mark.h"
#include "journal/checkpoint.h"
#include "journal/home_rule.h"
#include "journal/image.h"
#include "journal/lane_command.h"
#include "journal/losses.h"
#include "journal/transaction.h"
#include "luw/floor.h"
#include "luw/floor_time.h"
#include "request/destination.h"
#include "setup/generation.h"
#include "source/booked_files.h"

static void command_free(void *command)
{
    lane_command_clear(command);
    g_free(command);
}

static void file_free(void *file)
{
    g_free(((BookedFile *)file)->name);
    g_free(file);
}

static void floor_free(void *floor)
{
    pointer_free(*(Pointer **)floor);
    g_free(floor);
}

static void list_free(void *list)
{
    g_clear_pointer((GPtrArray **)list, g_ptr_array_unref);
    g_free(list);
}

static void definition_free(void *definition)
{
    definition_item.free(definition);
}

static void version_free(void *version)
{
    version_item.free(version);
}

/* A fuzzer's input names a kind by its place, so a new one goes last. */
const RecordKind record_kinds[] = {
    {"accept", &lane_command_types[COMMAND_ACCEPT], sizeof(LaneCommand), command_free},
    {"checkpoint", &checkpoint_type, sizeof(Checkpoint), (GDestroyNotify)checkpoint_free},
    {"confirmation", &confirmation_type, sizeof(Confirmation), g_free},
    {"deletion", &deletion_type, sizeof(Deletion), g_free},
    {"destination", &destination_type, sizeof(Destination), (GDestroyNotify)destination_free},
    {"extractor", &mark_type, sizeof(Mark), (GDestroyNotify)mark_free},
    {"file", &booked_file_type, sizeof(BookedFile), file_free},
    {"floor", &floor_type, sizeof(Pointer *), floor_free},
    {"held", &held_type, sizeof(HeldPosting), g_free},
    {"image", &image_type, sizeof(Image), g_free},
    {"job", &lane_command_types[COMMAND_JOB], sizeof(LaneCommand), command_free},
    {"publish", &lane_command_types[COMMAND_PUBLISH], sizeof(LaneCommand), command_free},
    {"report", &lane_command_types[COMMAND_REPORT], sizeof(LaneCommand), command_free},
    {"request", &request_type, sizeof(Request), (GDestroyNotify)request_free},
    {"run", &lane_command_types[COMMAND_RUN], sizeof(LaneCommand), command_free},
    {"seed", &lane_command_types[COMMAND_SEED], sizeof(LaneCommand), command_free},
    {"settle", &lane_command_types[COMMAND_SETTLE], sizeof(LaneCommand), command_free},
    {"setup", &setup_type, sizeof(Setup), (GDestroyNotify)setup_free},
    {"structures", &versions_type, sizeof(Versions), (GDestroyNotify)versions_free},
    {"transaction", &transaction_type, sizeof(TransactionRecord), g_free},
    {"begun", &begun_type, sizeof(int64_t), g_free},
    {"claim_keys", &lane_command_types[COMMAND_CLAIM_KEYS], sizeof(LaneCommand), command_free},
    {"definition", &definition_type, sizeof(Definition), definition_free},
    {"floor_time", &floor_time_type, sizeof(GPtrArray *), list_free},
    {"version", &version_type, sizeof(Version), version_free},
    {"home_rule", &home_rule_type, sizeof(int32_t), g_free},
};

const size_t record_kind_count = G_N_ELEMENTS(record_kinds);

const RecordKind *record_kind_named(const char *name)
{
    for (size_t i = 0; i < record_kind_count; i++) {
        if (g_str_equal(record_kinds[i].name, name))
            return &record_kinds[i];
    }
    return NULL;
}
