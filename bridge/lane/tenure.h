/* Private to this folder. A tenure is a lane's state from one recovery to the next error. Steps change the
 * checkpoint in memory and then commit it; after any error the whole tenure is thrown away. */
#pragma once

#include "journal/event.h"
#include "journal/lane_command.h"
#include "lane/backlog.h"
#include "lane/deriver.h"
#include "lane/intake.h"
#include "lane/outputs.h"
#include "lane/records.h"
#include "lane/transactions.h"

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

/* What earlier tenures have seen. */
typedef struct {
    bool doubted;         /* the last recovery found a reason to stop, and this one is the second look */
    Error *damage;        /* in the store, met while publishing */
    Error *newer;         /* a record in the journal that only a later release can read */
    char *setback;        /* the error that ended the last tenure, if a run was open */
    int64_t waived_until; /* an operator lets the lane pass over foreign messages before this command */
} History;

typedef struct {
    LaneOptions lane;
    History *history;
    const char *label; /* for the log */
    Intake *intake;
    int64_t now_us;

    char *state_topic;
    char *command_topic;
    KafkaWriter *writer;
    Checkpoint *checkpoint;
    Landing landing; /* of the last one */
    bool changed;    /* since the last commit */
    int64_t committed_at_us;
    int64_t positions_told; /* their sum, when the consumer group last got them */

    /* Why the lane neither stages nor publishes; NULL while it does. */
    Error *stop;
    StopCause stop_cause;
    int64_t surveyed_at_us; /* 0 from a survey until the next step */
    Retention retention;
    KafkaReader *recognizer; /* NULL until a witness is read */

    /* What the lane cannot read, so that it takes no commands; NULL if nothing. It still stages. */
    Error *obstacle;

    GPtrArray *backlogs;   /* one for each of the checkpoint's inputs */
    KafkaReader *postings; /* NULL while stopped */
    uint64_t layout;
    int64_t gathered_bytes;
    int64_t gathered_at_us; /* 0 if nothing is gathered */
    int64_t fetched_bytes;  /* in this tenure, and what they were converted to */
    int64_t converted_bytes;
    int64_t secured_bytes;    /* of the converted ones */
    bool synced;              /* the store's log, since the last chunk */
    int64_t staging_since_us; /* when a posting first waited for the next run; 0 if none does */
    bool paused;              /* for want of room on the disk */
    const Fetched *in_hand;   /* what is left of the last fetch */
    size_t in_hand_count;
    char *outage; /* why the first of those cannot be judged yet, or NULL */
    int64_t outage_tried_at_us;

    KafkaReader *commands;
    GQueue inbox; /* of Letter */
    Witness last_letter;
    GQueue spent_keys; /* of the commands that the next commit erases */
    bool run_asked;
    int64_t due_at_us; /* by the schedule; 0 until it is worked out */
    char *waiting;     /* what the lane's share of the run waits for */
    int64_t waiting_since_us;
    char *setback; /* see History */

    Records *records;          /* NULL after damage in the store, or a newer record */
    WaitingList *waiting_list; /* likewise */
    int64_t layout_kept;       /* the last that was put in the journal */
    Buffer freed;              /* the numbers of the holds that the operator's command in hand has freed */
    int64_t swept_at_us;       /* for old confirmations */

    Deriver *deriver;           /* NULL without `records` */
    Transactions *transactions; /* likewise, or with no `transaction_topic` */
    int64_t tidied_at_us;
    Buffer truncated_to;     /* the name of the image with which the truncate in hand goes on */
    int64_t truncate_offset; /* that truncate's */

    struct Claims *claims; /* NULL until a batch needs them */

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

/* The files follow in the order in which a posting meets them; those for held postings come last. */

/* recovery.c: the one way in. */

bool tenure_recover(Tenure *tenure, Error **error);
void tenure_clear(Tenure *tenure);
/* Adds to `backlogs`, which must stay in the order of the checkpoint's inputs. */
bool tenure_open_backlog(Tenure *tenure, InputMark *mark, Error **error);

/* survey.c: whether the topics are still what the checkpoint takes them for. */

/* Takes on new partitions and datasources, and sets `stop` to the first reason for one. */
bool survey_topics(Tenure *tenure, Error **error);
/* A survey by a lane at work. If anything has changed, it ends the tenure. */
bool survey_again(Tenure *tenure, Error **error);
/* Moves the checkpoint past the losses that the stop lists, and gathers them in `given_up`. Anything else
 * becomes `problem`. For a stop at the inputs, nothing may be staged. */
bool survey_accept(Tenure *tenure, Error **given_up, Error **problem, Error **error);

/* recognition.c */

typedef enum {
    PARTITION_SAME, /* or nothing speaks against it */
    PARTITION_SHORTER,
    PARTITION_OTHER,
} Recognition;

/* Reads the witness again. */
bool recognition_read(Tenure *tenure, Journal place, const Witness *witness, Recognition *recognition,
                      Error **error);
/* Cheaper: it is content if the broker has a message with the witness's timestamp, at no later offset. */
bool recognition_glance(Tenure *tenure, Journal place, const Witness *witness, Recognition *recognition,
                        Error **error);
/* If there is no witness, takes the last message before `position`. */
bool recognition_learn(Tenure *tenure, Journal place, int64_t position, Witness *witness, Error **error);
/* Sets `found` if the partition has the witness at any offset, and otherwise leaves it. */
bool recognition_find_copy(Tenure *tenure, Journal place, const Witness *witness, bool *found, Error **error);

/* staging.c */

bool staging_start(Tenure *tenure, Error **error);
Step staging_step(Tenure *tenure, Error **error);
/* Sets `layout`, and sees that the store has it. */
bool staging_keep_layout(Tenure *tenure, Error **error);
bool staging_store(Tenure *tenure, Error **error);
/* Makes all that is stored outlive the process, as a checkpoint that counts it implies. */
bool staging_secure(Tenure *tenure, Error **error);

/* inbox.c: commands. */

bool inbox_start(Tenure *tenure, Error **error);
Step inbox_step(Tenure *tenure, Error **error);
void inbox_clear(Tenure *tenure);
/* Whether the command topic is no longer the one that the checkpoint's offset belongs to. */
bool inbox_is_replaced(Tenure *tenure, bool *replaced, Error **error);
/* Adds to the open transaction. */
bool inbox_erase_spent(Tenure *tenure, Error **error);

/* unreadable.c */

/* `cause` is from lane_command_read. The caller owns the result. */
Error *unreadable_problem(const Tenure *tenure, const Message *message, const Error *cause);
bool unreadable_is_waived(const Tenure *tenure, int64_t offset, const Error *problem);
/* Makes the problem the lane's obstacle. */
bool unreadable_announce(Tenure *tenure, const Error *problem, Error **error);
/* Answers the command, commits and ends the tenure. The caller has moved past the message. */
bool unreadable_waive(Tenure *tenure, const LaneCommand *accept, int64_t accept_offset, Error **error);

/* seeding.c */

bool seeds_take(Tenure *tenure, const LaneCommand *seed, Error **error);
/* For a document of a setup that cannot be published. */
void seeds_note_left_out(Tenure *tenure);

/* runs.c: lane 0 starts and ends the application's runs. */

void runs_want(Tenure *tenure, const char *caller);
bool runs_take_report(Tenure *tenure, const LaneCommand *report, Error **error);
bool runs_set_paused(Tenure *tenure, const LaneCommand *job, Error **error);
Step runs_step(Tenure *tenure, Error **error);

/* expiry.c */

Step expiry_step(Tenure *tenure, Error **error);

/* share.c: this lane's part of a run. */

void share_open(Tenure *tenure, const LaneCommand *publish);
/* Whether the run needs more postings staged before it can fill a batch. */
bool share_lacks_postings(const Tenure *tenure);
Step share_step(Tenure *tenure, Error **error);

/* batch.c */

/* Whether a batch would have anything to do. */
bool batch_available(const Tenure *tenure);
/* Publishes, in one transaction, held postings that may flow and then those that are staged before the
 * inputs' cuts; in `direct`, whatever is staged. */
bool batch_publish(Tenure *tenure, Error **error);

/* The same with held postings alone. */
bool batch_release(Tenure *tenure, Error **error);

/* The same with the rows of a setup. */
bool batch_seed(Tenure *tenure, const LaneCommand *seed, Error **error);

/* commit.c */

/* Of a commit that has succeeded, but after which its producer must not be used again. */
#define CODE_PRODUCER_SPENT "producer_spent"

/* The stop, or why held postings halt the lane, or NULL. The caller owns it. */
Error *tenure_stop_reason(const Tenure *tenure);
/* Brings the checkpoint's status up to date. */
const LaneStatus *tenure_status(Tenure *tenure);
/* Ends the transaction with the checkpoint, which gets the lane's present status. */
bool tenure_commit(Tenure *tenure, Error **error);
bool tenure_fail_journal_replaced(const Tenure *tenure, Error **error);
/* Commits now and then, if anything has changed. */
Step tenure_commit_changes(Tenure *tenure, Error **error);
/* Gives the input positions to a consumer group, only so that lag tools see them. */
void tenure_tell_lag_tools(Tenure *tenure);
/* Each adds to the open transaction. The first takes `details`, the event's own members. */
bool tenure_announce(Tenure *tenure, const char *kind, json_t *details, Error **error);
bool tenure_send(Tenure *tenure, int32_t lane, const LaneCommand *command, Error **error);

/* tidying.c */

/* Reports open transactions, and forgets old ones and old deletions. If that leaves the records crowded,
 * commit and call it again. */
bool tidying_after_run(Tenure *tenure, Error **error);

/* holds.c */

/* A held posting with the bytes that it borrows. */
typedef struct {
    HeldPosting posting;
    Buffer record;
    Buffer body;
} HeldCopy;

void held_copy_clear(HeldCopy *copy);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(HeldCopy, held_copy_clear)

/* With its reason; not for one that does not fit. */
void held_set_state(HeldPosting *posting, HoldState state);
/* Borrows the content. If that is a rejection, it sets the state and reason too. */
void held_set_staged(HeldPosting *posting, const Staged *staged, uint64_t layout);

/* Puts the layout in the journal, for rows that are kept there. */
bool holds_keep_layout(Tenure *tenure, uint64_t layout, Error **error);
/* Drops the holds of this document that came before `number`, now that a whole one has followed them. */
bool holds_supersede(Tenure *tenure, const State *state, Slice key, int64_t number, Error **error);

bool holds_recover(Tenure *tenure, Error **error);
/* Gives it its number. */
bool holds_add(Tenure *tenure, HeldPosting *posting, Error **error);
bool holds_read(Tenure *tenure, int64_t number, HeldCopy *copy, Error **error);
bool holds_update(Tenure *tenure, const HeldPosting *posting, Error **error);
bool holds_change_state(Tenure *tenure, int64_t number, HoldState state, Error **error);
void holds_remove(Tenure *tenure, const HeldPosting *posting);
/* The same for an event of Debezium's, which need not be read first: its row is too small to have pieces. */
void holds_remove_event(Tenure *tenure, int64_t number);
/* Whether what is held keeps the lane from taking more postings; and why, for the caller to free. */
bool holds_halt(const Tenure *tenure);
char *holds_halt_text(const Tenure *tenure);

/* transaction_repeats.c */

/* For an event that is to be the hold `number`, or INT64_MAX for a new one. If it has come before, one of the
 * two must go: either this sets `repeated`, or it removes the other. */
bool transaction_drop_repeat(Tenure *tenure, Slice id, const State *state, int64_t number, bool *repeated,
                             Error **error);

/* lacking_values.c */

/* Frees an event whose large value has come since, from a setup or another partition. Drops one
 * that a later event of its row makes moot. Stops once the records are crowded. */
bool lacking_values_review(Tenure *tenure, Error **error);

/* confirmation.c */

bool confirmation_take(Tenure *tenure, const Staged *confirmation, Error **error);
/* The state of a posting with this id, as far as confirmations go. It uses up one that came early. */
bool confirmation_claim(Tenure *tenure, Slice id, HoldState *state, Error **error);
/* At the end of a run. If that leaves the records crowded, commit and call it again. */
bool confirmations_expire(Tenure *tenure, Error **error);

/* accept.c and settle.c: an operator's commands. A step is idle once only the answer is left. */

/* Whether the command is for the problem that the lane's status shows now. */
bool accept_matches(const Tenure *tenure, const LaneCommand *command);
Step accept_step(Tenure *tenure, const LaneCommand *command, Error **error);
bool accept_answer(Tenure *tenure, const LaneCommand *command, Error **error);
Step settle_step(Tenure *tenure, const LaneCommand *command, Error **error);
bool settle_answer(Tenure *tenure, const LaneCommand *command, Error **error);
