/* A truncate deletes all its table's images: a posting's worth in each batch, for as many as that takes. */
#include "base/limits.h"
#include "base/log.h"
#include "lane/batch.h"

#define UNORDERED                                                                                            \
    "the table was truncated, but with several partitions it is unknown which rows came before that; "       \
    "`held retry` with this posting's --offsets deletes all the rows that its lane has then"

typedef struct {
    Tenure *tenure;
    Statement deletion;
    int64_t images;
    int64_t bytes;
} Truncation;

static bool announce(Tenure *tenure, const char *kind, const char *topic, const char *problem, Error **error)
{
    log_warning("%s, %s: %s", tenure->label, topic, problem);
    json_t *event = tenure_event(tenure, kind);
    json_object_update_new(event, json_pack("{ss ss}", "topic", topic, "problem", problem));
    return event_append(tenure->writer, tenure->lane.config, event, error);
}

/* What was held of the table before the truncate is moot. */
static bool drop_holds(Tenure *tenure, const char *topic, int64_t before, Error **error)
{
    g_auto(HeldCopy) copy = {0};
    for (const Hold *hold = waiting_list_from(tenure->waiting_list, 0);
         hold != NULL && hold->number < before && !records_crowded(tenure->records);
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

static bool delete_image(void *context, Slice name, Slice image, Error **error)
{
    Truncation *truncation = context;
    Tenure *tenure = truncation->tenure;
    truncation->deletion.state.name = name;
    truncation->bytes += (int64_t)(name.size + image.size);
    tenure->truncated_to.size = 0;
    buffer_append(&tenure->truncated_to, name);
    return deriver_take(tenure->deriver, &truncation->deletion, &(bool){0}, error) &&
           ++truncation->images < TRUNCATE_STEP_ROWS && truncation->bytes < TRUNCATE_STEP_BYTES;
}

/* Only committed images can be listed, so unless it is `done`, the batch must end. */
static bool truncate_some(Batch *batch, const char *topic, int64_t number, const Statement *statement,
                          bool *done, Error **error)
{
    Tenure *tenure = batch->tenure;
    *done = false;
    if (tenure->truncated_to.size == 0 && !drop_holds(tenure, topic, number, error))
        return false;
    if (!records_all_committed(tenure->records))
        return true;
    g_autofree char *prefix = g_strndup((const char *)statement->state.name.data, statement->state.name.size);
    /* A seek from the start would have to pass all that is deleted so far. */
    g_auto(Buffer) from = {0};
    if (tenure->truncated_to.size > strlen(prefix) &&
        memcmp(tenure->truncated_to.data, prefix, strlen(prefix)) == 0)
        buffer_append(&from, buffer_slice(&tenure->truncated_to));
    Truncation truncation = {tenure, .deletion = *statement};
    deriver_begin(tenure->deriver);
    if (!records_each_from(tenure->records, prefix, buffer_slice(&from), delete_image, &truncation, error))
        return false;
    if (truncation.images > 0)
        return derived_publish(batch, error);
    *done = true;
    tenure->truncated_to.size = 0;
    return announce(tenure, "table_truncated", topic, "the table was truncated, so all its rows are deleted",
                    error);
}

bool truncate_take(Batch *batch, const Backlog *backlog, const Statement *statement, bool *done,
                   Error **error)
{
    const char *topic = backlog->mark->topic;
    /* Held, it is no part of its source transaction, which has no reason to wait for an operator. */
    Backlog apart = *backlog;
    apart.head.id = (Slice){0};
    *done = true;
    bool unordered = checkpoint_topic(batch->tenure->checkpoint, topic)->partitions > 1;
    bool taken = unordered ? batch_hold(batch, &apart, HOLD_UNDERIVED, UNORDERED, error) &&
                                 announce(batch->tenure, "truncate_held", topic, UNORDERED, error)
                           : truncate_some(batch, topic, INT64_MAX, statement, done, error);
    batch->tenure->checkpoint->share.tally.postings += *done;
    return taken;
}

bool truncate_release(Batch *batch, const HeldPosting *posting, Error **error)
{
    g_autofree char *topic = g_strndup((const char *)posting->topic.data, posting->topic.size);
    Statement statement = held_statement(posting);
    bool done = false;
    if (!truncate_some(batch, topic, posting->number, &statement, &done, error))
        return false;
    if (done)
        holds_remove(batch->tenure, posting);
    else
        batch->postings_left = 0;
    batch->tenure->checkpoint->share.tally.released += done;
    return true;
}
