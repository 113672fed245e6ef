/* An operator's `lanes accept`: a stopped lane saves what it can, gives up what its stop names, and answers.
 */
#include "base/log.h"
#include "lane/tenure.h"

/* A command that waited in the topic must not accept a loss that has grown since. */
static bool may_accept(const Tenure *tenure, const LaneCommand *command)
{
    return tenure->stop != NULL && tenure->stop_cause != STOP_FOR_GOOD &&
           g_strcmp0(command->problem, tenure->checkpoint->status.problem) == 0;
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

static bool answer(Tenure *tenure, const LaneCommand *command, const char *kind, const char *problem,
                   Error **error)
{
    json_t *details = json_pack("{ss? s[s]}", "problem", problem, "commands", command->id);
    return tenure_announce(tenure, kind, details, error);
}

static bool answer_unchanged(Tenure *tenure, const LaneCommand *command, Error **error)
{
    if (tenure->stop != NULL)
        return answer(tenure, command, "lane_stopped", tenure->stop->message, error);
    if (holds_halt(tenure))
        return answer(tenure, command, "lane_stopped", tenure_status(tenure)->problem, error);
    return answer(tenure, command, "lane_resumed", NULL, error);
}

static bool lift_stop(Tenure *tenure, const LaneCommand *command, Error **error)
{
    g_autoptr(Error) remaining = NULL;
    g_autoptr(GString) given_up = g_string_new(NULL);
    if (!survey_accept(tenure, given_up, &remaining, error))
        return false;
    if (remaining == NULL) {
        g_autoptr(Error) lifted = g_steal_pointer(&tenure->stop);
        log_warning("%s goes on; an operator accepted that %s", tenure->label, lifted->message);
        return answer(tenure, command, "lane_resumed", lifted->message, error);
    }
    /* What is given up is on record even if another problem stops the lane again at once. */
    if (given_up->len > 0 &&
        !tenure_announce(tenure, "lane_resumed", json_pack("{ss}", "problem", given_up->str), error))
        return false;
    return answer(tenure, command, "lane_stopped", remaining->message, error);
}

bool accept_answer(Tenure *tenure, const LaneCommand *command, Error **error)
{
    bool answered = may_accept(tenure, command) ? lift_stop(tenure, command, error)
                                                : answer_unchanged(tenure, command, error);
    tenure->ended = true;
    return answered && tenure_commit(tenure, error);
}
