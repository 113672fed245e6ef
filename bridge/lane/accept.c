/* An operator's `lanes accept`: a stopped lane saves what it can, gives up what its stop names, and answers.
 */
#include "base/log.h"
#include "journal/stop_losses.h"
#include "lane/tenure.h"

/* A command that waited in the topic must not accept a loss that has grown since. */
bool accept_matches(const Tenure *tenure, const LaneCommand *command)
{
    const LaneStatus *status = &tenure->checkpoint->status;
    json_auto_t *facts = lane_status_facts(status);
    if (stop_losses_need_force(facts) && !command->force)
        return false;
    /* A status of format 1 shows no facts, so there the whole text names the problem. */
    if (command->facts == NULL)
        return g_strcmp0(command->problem, status->problem) == 0;
    json_auto_t *seen = json_loads(command->facts, 0, NULL);
    return json_equal(seen, facts);
}

static bool may_accept(const Tenure *tenure, const LaneCommand *command)
{
    return tenure->stop != NULL && tenure->stop_cause != STOP_FOR_GOOD && accept_matches(tenure, command);
}

static void cut_after_all_staged(Tenure *tenure)
{
    for (guint i = 0; i < tenure->backlogs->len; i++) {
        InputMark *mark = ((Backlog *)tenure->backlogs->pdata[i])->mark;
        mark->cut = mark->staged;
    }
}

Step accept_step(Tenure *tenure, const LaneCommand *command, Error **error)
{
    if (!may_accept(tenure, command))
        return STEP_IDLE;
    if (tenure->checkpoint->share.open)
        return share_step(tenure, error);
    if (tenure->stop_cause != STOP_AT_INPUTS)
        return STEP_IDLE;
    /* What is staged may be the only copy, so it is published before the lane lets go of its old positions.
     */
    cut_after_all_staged(tenure);
    return batch_available(tenure) ? step_of(batch_publish(tenure, error)) : STEP_IDLE;
}

static bool answer(Tenure *tenure, const LaneCommand *command, const char *kind, const Error *problem,
                   Error **error)
{
    json_t *details = event_problem(problem);
    json_object_set_new(details, "commands", json_pack("[s]", command->id));
    return tenure_announce(tenure, kind, details, error);
}

static bool answer_unchanged(Tenure *tenure, const LaneCommand *command, Error **error)
{
    g_autoptr(Error) stop = tenure_stop_reason(tenure);
    return answer(tenure, command, stop ? "lane_stopped" : "lane_resumed", stop, error);
}

static bool lift_stop(Tenure *tenure, const LaneCommand *command, Error **error)
{
    g_autoptr(Error) remaining = NULL;
    g_autoptr(Error) given_up = NULL;
    if (!survey_accept(tenure, &given_up, &remaining, error))
        return false;
    if (remaining == NULL) {
        g_autoptr(Error) lifted = g_steal_pointer(&tenure->stop);
        log_warning("%s goes on; an operator accepted that %s", tenure->label, lifted->message);
        return answer(tenure, command, "lane_resumed", lifted, error);
    }
    /* What is given up is on record even if another problem stops the lane again at once. */
    if (given_up != NULL && !tenure_announce(tenure, "lane_resumed", event_problem(given_up), error))
        return false;
    return answer(tenure, command, "lane_stopped", remaining, error);
}

bool accept_answer(Tenure *tenure, const LaneCommand *command, Error **error)
{
    bool answered = may_accept(tenure, command) ? lift_stop(tenure, command, error)
                                                : answer_unchanged(tenure, command, error);
    tenure->ended = true;
    return answered && tenure_commit(tenure, error);
}
