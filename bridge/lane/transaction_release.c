/* A source transaction goes out as one posting. */
#include "base/log.h"
#include "lane/batch.h"

/* NULL if these events are all of it, or its last part. */
static const char *cause_of_split(const Transaction *transaction, guint events)
{
    if (!transaction_is_complete(transaction))
        return "it has filled `max_held`, or an operator said so";
    if (events < transaction->members.length)
        return transaction->clear == transaction->members.tail
                   ? "it is too large for one posting"
                   : "other events stand between its own under one Kafka key";
    if (transaction->gone == 0 || transaction->gone < transaction->expected)
        return NULL;
    if (transaction->remembered == transaction->gone)
        return "its end did not count them; see that `table` names each datasource's table";
    return events < transaction->expected ? "it has come again, and the lane could not recognize it" : NULL;
}

static bool announce_split(Tenure *tenure, const Transaction *transaction, const char *cause, Error **error)
{
    g_autofree char *id = g_utf8_make_valid((const char *)transaction->id.data, (gssize)transaction->id.size);
    g_autofree char *problem = g_strdup_printf(
        "a part of the source transaction %s is published without the rest, because %s", id, cause);
    log_warning("%s: %s", tenure->label, problem);
    json_t *details = json_pack("{ss ss}", "transaction", id, "problem", problem);
    return tenure_announce(tenure, "transaction_split", details, error);
}

/* Drops what its truncates make moot, so that they can go first. Unless it is `clear`, the batch must end. */
static bool clear_the_way(Tenure *tenure, const Transaction *transaction, bool *clear, Error **error)
{
    bool committed = records_all_committed(tenure->records);
    g_auto(HeldCopy) copy = {0};
    *clear = true;
    for (const GList *link = transaction->members.tail; link != NULL && *clear; link = link->prev) {
        const Member *member = link->data;
        if (!member->truncates)
            continue;
        if (committed && (!holds_read(tenure, member->hold->number, &copy, error) ||
                          !truncate_drop_holds(tenure, copy.posting.topic, member->hold->number, error)))
            return false;
        *clear = committed && !records_crowded(tenure->records);
    }
    return true;
}

static bool take_truncates(Tenure *tenure, const GPtrArray *events, TruncateStep *step, HeldCopy *copy,
                           Error **error)
{
    for (guint i = 0; i < events->len && !step->full; i++) {
        if (!member_at(events, i)->truncates)
            continue;
        if (!holds_read(tenure, member_at(events, i)->hold->number, copy, error))
            return false;
        Statement statement = held_statement(&copy->posting);
        if (!truncate_delete_images(tenure, &statement, step, error))
            return false;
    }
    return true;
}

/* After an error, `copy` has the event that is to blame. */
static bool take_rows(Tenure *tenure, const GPtrArray *events, HeldCopy *copy, Error **error)
{
    for (guint i = 0; i < events->len; i++) {
        if (member_at(events, i)->truncates)
            continue;
        if (!holds_read(tenure, member_at(events, i)->hold->number, copy, error))
            return false;
        Statement statement = held_statement(&copy->posting);
        if (!deriver_take(tenure->deriver, &statement, &(bool){0}, error))
            return false;
    }
    return true;
}

static bool remove_event(Tenure *tenure, const Member *member, HeldCopy *copy, Error **error)
{
    if (member->truncates && (!holds_read(tenure, member->hold->number, copy, error) ||
                              !truncate_announce(tenure, copy->posting.topic, error)))
        return false;
    holds_remove_event(tenure, member->hold->number);
    return true;
}

static bool publish(Batch *batch, const Transaction *transaction, const GPtrArray *events, Error **error)
{
    Tenure *tenure = batch->tenure;
    g_auto(HeldCopy) copy = {0};
    TruncateStep step = {0};
    bool first_step = tenure->truncated_to.size == 0;
    deriver_begin(tenure->deriver);
    if (!take_truncates(tenure, events, &step, &copy, error))
        return false;
    if (step.full) {
        batch->postings_left = 0;
        return derived_publish(batch, error) &&
               (!first_step || announce_split(tenure, transaction, "it truncates a large table", error));
    }
    tenure->truncated_to.size = 0;
    g_autoptr(Error) obstacle = NULL;
    if (!take_rows(tenure, events, &copy, &obstacle) || !derived_publish(batch, &obstacle))
        return derived_hold_back(batch, &copy.posting, &obstacle, error);
    const char *cause = cause_of_split(transaction, events->len);
    if (cause != NULL && !announce_split(tenure, transaction, cause, error))
        return false;
    tenure->checkpoint->share.tally.postings++;
    for (guint i = 0; i < events->len; i++) {
        if (!remove_event(tenure, member_at(events, i), &copy, error))
            return false;
    }
    return true;
}

bool transaction_release(Batch *batch, const Hold *hold, Error **error)
{
    const Transaction *transaction = hold->member->transaction;
    bool clear = false;
    if (!clear_the_way(batch->tenure, transaction, &clear, error))
        return false;
    if (!clear) {
        batch->postings_left = 0;
        return true;
    }
    /* It may have lost members just now. */
    if (!transaction_is_ready(transaction_first_hold(transaction)))
        return true;
    g_autoptr(GPtrArray) events = transaction_next_part(batch->tenure, transaction, error);
    return events != NULL && publish(batch, transaction, events, error);
}
