/* One transaction: the packages and rejections of a batch, and last the checkpoint that has their TIDs. */
#include "base/limits.h"
#include "lane/tenure.h"

typedef struct {
    int64_t run;
    int64_t postings_left;
    int64_t bytes_left;
} Batch;

static bool take_from(Tenure *tenure, Backlog *backlog, Batch *batch, Error **error)
{
    const InputMark *mark = backlog->mark;
    while (batch->postings_left > 0 && batch->bytes_left > 0 && mark->offset < mark->cut) {
        const Staged *head;
        if (!backlog_head(backlog, &head, error))
            return false;
        if (head == NULL || head->offset >= mark->cut)
            break;
        if (!outputs_add(tenure->outputs, mark, head, backlog->chunk.layout, batch->run, error))
            return false;
        batch->postings_left--;
        batch->bytes_left -= (int64_t)head->body.size;
        backlog_pop(backlog);
    }
    return true;
}

bool batch_publish(Tenure *tenure, int64_t run, Error **error)
{
    if (tenure->outputs == NULL)
        tenure->outputs = outputs_new(&tenure->lane, tenure->writer, tenure->checkpoint);
    Batch batch = {run, tenure->lane.application->luw_documents, BATCH_BYTES_MAX};
    for (guint i = 0; i < tenure->backlogs->len; i++) {
        Backlog *backlog = tenure->backlogs->pdata[i];
        int64_t offset = backlog->mark->offset;
        if (!take_from(tenure, backlog, &batch, error))
            return false;
        bool done = backlog->postings == 0 || backlog->mark->offset >= backlog->mark->cut;
        if (done && backlog->mark->offset > offset && !backlog_rest(backlog, error))
            return false;
    }
    if (!outputs_flush(tenure->outputs, error) || !tenure_commit(tenure, error))
        return false;
    if (tenure->paused)
        store_reclaim(tenure->lane.store);
    return true;
}

bool batch_available(const Tenure *tenure)
{
    for (guint i = 0; i < tenure->backlogs->len; i++) {
        const InputMark *mark = ((const Backlog *)tenure->backlogs->pdata[i])->mark;
        if (mark->offset < MIN(mark->cut, mark->staged))
            return true;
    }
    return false;
}
