#include "request/replay.h"

#include "journal/structures.h"
#include "luw/floor.h"
#include "request/destination.h"
#include "request/feed.h"

/* What stands in `_request`. */
#define REPLAY_ID "replay"

static bool find_range(const DeltaQueue *queue, const ReplayOptions *options, Pointer *from, Pointer *to,
                       Error **error)
{
    int32_t lane = options->from.lane;
    if (options->to != NULL && (options->to->lane != lane || options->to->offset < options->from.offset)) {
        error_raise(error, ERROR_USAGE, "invalid_range",
                    "--to must be in the same lane as --from, and not before it");
        return error_hint(error, "replay one lane at a time");
    }
    Edge before, after;
    if (!delta_queue_find(queue, options->from, &before, &after, error))
        return false;
    pointer_set_edge(from, lane, before);
    if (options->to == NULL)
        return true;
    if (!delta_queue_find(queue, *options->to, &before, &after, error))
        return false;
    pointer_set_edge(to, lane, after);
    return true;
}

static bool replay_to_topic(Feed *feed, Pointer *position, const Pointer *to, const SinkOptions *sink,
                            int64_t *rows, Error **error)
{
    const Bridge *bridge = feed->queue->bridge;
    g_autofree char *id = g_strdup_printf("%s.replay.%08x", bridge->config->name, g_random_int());
    WriterOptions options = {.transactional_id = id, .queue_bytes = bridge->config->memory_bytes / 16};
    g_autoptr(KafkaWriter) writer = NULL;
    if (!feed_prepare_topic(feed, sink, error))
        return false;
    while (pointer_luws_between(position, to) > 0) {
        if (writer != NULL && !kafka_writer_reusable(writer))
            g_clear_pointer(&writer, kafka_writer_free);
        if (writer == NULL && (writer = kafka_writer_new(bridge->kafka, &options, error)) == NULL)
            return false;
        if (!feed_topic(feed, position, to, writer, sink, rows, error) || !kafka_writer_commit(writer, error))
            return false;
    }
    return true;
}

bool replay(const Bridge *bridge, const ReplayOptions *options, Replayed *replayed, Error **error)
{
    g_auto(Progress) progress = progress_begin("rows read", 0);
    const Datasource *datasource = config_datasource(bridge->config, options->datasource, NULL, error);
    g_autoptr(Feed) feed =
        datasource ? feed_new(datasource, &options->view, REPLAY_ID, &progress, error) : NULL;
    /* The ledgers are read before the cut is taken, so that no floor or barrier lies beyond it. */
    g_autoptr(Ledger) requests = feed ? requests_open(bridge, error) : NULL;
    g_autoptr(Ledger) catalog = requests ? catalog_open(bridge, error) : NULL;
    if (catalog == NULL)
        return false;
    feed->queue = delta_queue_open(bridge, datasource->name, error);
    if (feed->queue == NULL || !delta_queue_read_barrier(feed->queue, catalog, error))
        return false;
    g_autoptr(Pointer) from = pointer_copy(feed->queue->cut);
    g_autoptr(Pointer) to = pointer_copy(feed->queue->cut);
    if (!find_range(feed->queue, options, from, to, error) || !delta_queue_check(feed->queue, from, error) ||
        !floor_admits(requests, feed->queue, from, error))
        return false;
    *replayed = (Replayed){.luws = pointer_luws_between(from, to)};
    if (options->sink.topic != NULL)
        return replay_to_topic(feed, from, to, &options->sink, &replayed->rows, error);
    g_autoptr(Spool) spool = spool_new(&options->sink, error);
    if (spool == NULL || !feed_spool(feed, from, to, spool, &replayed->rows, error))
        return false;
    progress_end(&progress);
    return spool_deliver(spool, REPLAY_ID, NULL, error);
}
