/* A folded state to a topic. It is yellow until the last of its transactions. The fold gives the same rows in
 * the same order each time, so the count in the ledger says where to go on after a commit in doubt, or a
 * kill. */
#include "base/limits.h"
#include "codec/row.h"
#include "request/errand.h"
#include "request/rules.h"

/* Gathers one transaction's rows, so that the transaction can be tried again. */
typedef struct {
    RowSink sink;
    Errand *errand;
    const Feed *feed;
    int64_t rows_before; /* of the request's earlier datasources */
    Buffer rows;
    bool last; /* of the whole request */
} Slices;

static bool write_rows(const Slices *slices, KafkaWriter *writer, Error **error)
{
    const Structure *structure = slices->feed->shape->structure;
    g_autofree Slice *values = g_new(Slice, structure_field_count(structure));
    g_autoptr(RowSink) topic = feed_topic_sink(slices->feed, writer, &slices->errand->options->sink);
    for (Cursor rows = cursor_of(buffer_slice(&slices->rows)); cursor_left(&rows) > 0;) {
        if (!row_split(structure, &rows, values, error) || !row_sink_put(topic, values, error))
            return false;
    }
    return row_sink_finish(topic, error) && kafka_writer_flush(writer, error);
}

static bool commit_slice(Ledger *ledger, void *context, Error **error)
{
    const Slices *slices = context;
    const Request *request = slices->errand->request;
    int64_t rows = slices->rows_before + slices->sink.rows;
    int32_t status = slices->last ? STATUS_GREEN : STATUS_YELLOW;
    g_autoptr(Request) stored = request_get(ledger, request->id, error);
    g_autoptr(Destination) destination = stored ? destination_get(ledger, request->destination, error) : NULL;
    if (destination == NULL || (stored->rows == rows && stored->status == status))
        return destination != NULL;
    if (stored->rows != request->rows || stored->status != STATUS_YELLOW ||
        !rules_is_newest(destination, stored))
        return error_set(error, ERROR_REFUSED, "another command has taken the request %s over", request->id);
    stored->rows = rows;
    stored->ended_at_us = g_get_real_time();
    return write_rows(slices, ledger_writer(ledger), error) &&
           (!slices->last || rules_settle(destination, stored, STATUS_GREEN, error)) &&
           destination_put(ledger, destination, stored, error);
}

static bool commit(Slices *slices, Error **error)
{
    if (!errand_change(slices->errand, commit_slice, slices, error))
        return false;
    slices->errand->request->rows = slices->rows_before + slices->sink.rows;
    slices->rows.size = 0;
    return true;
}

static bool put_row(RowSink *sink, const Slice *values, Error **error)
{
    Slices *slices = (Slices *)sink;
    if (slices->rows_before + sink->rows <= slices->errand->request->rows)
        return true;
    buffer_append_all(&slices->rows, values, structure_field_count(slices->feed->shape->structure));
    return slices->rows.size < SINK_TRANSACTION_BYTES / 2 || commit(slices, error);
}

static bool finish(RowSink *sink, Error **error)
{
    Slices *slices = (Slices *)sink;
    const GPtrArray *feeds = slices->errand->feeds;
    slices->last = slices->feed == feeds->pdata[feeds->len - 1];
    return (slices->rows.size == 0 && !slices->last) || commit(slices, error);
}

bool deliver_state_to_topic(Errand *errand, Error **error)
{
    if (!errand->recorded && !errand_record(errand, error))
        return false;
    int64_t rows = 0;
    for (guint i = 0; i < errand->feeds->len; i++) {
        Feed *feed = errand->feeds->pdata[i];
        Slices slices = {{.put = put_row, .finish = finish}, errand, feed, .rows_before = rows};
        bool delivered = feed_all(feed, errand->request->from->pdata[i], errand->request->to->pdata[i],
                                  &slices.sink, error);
        buffer_release(&slices.rows);
        if (!delivered)
            return false;
        rows += slices.sink.rows;
    }
    errand->request->status = STATUS_GREEN;
    errand->request->ended_at_us = g_get_real_time();
    return true;
}
