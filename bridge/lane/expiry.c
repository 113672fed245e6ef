/* Asks for a run, whatever the schedule, before staged postings can expire from their topic: a node without
 * this store could not stage them again. */
#include "base/log.h"
#include "lane/tenure.h"

/* A backfill with old timestamps is due at once; this keeps it from making a run of every chunk. */
#define EXPIRY_GRACE_US MINUTE_US

/* An estimate of what the largest backlog takes up in its partition. */
static double largest_input_bytes(const Tenure *tenure)
{
    int64_t bytes = 0;
    for (guint i = 0; i < tenure->backlogs->len; i++)
        bytes = MAX(bytes, ((const Backlog *)tenure->backlogs->pdata[i])->bytes);
    return (double)bytes * (double)(tenure->fetched_bytes + 1) /
           (double)(tenure->converted_bytes + tenure->gathered_bytes + 1);
}

static bool is_near_expiry(Tenure *tenure)
{
    Retention retention = tenure->retention;
    int64_t oldest_us = INSTANT_NEVER;
    for (guint i = 0; i < tenure->backlogs->len; i++) {
        const Backlog *backlog = tenure->backlogs->pdata[i];
        if (backlog->postings > 0)
            oldest_us = MIN(oldest_us, backlog_oldest_us(backlog));
    }
    if (oldest_us == INSTANT_NEVER && !tenure->paused) {
        tenure->staging_since_us = 0;
        return false;
    }
    if (tenure->staging_since_us == 0 || tenure->staging_since_us > tenure->now_us)
        tenure->staging_since_us = tenure->now_us;
    if (retention.partition_bytes >= 0 && largest_input_bytes(tenure) > (double)retention.partition_bytes / 2)
        return true;
    oldest_us = MIN(oldest_us, tenure->staging_since_us);
    return retention.age_us >= 0 && tenure->now_us - oldest_us >= retention.age_us / 2 &&
           tenure_elapsed(tenure, tenure->staging_since_us, MIN(EXPIRY_GRACE_US, retention.age_us / 4));
}

Step expiry_step(Tenure *tenure, Error **error)
{
    if (tenure->stop != NULL || tenure->checkpoint->share.open || tenure->run_asked || holds_halt(tenure) ||
        !is_near_expiry(tenure))
        return STEP_IDLE;
    log_info("%s asks for a run, before postings can expire from their topic", tenure->label);
    tenure->run_asked = true;
    return step_of(tenure_send(tenure, 0, &(LaneCommand){.kind = COMMAND_RUN}, error) &&
                   tenure_commit(tenure, error));
}
