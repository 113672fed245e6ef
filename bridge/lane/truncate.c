/* A truncate deletes each of its table's images as a posting of its own, in as many batches as that takes. */
#include "base/log.h"
#include "lane/batch.h"

typedef struct {
    Batch *batch;
    Statement deletion;
    bool found;
} Truncation;

static bool drop_holds(Tenure *tenure, const char *topic, Error **error)
{
    g_auto(HeldCopy) copy = {0};
    for (const Hold *hold = waiting_list_from(tenure->waiting_list, 0);
         hold != NULL && !records_crowded(tenure->records);
         hold = waiting_list_from(tenure->waiting_list, copy.posting.number + 1)) {
        if (!holds_read(tenure, hold->number, &copy, error))
            return false;
        if (slice_equal(copy.posting.topic, slice_of_text(topic))) {
            holds_remove(tenure, &copy.posting);
            tenure->checkpoint->share.tally.superseded++;
        }
    }
    return true;
}

static bool delete_image(void *context, Slice name, G_GNUC_UNUSED Slice image, Error **error)
{
    Truncation *truncation = context;
    Batch *batch = truncation->batch;
    Tenure *tenure = batch->tenure;
    truncation->found = true;
    truncation->deletion.state.name = name;
    tenure->truncated_to.size = 0;
    buffer_append(&tenure->truncated_to, name);
    deriver_begin(tenure->deriver);
    return deriver_take(tenure->deriver, &truncation->deletion, &(bool){0}, error) &&
           derived_publish(batch, error) && batch->postings_left > 0 && batch->bytes_left > 0 &&
           !records_crowded(tenure->records);
}

static bool announce(Tenure *tenure, const char *topic, Error **error)
{
    log_warning("%s has deleted all rows of the table in %s, which was truncated", tenure->label, topic);
    json_t *event = tenure_event(tenure, "table_truncated");
    json_object_set_new(event, "topic", json_string(topic));
    return event_append(tenure->writer, tenure->lane.config, event, error);
}

/* Only committed images can be listed. Whatever is held of the table came before the truncate, so is moot. */
bool truncate_some(Batch *batch, const Backlog *backlog, const Statement *statement, bool *done,
                   Error **error)
{
    Tenure *tenure = batch->tenure;
    *done = false;
    if (tenure->truncated_to.size == 0 && !drop_holds(tenure, backlog->mark->topic, error))
        return false;
    if (!records_all_committed(tenure->records))
        return true;
    g_autofree char *prefix = g_strndup((const char *)statement->state.name.data, statement->state.name.size);
    g_auto(Buffer) from = {0};
    if (tenure->truncated_to.size > strlen(prefix) &&
        memcmp(tenure->truncated_to.data, prefix, strlen(prefix)) == 0)
        buffer_append(&from, buffer_slice(&tenure->truncated_to));
    Truncation truncation = {batch, *statement, false};
    if (!records_each_from(tenure->records, prefix, buffer_slice(&from), delete_image, &truncation, error))
        return false;
    if (truncation.found)
        return true;
    *done = true;
    tenure->truncated_to.size = 0;
    tenure->checkpoint->share.tally.postings++;
    return announce(tenure, backlog->mark->topic, error);
}
