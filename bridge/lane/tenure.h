/* Private to this folder. A tenure is a lane's state from one recovery to the next error. Steps change the
 * checkpoint in memory and then commit it; after any error the whole tenure is thrown away. */
#pragma once

#include "journal/event.h"
#include "journal/lane_command.h"
#include "lane/backlog.h"
#include "lane/outputs.h"

/* When the posting topic drops messages; -1 for never. */
typedef struct {
    int64_t age_us;
    int64_t partition_bytes;
} Retention;

typedef enum {
    STOP_FOR_GOOD, /* no survey can lift it */
    STOP_AT_OUTPUTS,
    STOP_AT_INPUTS,
} StopCause;

typedef struct {
    LaneOptions lane;
    const char *label; /* for the log */
    PostingReader *posting_reader;
    bool *unknown_logged;
    int64_t now_us;

    char *state_topic;
    char *command_topic;
    KafkaWriter *writer;
    Checkpoint *checkpoint;
    bool changed; /* since the last commit */
    int64_t committed_at_us;
    int64_t positions_shared; /* their sum, when the consumer group last got them */

    /* Why the lane neither stages nor publishes; NULL while it does. */
    Error *stop;
    StopCause stop_cause;
    int64_t surveyed_at_us;
    Retention retention;

    GPtrArray *backlogs;   /* one for each of the checkpoint's inputs */
    KafkaReader *postings; /* NULL while stopped */
    uint64_t layout;
    int64_t gathered_bytes;
    int64_t gathered_at_us; /* 0 if nothing is gathered */
    int64_t fetched_bytes;  /* in this tenure, and what they were converted to */
    int64_t converted_bytes;
    int64_t staging_since_us; /* when a posting first waited for the next run; 0 if none does */
    bool paused;              /* for want of room on the disk */

    KafkaReader *commands;
    GQueue inbox; /* of Letter */
    bool run_asked;
    int64_t due_at_us; /* by the schedule; 0 until it is worked out */
    char *waiting;     /* what the lane's share of the run waits for */
    int64_t waiting_since_us;
    char *setback; /* see History */

    Outputs *outputs;
    bool ended; /* on purpose: recover at once */
} Tenure;

/* True also if the clock was set back, so that no timer stalls. */
static inline bool tenure_elapsed(const Tenure *tenure, int64_t since_us, int64_t interval_us)
{
    return tenure->now_us - since_us >= interval_us || tenure->now_us < since_us;
}

/* The result of a part of a step. */
typedef enum {
    STEP_IDLE,
    STEP_WORKED,
    STEP_FAILED,
} Step;

static inline Step step_of(bool succeeded)
{
    return succeeded ? STEP_WORKED : STEP_FAILED;
}

/* recovery.c: the one way in. */

/* What earlier tenures have seen. */
typedef struct {
    bool doubted;  /* the last recovery found a reason to stop, and this one is the second look */
    Error *damage; /* in the store, met while publishing */
    char *setback; /* the error that ended the last tenure, if a run was open */
} History;

bool tenure_recover(Tenure *tenure, History *history, Error **error);
void tenure_clear(Tenure *tenure);

/* commit.c */

/* Ends the transaction with the checkpoint, which gets the lane's present status. */
bool tenure_commit(Tenure *tenure, Error **error);
/* Commits now and then, if anything has changed. */
Step tenure_commit_changes(Tenure *tenure, Error **error);
/* Gives the input positions to a consumer group, only so that lag tools see them. */
void tenure_share_positions(Tenure *tenure);
/* An event of this lane. */
json_t *tenure_event(const Tenure *tenure, const char *kind);
bool tenure_send(Tenure *tenure, int32_t lane, const LaneCommand *command, Error **error);

/* survey.c: whether the topics are still what the checkpoint takes them for. */

/* Takes on new partitions and datasources, and sets `stop` to the first reason for one. */
bool survey_topics(Tenure *tenure, Error **error);
/* A survey by a lane at work. If anything has changed, it ends the tenure. */
bool survey_again(Tenure *tenure, Error **error);
/* Moves the checkpoint past the cause of the stop, or sets `problem` to what cannot be accepted. For a stop
 * at the inputs, nothing may be staged. */
bool survey_accept(Tenure *tenure, Error **problem, Error **error);

/* staging.c */

bool staging_start(Tenure *tenure, Error **error);
Step staging_step(Tenure *tenure, Error **error);
bool staging_store(Tenure *tenure, Error **error);

/* batch.c */

/* Whether anything is staged before the inputs' cuts. */
bool batch_available(const Tenure *tenure);
/* Publishes, in one transaction, one batch of the postings that are staged before the inputs' cuts. */
bool batch_publish(Tenure *tenure, int64_t run, Error **error);

/* share.c: this lane's part of a run. */

void share_open(Tenure *tenure, const LaneCommand *publish);
/* Whether the run needs more postings staged before it can fill a batch. */
bool share_lacks_postings(const Tenure *tenure);
Step share_step(Tenure *tenure, Error **error);

/* expiry.c */

Step expiry_step(Tenure *tenure, Error **error);

/* runs.c: lane 0 starts and ends the application's runs. */

void runs_want(Tenure *tenure, const char *caller);
/* Commands of the open run may be lost, so the next one takes its place. */
void runs_start_over(Tenure *tenure);
bool runs_take_report(Tenure *tenure, const LaneCommand *report, Error **error);
Step runs_step(Tenure *tenure, Error **error);

/* inbox.c: commands. */

bool inbox_start(Tenure *tenure, Error **error);
Step inbox_step(Tenure *tenure, Error **error);
void inbox_clear(Tenure *tenure);
