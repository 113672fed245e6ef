/* What a request would give, with nothing changed. */
#include "codec/row.h"
#include "request/errand.h"

typedef struct {
    RowSink sink;
    Preview *preview;
    const Structure *structure;
    int64_t rows_max;
} Sampler;

static bool sample_row(RowSink *sink, const Slice *values, G_GNUC_UNUSED Error **error)
{
    Sampler *sampler = (Sampler *)sink;
    if (sink->rows > sampler->rows_max)
        return true;
    g_auto(Buffer) text = {0};
    buffer_append_byte(&text, '{');
    row_put_json_members(sampler->structure, values, &text);
    buffer_append_byte(&text, '}');
    g_ptr_array_add(sampler->preview->first_rows, slice_dup(buffer_slice(&text)));
    return true;
}

static bool finish(G_GNUC_UNUSED RowSink *sink, G_GNUC_UNUSED Error **error)
{
    return true;
}

static void preview_free(void *preview)
{
    g_ptr_array_unref(((Preview *)preview)->first_rows);
    g_free(preview);
}

GPtrArray *request_preview(const Bridge *bridge, const RequestOptions *options, int64_t rows_max,
                           Error **error)
{
    g_auto(Errand) errand = errand_of(bridge, options);
    g_autoptr(GPtrArray) previews = g_ptr_array_new_with_free_func(preview_free);
    if (!errand_plan(&errand, error))
        return NULL;
    for (guint i = 0; i < errand.feeds->len; i++) {
        Feed *feed = errand.feeds->pdata[i];
        const Pointer *from = errand.request->from->pdata[i], *to = errand.request->to->pdata[i];
        Preview *preview = g_new(Preview, 1);
        *preview = (Preview){feed->datasource->name, 0,
                             pointer_luws_between(feed->origin.from ? feed->origin.from : from, to),
                             g_ptr_array_new_with_free_func(g_free)};
        g_ptr_array_add(previews, preview);
        Sampler sampler = {{.put = sample_row, .finish = finish}, preview, feed->shape->structure, rows_max};
        if (!feed_all(feed, from, to, &sampler.sink, error))
            return NULL;
        preview->rows = sampler.sink.rows;
    }
    return g_steal_pointer(&previews);
}
