#include "setup/fold.h"

#include "base/progress.h"
#include "luw/package_rows.h"
#include "setup/merge.h"

static bool put_lane(const Fold *fold, int32_t lane, RowSink *sink, Progress *progress, Error **error)
{
    g_autoptr(Resolver) resolver = resolver_new(fold->queue->datasource->row_structure);
    g_autoptr(LuwReader) luws =
        delta_queue_read(fold->queue, lane, pointer_edge(fold->from, lane), pointer_edge(fold->to, lane));
    for (const Package *package; luw_reader_next(luws, &package, error);) {
        if (package == NULL)
            return true;
        if (!package_put_rows(package, resolver, sink, error))
            break;
        progress_update(progress, sink->rows);
    }
    return false;
}

/* `unsorted` is a base whose keys may have another encoding, and so another order, than they have now. */
static bool put_changes(const Fold *fold, const Part *unsorted, RowSink *sink, Error **error)
{
    const DeltaQueue *queue = fold->queue;
    g_auto(Progress) progress = progress_begin("rows sorted", 0);
    if (unsorted != NULL && !part_read(queue->bridge, queue->datasource, unsorted, sink, error))
        return false;
    for (guint i = 0; fold->loads != NULL && i < fold->loads->len; i++) {
        const Part *load = fold->loads->pdata[i];
        if (g_str_equal(load->datasource, queue->datasource->name) &&
            !part_read(queue->bridge, queue->datasource, load, sink, error))
            return false;
        progress_update(&progress, sink->rows);
    }
    for (int32_t lane = 0; lane < queue->lanes; lane++) {
        if (!put_lane(fold, lane, sink, &progress, error))
            return false;
    }
    return true;
}

bool fold_run(const Fold *fold, RowSink *sink, Error **error)
{
    const DeltaQueue *queue = fold->queue;
    g_autoptr(Merge) merge = merge_new(queue->datasource, sink, fold->memory_bytes);
    bool sorted = fold->base != NULL && part_has_structure(fold->base, queue->datasource);
    return put_changes(fold, sorted ? NULL : fold->base, merge_changes(merge), error) &&
           (!sorted || part_read(queue->bridge, queue->datasource, fold->base, merge_base(merge), error)) &&
           row_sink_finish(merge_base(merge), error);
}
