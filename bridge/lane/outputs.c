#include "lane/outputs.h"

#include "journal/topic_plan.h"
#include "lane/rejection.h"
#include "luw/luw_writer.h"

typedef struct {
    OutputMark *mark;
    LuwWriter *luws;
} Output;

/* One datasource of a layout. Postings that were staged under an older configuration keep their schema. */
typedef struct {
    LuwWriter *luws;
    const char *schema; /* interned */
} Outlet;

struct Outputs {
    const LaneOptions *lane;
    KafkaWriter *writer;
    Checkpoint *checkpoint;
    GArray *outputs; /* of Output, as the checkpoint lists them */
    uint64_t layout;
    GArray *outlets; /* of Outlet, for that layout */
    Rejections rejections;
    int64_t postings;
    bool overtaken; /* in this batch */
};

static void output_clear(void *output)
{
    luw_writer_free(((Output *)output)->luws);
}

Outputs *outputs_new(const LaneOptions *lane, KafkaWriter *writer, Checkpoint *checkpoint)
{
    Outputs *outputs = g_new(Outputs, 1);
    *outputs = (Outputs){
        .lane = lane,
        .writer = writer,
        .checkpoint = checkpoint,
        .outputs = g_array_new(false, false, sizeof(Output)),
        .outlets = g_array_new(false, false, sizeof(Outlet)),
        .rejections = {lane->kafka, writer, topic_rejected(lane->config, lane->application), lane->number, 0},
    };
    g_array_set_clear_func(outputs->outputs, output_clear);
    for (guint i = 0; i < checkpoint->outputs->len; i++) {
        OutputMark *mark = checkpoint->outputs->pdata[i];
        g_autofree char *topic = topic_delta(lane->config, mark->datasource);
        Output output = {mark, luw_writer_new(writer, topic, lane->number, mark->luw)};
        g_array_append_val(outputs->outputs, output);
    }
    return outputs;
}

void outputs_free(Outputs *outputs)
{
    if (outputs == NULL)
        return;
    g_array_unref(outputs->outputs);
    g_array_unref(outputs->outlets);
    g_free(outputs->rejections.topic);
    g_free(outputs);
}

static bool fail_damaged(Error **error)
{
    error_raise(error, ERROR_INCONSISTENT, "chunk_damaged",
                "a posting in the store does not match its chunk's layout");
    return error_hint(error, "move the store away and start again, to stage anew from the posting topic");
}

static LuwWriter *writer_named(const Outputs *outputs, Slice name)
{
    for (guint i = 0; i < outputs->outputs->len; i++) {
        const Output *output = &g_array_index(outputs->outputs, Output, i);
        if (slice_equal(slice_of_text(output->mark->datasource), name))
            return output->luws;
    }
    return NULL;
}

/* The survey watches only the topics of datasources that are still configured. */
static bool check_topic(const Outputs *outputs, Slice datasource, Error **error)
{
    g_autofree char *name = slice_dup(datasource);
    g_autofree char *topic = topic_delta(outputs->lane->config, name);
    TopicInfo info;
    if (!kafka_describe_topic(outputs->lane->kafka, topic, &info, error))
        return false;
    if (info.partitions > 0)
        return true;
    error_raise(error, ERROR_INCONSISTENT, "staged_rows_without_topic",
                "rows for {datasource} are staged, but the topic {topic} does not exist",
                fact_text("datasource", name), fact_text("topic", topic));
    return error_hint(
        error, "put the datasource back in the configuration and restart; remove it after the next run");
}

static bool load_layout(Outputs *outputs, uint64_t id, Error **error)
{
    g_auto(Buffer) layout = {0};
    if (!store_get_layout(outputs->lane->store, id, &layout, error))
        return false;
    outputs->layout = id;
    g_array_set_size(outputs->outlets, 0);
    for (Cursor cursor = cursor_of(buffer_slice(&layout)); cursor_left(&cursor) > 0;) {
        Slice name = cursor_bytes(&cursor);
        Outlet outlet = {.luws = writer_named(outputs, name)};
        Slice schema = cursor_bytes(&cursor);
        if (cursor.broken || outlet.luws == NULL)
            return fail_damaged(error);
        if (!check_topic(outputs, name, error))
            return false;
        g_autofree char *text = slice_dup(schema);
        outlet.schema = g_intern_string(text);
        g_array_append_val(outputs->outlets, outlet);
    }
    return true;
}

bool outputs_reject(Outputs *outputs, const InputMark *source, const Staged *posting, Error **error)
{
    outputs->checkpoint->share.tally.rejected++;
    return rejections_append(&outputs->rejections, source, posting, error);
}

static bool begin_posting(Outputs *outputs, uint64_t layout, Error **error)
{
    outputs->postings++;
    return layout == outputs->layout || load_layout(outputs, layout, error);
}

static bool add_group(Outputs *outputs, const RowGroup *group, int64_t run, Error **error)
{
    if (group->datasource >= outputs->outlets->len)
        return fail_damaged(error);
    const Outlet *outlet = &g_array_index(outputs->outlets, Outlet, group->datasource);
    return luw_writer_add(outlet->luws, outlet->schema, group, outputs->postings, run, error);
}

bool outputs_add(Outputs *outputs, const Staged *posting, uint64_t layout, int64_t run, Error **error)
{
    bool added = begin_posting(outputs, layout, error);
    Cursor body = cursor_of(posting->body);
    for (int64_t i = 0; added && i < posting->group_count; i++) {
        RowGroup group = staged_get_group(&body);
        added = body.broken ? fail_damaged(error) : add_group(outputs, &group, run, error);
    }
    return added;
}

bool outputs_add_derived(Outputs *outputs, const Posting *posting, uint64_t layout, int64_t run,
                         Error **error)
{
    bool added = begin_posting(outputs, layout, error);
    for (size_t i = 0; added && i < posting->group_count; i++)
        added = add_group(outputs, &posting->groups[i], run, error);
    return added;
}

static bool note_luws(Outputs *outputs, const Output *output, Error **error)
{
    LuwsWritten written = luw_writer_collect(output->luws);
    if (written.luws == 0)
        return true;
    OutputMark *mark = output->mark;
    if (!written.adjacent) {
        error_raise(error, ERROR_FAILED, "packages_apart",
                    "the packages of {datasource} did not land side by side",
                    fact_text("datasource", mark->datasource));
        return error_hint(error, "only the lane may write to a delta topic: look for another producer");
    }
    /* Between two surveys, nothing else would show it. */
    if (written.first_tid < mark->end)
        return error_raise(error, ERROR_FAILED, "delta_topic_replaced",
                           "the delta topic of {datasource} was made again or cut short under the lane",
                           fact_text("datasource", mark->datasource));
    mark->luw += written.luws;
    mark->tid = written.last_tid;
    mark->end = written.end;
    if (outputs->overtaken)
        mark->unordered = mark->luw;
    tally_add_output(&outputs->checkpoint->share.tally,
                     &(OutputTally){mark->datasource, outputs->lane->number, written.luws, written.rows,
                                    written.first_tid, written.last_tid});
    return true;
}

void outputs_note_disorder(Outputs *outputs)
{
    outputs->overtaken = true;
}

bool outputs_end_luws(Outputs *outputs, Error **error)
{
    for (guint i = 0; i < outputs->outputs->len; i++) {
        if (!luw_writer_close(g_array_index(outputs->outputs, Output, i).luws, error))
            return false;
    }
    return true;
}

bool outputs_flush(Outputs *outputs, Error **error)
{
    if (!outputs_end_luws(outputs, error) || !kafka_writer_flush(outputs->writer, error))
        return false;
    for (guint i = 0; i < outputs->outputs->len; i++) {
        if (!note_luws(outputs, &g_array_index(outputs->outputs, Output, i), error))
            return false;
    }
    outputs->overtaken = false;
    return true;
}
