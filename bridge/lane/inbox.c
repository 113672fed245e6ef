/* Carries out a lane's commands in order. Moving past one commits together with its effect. */
#include "base/limits.h"
#include "journal/topic_plan.h"
#include "lane/claims.h"
#include "lane/tenure.h"

typedef struct {
    int64_t offset;
    Witness witness;
    bool empty;        /* such as the tombstone of a command; nothing is lost by passing it */
    Error *unreadable; /* or why it is no command */
    char *unique_key;  /* NULL unless the command is to be erased */
    LaneCommand command;
} Letter;

static void letter_free(void *item)
{
    Letter *letter = item;
    lane_command_clear(&letter->command);
    error_free(letter->unreadable);
    g_free(letter->unique_key);
    g_free(letter);
}

static Journal commands_of(const Tenure *tenure)
{
    return (Journal){.topic = tenure->command_topic, .partition = tenure->lane.number};
}

static bool is_replaced_by(Tenure *tenure, const TopicInfo *info, bool *replaced, Error **error)
{
    const Checkpoint *checkpoint = tenure->checkpoint;
    const char *known = checkpoint->command_topic_id ? checkpoint->command_topic_id : "";
    if (known[0] != '\0' && info->id[0] != '\0') {
        *replaced = topic_ids_differ(known, info->id);
        return true;
    }
    const Witness *witness = &checkpoint->command_witness;
    Recognition recognition;
    bool asked;
    if (tenure->commands == NULL)
        asked = recognition_read(tenure, commands_of(tenure), witness, &recognition, error);
    else
        asked = recognition_glance(tenure, commands_of(tenure), witness, &recognition, error);
    if (!asked)
        return false;
    *replaced = recognition != PARTITION_SAME;
    return true;
}

bool inbox_is_replaced(Tenure *tenure, bool *replaced, Error **error)
{
    TopicInfo info;
    return topic_require_own(tenure->lane.kafka, tenure->command_topic, &info, error) &&
           is_replaced_by(tenure, &info, replaced, error);
}

/* Lane 0 has sent itself the open run's cut, and the topic has nothing that it has not taken. */
static bool lacks_own_cut(const Checkpoint *checkpoint, OffsetRange log)
{
    const Runs *runs = &checkpoint->runs;
    return runs->unreported > 0 && checkpoint->share.run < runs->number &&
           checkpoint->command_offset == log.end;
}

bool inbox_start(Tenure *tenure, Error **error)
{
    const LaneOptions *lane = &tenure->lane;
    TopicInfo info;
    OffsetRange log;
    bool replaced = false;
    if (!topic_require_own(lane->kafka, tenure->command_topic, &info, error) ||
        !kafka_offsets(lane->kafka, tenure->command_topic, lane->number, &log, error) ||
        !is_replaced_by(tenure, &info, &replaced, error))
        return false;
    Checkpoint *checkpoint = tenure->checkpoint;
    if (replaced || checkpoint->command_offset > log.end) {
        checkpoint->command_offset = 0;
        checkpoint->command_witness = (Witness){0};
        checkpoint->settling = (Settling){0};
        tenure->history->waived_until = 0;
        runs_start_over(&checkpoint->runs);
    } else if (lacks_own_cut(checkpoint, log)) {
        runs_start_over(&checkpoint->runs);
    }
    g_free(checkpoint->command_topic_id);
    checkpoint->command_topic_id = g_strdup(info.id);
    if (checkpoint->command_witness.end == 0)
        checkpoint->command_witness.since = checkpoint->command_offset;
    tenure->last_letter = checkpoint->command_witness;
    int64_t offset = MAX(checkpoint->command_offset, log.start);
    tenure->commands = kafka_reader_new(lane->kafka, &(ReaderOptions){MIB, lane->waker}, error);
    return tenure->commands != NULL &&
           kafka_reader_add(tenure->commands, tenure->command_topic, lane->number, offset, NULL, error);
}

void inbox_clear(Tenure *tenure)
{
    kafka_reader_free(tenure->commands);
    g_queue_clear_full(&tenure->inbox, letter_free);
    g_queue_clear_full(&tenure->spent_keys, g_free);
}

bool inbox_erase_spent(Tenure *tenure, Error **error)
{
    while (!g_queue_is_empty(&tenure->spent_keys)) {
        g_autofree char *key = g_queue_pop_head(&tenure->spent_keys);
        if (!lane_command_erase(tenure->writer, commands_of(tenure), key, error))
            return false;
    }
    return true;
}

static void receive(Tenure *tenure, const Message *message)
{
    witness_take(&tenure->last_letter, message);
    Letter *letter = g_new(Letter, 1);
    *letter = (Letter){
        .offset = message->offset,
        .witness = tenure->last_letter,
        .empty = message->value.size == 0,
    };
    g_queue_push_tail(&tenure->inbox, letter);
    if (letter->empty)
        return;
    g_autoptr(Error) cause = NULL;
    if (!lane_command_read(message, &letter->command, &cause))
        letter->unreadable = unreadable_problem(tenure, message, cause);
    /* A node that knows only format 1 would warn of a tombstone. */
    if (tenure->lane.config->record_format >= RECORD_FORMAT_2 && lane_command_key_is_unique(message->key))
        letter->unique_key = g_strndup((const char *)message->key.data, message->key.size);
}

/* librdkafka follows a topic that was made again without a word, so each fetch is vouched for. */
static bool fetch_letters(Tenure *tenure, Error **error)
{
    const Fetched *fetched;
    size_t count;
    if (!kafka_reader_fetch(tenure->commands, 0, &fetched, &count, error))
        return false;
    bool received = false;
    for (size_t i = 0; i < count; i++) {
        if (fetched[i].at_end)
            continue;
        receive(tenure, &fetched[i].message);
        received = true;
    }
    return !received || inbox_is_replaced(tenure, &tenure->ended, error);
}

static void move_past(Tenure *tenure, Letter *letter)
{
    tenure->checkpoint->command_offset = letter->offset + 1;
    tenure->checkpoint->command_witness = letter->witness;
    if (letter->unique_key != NULL)
        g_queue_push_tail(&tenure->spent_keys, g_steal_pointer(&letter->unique_key));
    tenure->changed |= !letter->empty;
}

/* Looks behind the unreadable letter for an operator's word. What else it finds there it drops, so that the
 * inbox does not grow: the next tenure fetches that again. */
static Step wait_before(Tenure *tenure, Letter *unreadable, Error **error)
{
    if (tenure->obstacle == NULL)
        return step_of(unreadable_announce(tenure, unreadable->unreadable, error));
    if (tenure->inbox.length == 1 && !fetch_letters(tenure, error))
        return STEP_FAILED;
    if (tenure->ended)
        return STEP_WORKED;
    if (tenure->inbox.length == 1)
        return STEP_IDLE;
    Letter *later = g_queue_pop_nth(&tenure->inbox, 1);
    bool done = true;
    if (later->unreadable == NULL && later->command.kind == COMMAND_ACCEPT &&
        accept_matches(tenure, &later->command)) {
        move_past(tenure, unreadable);
        done = unreadable_waive(tenure, &later->command, later->offset, error);
    }
    letter_free(later);
    return step_of(done);
}

/* Whether there is nothing to do for it. The `lanes accept` that waived others has had its answer. */
static bool is_void(const Tenure *tenure, const Letter *letter)
{
    if (letter->unreadable != NULL)
        return unreadable_is_waived(tenure, letter->offset, letter->unreadable);
    return letter->empty || (letter->offset > 0 && letter->offset == tenure->history->waived_until);
}

/* Work that takes steps of its own, while the command stays in the inbox. */
static Step prepare(Tenure *tenure, const LaneCommand *command, Error **error)
{
    if (command->kind == COMMAND_ACCEPT)
        return accept_step(tenure, command, error);
    if (command->kind == COMMAND_SEED)
        return claims_prepare_seeds(tenure, command, error) ? STEP_IDLE : STEP_FAILED;
    return command->kind == COMMAND_SETTLE ? settle_step(tenure, command, error) : STEP_IDLE;
}

static bool carry_out(Tenure *tenure, const LaneCommand *command, Error **error)
{
    switch (command->kind) {
    case COMMAND_RUN:
        runs_want(tenure, command->id);
        return true;
    case COMMAND_PUBLISH:
        share_open(tenure, command);
        return true;
    case COMMAND_REPORT:
        return runs_take_report(tenure, command, error);
    case COMMAND_ACCEPT:
        return accept_answer(tenure, command, error);
    case COMMAND_SETTLE:
        return settle_answer(tenure, command, error);
    case COMMAND_JOB:
        return runs_set_paused(tenure, command, error);
    case COMMAND_CLAIM_KEYS:
        return claims_start(tenure, error);
    case COMMAND_SEED:
        return seeds_take(tenure, command, error);
    }
    g_assert_not_reached();
}

Step inbox_step(Tenure *tenure, Error **error)
{
    if (g_queue_is_empty(&tenure->inbox) && !fetch_letters(tenure, error))
        return STEP_FAILED;
    Letter *letter = g_queue_peek_head(&tenure->inbox);
    if (letter == NULL)
        return STEP_IDLE;
    if (tenure->ended)
        return STEP_WORKED;
    if (is_void(tenure, letter)) {
        move_past(tenure, letter);
        letter_free(g_queue_pop_head(&tenure->inbox));
        return STEP_WORKED;
    }
    if (letter->unreadable != NULL)
        return wait_before(tenure, letter, error);
    CommandKind kind = letter->command.kind;
    /* A cut may name partitions that the lane has not met, and a stop may have passed or begun. */
    if ((kind == COMMAND_PUBLISH || kind == COMMAND_ACCEPT) && !survey_again(tenure, error))
        return STEP_FAILED;
    if (tenure->ended)
        return STEP_WORKED;
    Step preparing = prepare(tenure, &letter->command, error);
    if (preparing != STEP_IDLE)
        return preparing;
    move_past(tenure, letter);
    bool done = carry_out(tenure, &letter->command, error);
    letter_free(g_queue_pop_head(&tenure->inbox));
    return step_of(done);
}
