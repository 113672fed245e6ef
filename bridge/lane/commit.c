/* Ending a lane's transaction, and what may go into one beside packages. */
#include "base/log.h"
#include "journal/topic_plan.h"
#include "kafka/group.h"
#include "lane/claims.h"
#include "lane/tenure.h"

/* How stale `deltaq queues` may be. */
#define STATUS_INTERVAL_US (500 * MILLISECOND_US)

Error *tenure_stop_reason(const Tenure *tenure)
{
    if (tenure->stop != NULL)
        return error_copy(tenure->stop);
    Error *halt = NULL;
    if (tenure->records != NULL && holds_halt(tenure)) {
        g_autofree char *text = holds_halt_text(tenure);
        error_raise(&halt, ERROR_REFUSED, CODE_LANE_HALTED, "{reason}", fact_text("reason", text));
    }
    return halt;
}

static LaneState state_of(const Tenure *tenure, Error **problem)
{
    g_autoptr(Error) stop = tenure_stop_reason(tenure);
    /* The obstacle comes first: behind it, no command for the stop would be taken. */
    if (tenure->obstacle != NULL) {
        *problem = error_copy(tenure->obstacle);
        return stop ? LANE_STOPPED : LANE_WAITING;
    }
    if (stop != NULL) {
        *problem = g_steal_pointer(&stop);
        return LANE_STOPPED;
    }
    if (tenure->outage != NULL) {
        error_raise(problem, ERROR_UNAVAILABLE, "registry_away", "{reason}",
                    fact_text("reason", tenure->outage));
        return LANE_WAITING;
    }
    if (!claims_check_wait(tenure, problem))
        return LANE_WAITING;
    if (tenure->waiting != NULL) {
        error_raise(problem, ERROR_UNAVAILABLE, "transaction_open", "{reason}",
                    fact_text("reason", tenure->waiting));
        return LANE_WAITING;
    }
    if (tenure->setback != NULL && tenure->checkpoint->share.open) {
        error_raise(problem, ERROR_FAILED, "run_set_back", "the run goes on after an error: {reason}",
                    fact_text("reason", tenure->setback));
        return LANE_RUNNING;
    }
    if (tenure->paused)
        error_raise(problem, ERROR_FAILED, "disk_full",
                    "staging is paused, because the store's disk is nearly full");
    if (tenure->checkpoint->share.open || tenure->checkpoint->runs.unreported > 0)
        return LANE_RUNNING;
    return tenure->paused ? LANE_PAUSED : LANE_IDLE;
}

const LaneStatus *tenure_status(Tenure *tenure)
{
    LaneStatus *status = &tenure->checkpoint->status;
    g_autoptr(Error) problem = NULL;
    checkpoint_set_state(tenure->checkpoint, state_of(tenure, &problem), NULL);
    if (problem != NULL) {
        status->problem = g_strjoin("; ", problem->message, problem->hint, NULL);
        status->code = g_strdup(problem->code);
        status->facts = json_dumps(problem->facts, JSON_COMPACT);
    }
    if (tenure->waiting_list != NULL)
        status->held = waiting_list_count(tenure->waiting_list);
    status->postings = status->bytes = status->oldest_us = 0;
    for (guint i = 0; i < tenure->backlogs->len; i++) {
        const Backlog *backlog = tenure->backlogs->pdata[i];
        if (backlog->has_signals)
            continue;
        int64_t oldest_us = backlog_oldest_us(backlog);
        if (backlog->postings > 0 && (status->postings == 0 || oldest_us < status->oldest_us))
            status->oldest_us = oldest_us;
        status->postings += backlog->postings;
        status->bytes += backlog->bytes;
    }
    return status;
}

/* Whoever sees postings as staged may let them expire, so they count only once the store's log is synced. A
 * store that cannot sync does not fail the commit: on a full disk, publishing is what makes room. */
static void sync_or_leave_uncounted(Tenure *tenure)
{
    bool has_staged = false;
    for (guint i = 0; i < tenure->backlogs->len; i++)
        has_staged |= ((const Backlog *)tenure->backlogs->pdata[i])->postings > 0;
    if (tenure->synced || !has_staged)
        return;
    tenure->synced = store_sync(tenure->lane.store, NULL);
    if (!tenure->synced)
        tenure->checkpoint->status.postings = tenure->checkpoint->status.bytes = 0;
}

bool tenure_fail_journal_replaced(const Tenure *tenure, Error **error)
{
    return error_raise(error, ERROR_FAILED, "journal_replaced",
                       "{topic} was made again or cut short under the lane",
                       fact_text("topic", tenure->state_topic));
}

/* A checkpoint in a journal that was made again would vouch for images and holds that are not there. */
static bool check_landing(Tenure *tenure, int64_t previous_offset, Error **error)
{
    if (!kafka_writer_flush(tenure->writer, error))
        return false;
    return tenure->landing.first_offset > previous_offset || tenure_fail_journal_replaced(tenure, error);
}

bool tenure_commit(Tenure *tenure, Error **error)
{
    if (!staging_secure(tenure, error) || !inbox_erase_spent(tenure, error))
        return false;
    tenure_status(tenure);
    sync_or_leave_uncounted(tenure);
    if (tenure->transactions != NULL)
        transactions_save(tenure->transactions);
    Records *records = tenure->records;
    Journal journal = {tenure->state_topic, tenure->lane.number};
    int64_t previous_offset = tenure->landing.last_offset;
    tenure->landing = (Landing){0};
    if ((records != NULL && !records_append(records, tenure->writer, &tenure->landing, error)) ||
        !checkpoint_append(tenure->writer, journal, tenure->lane.config->record_format, tenure->checkpoint,
                           &tenure->landing, error) ||
        !check_landing(tenure, previous_offset, error) || !kafka_writer_commit(tenure->writer, error) ||
        (records != NULL &&
         !records_committed(records, tenure->landing.last_offset + 1, tenure->now_us, error)))
        return false;
    tenure->changed = false;
    tenure->committed_at_us = tenure->now_us;
    for (guint i = 0; i < tenure->backlogs->len; i++) {
        Backlog *backlog = tenure->backlogs->pdata[i];
        queue_drop(backlog->queue, backlog->mark->offset);
    }
    /* A step may commit several times, so this cannot wait for its end. */
    if (!kafka_writer_reusable(tenure->writer))
        return error_raise(error, ERROR_FAILED, CODE_PRODUCER_SPENT, "a commit sent EndTxn twice");
    return true;
}

Step tenure_commit_changes(Tenure *tenure, Error **error)
{
    if (!tenure->changed || !tenure_elapsed(tenure, tenure->committed_at_us, STATUS_INTERVAL_US))
        return STEP_IDLE;
    if (!tenure_commit(tenure, error))
        return STEP_FAILED;
    tenure_tell_lag_tools(tenure);
    return STEP_WORKED;
}

void tenure_tell_lag_tools(Tenure *tenure)
{
    const GPtrArray *inputs = tenure->checkpoint->inputs;
    g_autofree Position *positions = g_new(Position, inputs->len);
    int64_t sum = inputs->len;
    for (guint i = 0; i < inputs->len; i++) {
        const InputMark *input = inputs->pdata[i];
        positions[i] = (Position){input->topic, input->partition, input->offset};
        sum += input->offset;
    }
    if (sum == tenure->positions_told || tenure->stop != NULL)
        return;
    tenure->positions_told = sum;
    g_autoptr(Error) error = NULL;
    g_autofree char *group = group_of_positions(tenure->lane.config, tenure->lane.application);
    if (kafka_group_set_offsets(tenure->lane.kafka, group, positions, inputs->len, &error))
        return;
    log_warning("%s: lag tools will show old positions: %s", tenure->label, error->message);
    /* A coordinator that has moved is found at the next attempt. */
    if (error->kind == ERROR_FAILED || error->kind == ERROR_UNAVAILABLE)
        tenure->positions_told = 0;
}

bool tenure_announce(Tenure *tenure, const char *kind, json_t *details, Error **error)
{
    json_t *event = event_new(kind, tenure->lane.application, tenure->now_us);
    json_object_set_new(event, "lane", json_integer(tenure->lane.number));
    json_object_update_new(event, details);
    return event_append(tenure->writer, tenure->lane.config, event, error);
}

bool tenure_send(Tenure *tenure, int32_t lane, const LaneCommand *command, Error **error)
{
    return lane_command_send(tenure->writer, (Journal){tenure->command_topic, lane},
                             tenure->lane.config->record_format, tenure->lane.number, command, error);
}
