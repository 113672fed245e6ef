/* All that a lane has done: the last record of each of its transactions. schemas/records/checkpoint.avsc
 * explains the fields. */
#pragma once

#include "journal/bridge.h"
#include "journal/journal.h"
#include "journal/tally.h"
#include "journal/witness.h"

#define CHECKPOINT_KEY "checkpoint"

typedef struct {
    char *name;
    char *id;
    int32_t partitions;
    bool signals;
    int32_t earlier_partitions;
    int32_t grouped_partitions;
} TopicMark;

typedef struct {
    char *topic;
    int32_t partition;
    int64_t offset;
    int64_t cut;
    int64_t staged;
    int64_t queue;
    Witness witness;
    int64_t caught_up_at_us;
} InputMark;

typedef struct {
    char *datasource;
    char *topic_id;
    int64_t luw;
    int64_t tid;
    int64_t end;
    int64_t unordered;
} OutputMark;

/* A lane's part of a collective run. */
typedef struct {
    int64_t run;
    bool open;
    int64_t opened_at_us;
    Tally tally;
} Share;

/* The application's collective runs, which lane 0 keeps. */
typedef struct {
    int64_t number;
    int64_t started_at_us;
    int64_t scheduled_at_us;
    int32_t unreported;
    Tally tally;
    char *problem;
    char *code;
    GPtrArray *callers;
    GPtrArray *next_callers;
    bool wanted;
    bool paused;
    char *last_event;
} Runs;

/* How far an operator's command on held postings has come. */
typedef struct {
    int64_t next_number;
    int64_t chosen;
    int64_t still_held;
} Settling;

typedef enum {
    LANE_IDLE,
    LANE_RUNNING,
    LANE_WAITING,
    LANE_PAUSED,
    LANE_STOPPED,
} LaneState;

typedef struct {
    int32_t state; /* a LaneState */
    int64_t postings;
    int64_t bytes;
    int64_t held;
    int64_t oldest_us;
    char *problem;
    char *code;  /* NULL without a problem, and in format 1 */
    char *facts; /* likewise; a JSON object */
} LaneStatus;

/* The code of a lane that takes no more postings for those that it holds. */
#define CODE_LANE_HALTED "postings_held"

/* How far `lanes set` has come. Until it is done, no node may have the lane. */
typedef enum {
    GROWTH_NONE,
    GROWTH_PARKED,
    GROWTH_MOVING, /* there is no way back */
} Growth;

#define GROWTH_PROBLEM "`deltaq lanes set` has parked the lane; if it has ended, run it again"

typedef struct {
    int32_t lanes;            /* 0 if the lane has never committed */
    GPtrArray *earlier_lanes; /* of int32_t, oldest first */
    int32_t growth;           /* a Growth */
    char *command_topic_id;
    int64_t command_offset;
    Witness command_witness;
    int64_t seeds_taken;
    int64_t seeds_left_out;
    int64_t mirror;
    bool has_records;
    int64_t last_hold;
    int64_t overtaken_hold;
    Settling settling;
    int64_t discarded;
    int64_t discarded_at_us;
    int64_t forgotten_until_us;
    int64_t replays;
    GPtrArray *topics;
    GPtrArray *inputs;
    GPtrArray *outputs;
    Share share;
    Runs runs;
    LaneStatus status;
} Checkpoint;

extern RecordType checkpoint_type;

Checkpoint *checkpoint_new(void);
void checkpoint_free(Checkpoint *checkpoint);

/* The last one within `range` of a lane's journal; a new one if there is none. */
Checkpoint *checkpoint_read(KafkaReader *reader, Journal journal, OffsetRange range, Error **error);
/* The same up to the high watermark, for one who has fenced the lane. */
Checkpoint *checkpoint_read_last(const Bridge *bridge, Journal journal, Error **error);
/* As checkpoint_read, for a lane that may go on meanwhile. Compaction may then take all checkpoints of the
 * range in favour of a later one, so the result may lie beyond it. */
Checkpoint *checkpoint_watch(KafkaReader *reader, Journal journal, OffsetRange range, Error **error);
/* For those who do not own the lanes: each lane's newest checkpoint that can be read without waiting. */
GPtrArray *checkpoint_read_all(const Bridge *bridge, const Application *application, Error **error);
bool checkpoint_append(KafkaWriter *writer, Journal journal, RecordFormat format,
                       const Checkpoint *checkpoint, Landing *landing, Error **error);

/* `problem` may be NULL. It has no code or facts. */
void checkpoint_set_state(Checkpoint *checkpoint, LaneState state, const char *problem);
/* The caller owns the object, which is empty if the status has no facts. */
json_t *lane_status_facts(const LaneStatus *status);

/* Where there are no topic ids, a lane that accepts the loss of a delta topic makes one up for its
 * OutputMark. No id of Kafka's looks like it. The caller frees it. */
char *topic_id_make_up(void);
bool topic_id_is_made_up(const char *id);

/* Each gives NULL if there is none. */
TopicMark *checkpoint_topic(const Checkpoint *checkpoint, const char *name);
InputMark *checkpoint_input(const Checkpoint *checkpoint, const char *topic, int32_t partition);
OutputMark *checkpoint_output(const Checkpoint *checkpoint, const char *datasource);

/* The lane that reads a partition. With more lanes, one either stays or goes to a new lane, never to a lower
 * one: so reading lane after lane keeps each document in order. */
int32_t checkpoint_lane_of(const Checkpoint *checkpoint, int32_t partition);

/* The open run may never end, so the next one takes its place. */
void runs_start_over(Runs *runs);

/* When lane 0's schedule is next due, or INSTANT_NEVER. */
int64_t checkpoint_next_run(const Checkpoint *first, const Application *application);

const char *lane_state_name(LaneState state);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Checkpoint, checkpoint_free)
