/* A lane's part of a collective run: publish up to the cut, then report to lane 0. */
#include <inttypes.h>

#include "base/log.h"
#include "lane/tenure.h"
#include "lane/turns.h"

/* An open transaction below the cut usually ends at once. After this long, what is stable goes ahead. */
#define PATIENCE_US (1 * SECOND_US)

void share_open(Tenure *tenure, const LaneCommand *publish)
{
    Checkpoint *checkpoint = tenure->checkpoint;
    checkpoint->share.run = publish->run;
    checkpoint->share.open = true;
    checkpoint->share.opened_at_us = tenure->now_us;
    for (guint i = 0; i < checkpoint->inputs->len; i++)
        ((InputMark *)checkpoint->inputs->pdata[i])->cut = 0;
    for (guint i = 0; i < publish->cut->len; i++) {
        const CutPosition *position = publish->cut->pdata[i];
        InputMark *input = checkpoint_input(checkpoint, position->topic, position->partition);
        if (input != NULL)
            input->cut = position->offset;
    }
    tenure->run_asked = false;
}

/* How far staging has come towards the cut. */
typedef struct {
    int64_t postings; /* staged, and surely before the cut */
    /* One that is not staged up to its cut; if possible, one that is still fetching. */
    const Backlog *lacking;
    bool reached; /* nothing before the cut is left to publish */
} Headway;

static Headway headway_of(const Tenure *tenure)
{
    Headway headway = {.reached = true};
    bool halted = holds_halt(tenure);
    for (guint i = 0; i < tenure->backlogs->len; i++) {
        const Backlog *backlog = tenure->backlogs->pdata[i];
        const InputMark *mark = backlog->mark;
        if (halted && !backlog->has_signals)
            continue;
        headway.reached &= mark->offset >= mark->cut;
        if (mark->staged <= mark->cut)
            headway.postings += backlog->postings;
        if (mark->staged < mark->cut && (headway.lacking == NULL || backlog_is_fetching(backlog)))
            headway.lacking = backlog;
    }
    return headway;
}

bool share_lacks_postings(const Tenure *tenure)
{
    if (!tenure->checkpoint->share.open)
        return false;
    Headway headway = headway_of(tenure);
    /* A merge needs every partition's head, and a posting should not be held for a confirmation that is on
     * its way. */
    const Application *application = tenure->lane.application;
    bool needs_all = turns_merge(tenure) || application_confirms(application);
    return headway.lacking != NULL && (needs_all || headway.postings < application->luw_documents);
}

static bool report(Tenure *tenure, Error **error)
{
    Share *share = &tenure->checkpoint->share;
    g_auto(LaneCommand) command = {.kind = COMMAND_REPORT, .run = share->run, .tally = share->tally};
    const LaneStatus *status = tenure_status(tenure);
    command.tally.held = status->held;
    if (status->state == LANE_STOPPED) {
        command.problem = g_strdup_printf("%s is stopped: %s", tenure->label, status->problem);
        command.code = g_strdup(status->code);
    }
    *share = (Share){.run = share->run};
    g_clear_pointer(&tenure->waiting, g_free);
    g_clear_pointer(&tenure->setback, g_free);
    tenure->waiting_since_us = tenure->staging_since_us = 0;
    tenure_tell_lag_tools(tenure);
    if (!tenure_send(tenure, 0, &command, error) || !tenure_commit(tenure, error))
        return false;
    store_reclaim(tenure->lane.store);
    return true;
}

/* The chores may fill several transactions, so the report waits for a step in which they leave room. */
static bool finish(Tenure *tenure, Error **error)
{
    if (!confirmations_expire(tenure, error) || !tidying_after_run(tenure, error))
        return false;
    return records_crowded(tenure->records) ? tenure_commit(tenure, error) : report(tenure, error);
}

static bool find_holds_to_release(Tenure *tenure)
{
    return waiting_list_has_ready(tenure->waiting_list) ||
           (tenure->transactions != NULL && transactions_break_circle(tenure->transactions));
}

static bool announce_wait(Tenure *tenure, const InputMark *mark, Error **error)
{
    int64_t run = tenure->checkpoint->share.run;
    if (tenure->outage != NULL)
        tenure->waiting = g_strdup_printf("run %" PRId64 " waits: %s", run, tenure->outage);
    else
        tenure->waiting =
            g_strdup_printf("run %" PRId64 " waits for a producer's open transaction at offset %" PRId64
                            " of %s partition %d",
                            run, mark->staged, mark->topic, mark->partition);
    log_warning("%s: %s", tenure->label, tenure->waiting);
    json_t *details = json_pack("{sI ss}", "run", (json_int_t)run, "problem", tenure->waiting);
    return tenure_announce(tenure, "run_waiting", details, error) && tenure_commit(tenure, error);
}

/* Whether all that the share lacks has lain behind an open transaction for a while. */
static bool is_blocked(Tenure *tenure, const Backlog *lacking)
{
    if (backlog_is_fetching(lacking))
        tenure->waiting_since_us = 0;
    else if (tenure->waiting_since_us == 0)
        tenure->waiting_since_us = tenure->now_us;
    return tenure->waiting_since_us != 0 && tenure_elapsed(tenure, tenure->waiting_since_us, PATIENCE_US);
}

Step share_step(Tenure *tenure, Error **error)
{
    const Share *share = &tenure->checkpoint->share;
    if (!share->open)
        return STEP_IDLE;
    if (tenure->stop != NULL)
        return step_of(report(tenure, error));
    Headway headway = headway_of(tenure);
    if (headway.reached) {
        if (!lacking_values_review(tenure, error))
            return STEP_FAILED;
        if (!find_holds_to_release(tenure))
            return step_of(finish(tenure, error));
    }
    const Backlog *lacking = headway.lacking;
    bool stalled = lacking != NULL && tenure->outage != NULL;
    bool blocked = lacking != NULL && !stalled && is_blocked(tenure, lacking);
    if (batch_available(tenure) && (blocked || tenure->paused || !share_lacks_postings(tenure)))
        return step_of(batch_publish(tenure, error));
    if ((blocked || stalled) && tenure->waiting == NULL)
        return step_of(announce_wait(tenure, lacking->mark, error));
    return STEP_IDLE;
}
