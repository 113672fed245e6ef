/* A folded state to a topic. It is yellow until the last of its transactions. The fold gives the same rows in
 * the same order each time, so the count in the ledger says where to go on after a commit in doubt, or a
 * kill. Its checksum tells if they are other rows after all. */
#include <zlib.h>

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
    int64_t checksum; /* of all rows of the request so far */
    bool last;        /* of the whole request */
} Portion;

static bool write_rows(const Portion *portion, KafkaWriter *writer, Error **error)
{
    const Structure *structure = portion->feed->shape->structure;
    g_autofree Slice *values = g_new(Slice, structure_field_count(structure));
    g_autoptr(RowSink) topic = feed_topic_sink(portion->feed, writer, &portion->errand->options->sink);
    for (Cursor rows = cursor_of(buffer_slice(&portion->rows)); cursor_left(&rows) > 0;) {
        if (!row_split(structure, &rows, values, error) || !row_sink_put(topic, values, error))
            return false;
    }
    return row_sink_finish(topic, error) && kafka_writer_flush(writer, error);
}

static bool commit_portion(Ledger *ledger, void *context, Error **error)
{
    const Portion *portion = context;
    const Request *request = portion->errand->request;
    int64_t rows = portion->rows_before + portion->sink.rows;
    int32_t status = portion->last ? STATUS_GREEN : STATUS_YELLOW;
    g_autoptr(Request) stored = request_get(ledger, request->id, error);
    g_autoptr(Destination) destination = stored ? destination_get(ledger, request->destination, error) : NULL;
    if (destination == NULL || (stored->rows == rows && stored->status == status))
        return destination != NULL;
    if (stored->rows != request->rows || stored->status != STATUS_YELLOW ||
        !rules_is_newest(destination, stored))
        return error_raise(error, ERROR_REFUSED, "request_taken_over",
                           "another command has taken the request {request} over",
                           fact_text("request", request->id));
    stored->rows = rows;
    stored->checksum = portion->checksum;
    g_free(stored->runner);
    stored->runner = g_strdup(portion->errand->runner->text);
    stored->ended_at_us = g_get_real_time();
    return write_rows(portion, ledger_writer(ledger), error) &&
           (!portion->last || rules_settle(destination, stored, STATUS_GREEN, error)) &&
           destination_put(ledger, destination, stored, error);
}

static bool commit(Portion *portion, Error **error)
{
    if (!errand_change(portion->errand, commit_portion, portion, error))
        return false;
    portion->errand->request->rows = portion->rows_before + portion->sink.rows;
    portion->errand->request->checksum = portion->checksum;
    portion->rows.size = 0;
    return true;
}

static bool put_row(RowSink *sink, const Slice *values, Error **error)
{
    Portion *portion = (Portion *)sink;
    const Request *request = portion->errand->request;
    Buffer *rows = &portion->rows;
    size_t start = rows->size;
    buffer_append_all(rows, values, structure_field_count(portion->feed->shape->structure));
    portion->checksum = (int64_t)crc32_z((uLong)portion->checksum, rows->data + start, rows->size - start);
    int64_t number = portion->rows_before + sink->rows;
    if (number > request->rows)
        return rows->size < SINK_TRANSACTION_BYTES / 2 || commit(portion, error);
    rows->size = start; /* the topic has it */
    if (number == request->rows && request->checksum != 0 && request->checksum != portion->checksum)
        return errand_refuse_other_rows(portion->errand, error);
    return true;
}

static bool finish(RowSink *sink, Error **error)
{
    Portion *portion = (Portion *)sink;
    const GPtrArray *feeds = portion->errand->feeds;
    portion->last = portion->feed == feeds->pdata[feeds->len - 1];
    if (portion->last && portion->rows_before + sink->rows < portion->errand->request->rows)
        return errand_refuse_other_rows(portion->errand, error);
    return (portion->rows.size == 0 && !portion->last) || commit(portion, error);
}

bool deliver_state_to_topic(Errand *errand, Error **error)
{
    if (!errand->recorded && !errand_record(errand, error))
        return false;
    int64_t rows = 0, checksum = 0;
    for (guint i = 0; i < errand->feeds->len; i++) {
        Feed *feed = errand->feeds->pdata[i];
        Portion portion = {.sink = {.put = put_row, .finish = finish},
                           .errand = errand,
                           .feed = feed,
                           .rows_before = rows,
                           .checksum = checksum};
        bool delivered = feed_all(feed, errand->request->from->pdata[i], errand->request->to->pdata[i],
                                  &portion.sink, error);
        buffer_release(&portion.rows);
        if (!delivered)
            return false;
        rows += portion.sink.rows;
        checksum = portion.checksum;
    }
    errand->request->status = STATUS_GREEN;
    errand->request->ended_at_us = g_get_real_time();
    return true;
}
