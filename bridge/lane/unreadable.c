/* A message in the command topic that the lane cannot read. The lane waits before it: for a newer deltaq, or
 * for an operator's `lanes accept`, which can only come behind it. */
#include "base/log.h"
#include "journal/stop_losses.h"
#include "lane/tenure.h"

Error *unreadable_problem(const Tenure *tenure, const Message *message, const Error *cause)
{
    const char *name = tenure->lane.application->name;
    g_autoptr(Error) loss = NULL;
    error_raise(&loss, ERROR_REFUSED, cause->code,
                "the lane takes no commands, since offset {offset} of {topic} partition {partition} {cause}",
                fact_text("topic", message->topic), fact_number("partition", message->partition),
                fact_number("offset", message->offset), fact_text("cause", cause->message));
    if (error_is(cause, CODE_COMMAND_FOREIGN)) {
        error_hint(&loss, "stop whoever writes there; `deltaq lanes accept %s` passes over all such messages",
                   name);
    } else {
        error_add_fact(&loss, fact_number(FACT_NEEDS_FORCE, 1));
        error_hint(&loss,
                   "run the deltaq that sent it on this node; `deltaq lanes accept %s --force` drops it",
                   name);
    }
    Error *problem = NULL;
    stop_losses_add(&problem, loss);
    return problem;
}

bool unreadable_is_waived(const Tenure *tenure, int64_t offset, const Error *problem)
{
    return error_is(problem, CODE_COMMAND_FOREIGN) && offset < tenure->history->waived_until;
}

bool unreadable_announce(Tenure *tenure, const Error *problem, Error **error)
{
    tenure->obstacle = error_copy(problem);
    g_autofree char *text = g_strjoin("; ", problem->message, problem->hint, NULL);
    log_warning("%s waits: %s", tenure->label, text);
    return tenure_announce(tenure, "lane_waiting", event_problem(problem), error) &&
           tenure_commit(tenure, error);
}

bool unreadable_waive(Tenure *tenure, const LaneCommand *accept, int64_t accept_offset, Error **error)
{
    g_autoptr(Error) waived = g_steal_pointer(&tenure->obstacle);
    log_warning("%s goes on; an operator accepted that %s", tenure->label, waived->message);
    tenure->history->waived_until = accept_offset;
    tenure->ended = true;
    json_t *details = event_problem(waived);
    json_object_set_new(details, "commands", json_pack("[s]", accept->id));
    return tenure_announce(tenure, "lane_resumed", details, error) && tenure_commit(tenure, error);
}
