/* Carries out a lane's commands in order. Moving past one commits together with its effect. */
#include <inttypes.h>

#include "base/limits.h"
#include "base/log.h"
#include "journal/topic_plan.h"
#include "lane/claims.h"
#include "lane/tenure.h"

typedef struct {
    int64_t offset;
    LaneCommand command;
} Letter;

static void letter_free(void *letter)
{
    lane_command_clear(&((Letter *)letter)->command);
    g_free(letter);
}

bool inbox_start(Tenure *tenure, Error **error)
{
    const LaneOptions *lane = &tenure->lane;
    TopicInfo info;
    OffsetRange log;
    if (!topic_require_own(lane->kafka, tenure->command_topic, &info, error) ||
        !kafka_offsets(lane->kafka, tenure->command_topic, lane->number, &log, error))
        return false;
    Checkpoint *checkpoint = tenure->checkpoint;
    if (checkpoint->command_offset > log.end ||
        (checkpoint->command_topic_id && topic_ids_differ(checkpoint->command_topic_id, info.id))) {
        checkpoint->command_offset = 0;
        checkpoint->settling = (Settling){0};
        runs_start_over(&checkpoint->runs);
    }
    g_free(checkpoint->command_topic_id);
    checkpoint->command_topic_id = g_strdup(info.id);
    int64_t offset = MAX(checkpoint->command_offset, log.start);
    tenure->commands = kafka_reader_new(lane->kafka, &(ReaderOptions){MIB, lane->waker}, error);
    return tenure->commands != NULL &&
           kafka_reader_add(tenure->commands, tenure->command_topic, lane->number, offset, NULL, error);
}

void inbox_clear(Tenure *tenure)
{
    kafka_reader_free(tenure->commands);
    g_queue_clear_full(&tenure->inbox, letter_free);
}

static void receive(Tenure *tenure, const Message *message)
{
    g_autoptr(Error) error = NULL;
    Letter *letter = g_new0(Letter, 1);
    letter->offset = message->offset;
    if (lane_command_decode(message->value, &letter->command, &error)) {
        g_queue_push_tail(&tenure->inbox, letter);
        return;
    }
    log_warning("%s skips offset %" PRId64 " of %s: %s", tenure->label, message->offset, message->topic,
                error->message);
    letter_free(letter);
}

static bool fetch_letters(Tenure *tenure, Error **error)
{
    const Fetched *fetched;
    size_t count;
    if (!kafka_reader_fetch(tenure->commands, 0, &fetched, &count, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        if (!fetched[i].at_end)
            receive(tenure, &fetched[i].message);
    }
    return true;
}

/* Work that takes steps of its own, while the command stays in the inbox. */
static Step prepare(Tenure *tenure, const LaneCommand *command, Error **error)
{
    if (command->kind == COMMAND_ACCEPT)
        return accept_step(tenure, command, error);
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
    CommandKind kind = letter->command.kind;
    /* A cut may name partitions that the lane has not met, and a stop may have passed or begun. */
    if ((kind == COMMAND_PUBLISH || kind == COMMAND_ACCEPT) && !survey_again(tenure, error))
        return STEP_FAILED;
    if (tenure->ended)
        return STEP_WORKED;
    Step preparing = prepare(tenure, &letter->command, error);
    if (preparing != STEP_IDLE)
        return preparing;
    tenure->checkpoint->command_offset = letter->offset + 1;
    tenure->changed = true;
    bool done = carry_out(tenure, &letter->command, error);
    letter_free(g_queue_pop_head(&tenure->inbox));
    return step_of(done);
}
