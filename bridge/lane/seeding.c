/* A setup's rows, which come as commands. The checkpoint counts them, for `setup finish` to compare with what
 * it sent. */
#include "lane/tenure.h"

/* Format 1 has no place for the counts, so there the next run's tally tells of what is missing. */
static void tell_next_run(Tenure *tenure)
{
    if (tenure->lane.config->record_format == RECORD_FORMAT_1)
        tenure->checkpoint->share.tally.rejected++;
}

void seeds_note_left_out(Tenure *tenure)
{
    tenure->checkpoint->seeds_left_out++;
    tell_next_run(tenure);
}

bool seeds_take(Tenure *tenure, const LaneCommand *seed, Error **error)
{
    if (tenure->stop != NULL) {
        tell_next_run(tenure);
        return true;
    }
    tenure->checkpoint->seeds_taken++;
    return batch_seed(tenure, seed, error);
}
