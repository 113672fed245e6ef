#include "setup/seeds.h"

#include <inttypes.h>

#include "base/limits.h"
#include "base/progress.h"
#include "codec/row.h"
#include "journal/home_rule.h"
#include "journal/lane_command.h"
#include "journal/layout.h"
#include "journal/topic_plan.h"
#include "model/row_name.h"
#include "posting/change.h"
#include "setup/images.h"
#include "store/sorter.h"

typedef struct {
    Buffer seeds;
    int count;
} Parcel;

typedef struct {
    RowSink sink; /* takes the loaded rows of one datasource */
    const SetupJob *job;
    int32_t partitions;      /* of the posting topic */
    const Checkpoint *first; /* of lane 0, which says how they are shared out */
    KafkaWriter *writer;
    Journal commands;
    LaneCommand command; /* its layout has only the datasource in hand */
    int64_t commands_sent;
    HomeRule rule;
    Parcel *parcels; /* by lane */

    uint32_t slot;
    Sorter *sorter; /* the key is the image's name, with its length, and then the row's key */
    Slice *values;
    Buffer text;
    Buffer name;
    Buffer key;
    Buffer rows;
} Sower;

static bool name_image(Sower *sower, uint32_t slot, const Slice *values, Error **error)
{
    const Datasource *datasource = datasource_at(sower->job->application, slot);
    if (datasource->input == INPUT_DEBEZIUM)
        return state_name_row(datasource, values, &sower->name, error);
    sower->text.size = 0;
    row_name_put(datasource, &datasource->document, values, &sower->text);
    return state_name_document(buffer_slice(&sower->text), &sower->name, error);
}

static int32_t lane_of(const Sower *sower, Slice name)
{
    int lanes = sower->job->application->lanes;
    return lanes == 1
               ? 0
               : checkpoint_lane_of(
                     sower->first, home_rule_partition(sower->rule, state_document(name), sower->partitions));
}

/* A loaded document that the lane keeps under another name, or that another lane keeps, would count twice. */
static bool check_image(void *context, int32_t lane, Slice name, const RowGroup *rows, Error **error)
{
    Sower *sower = context;
    const Datasource *datasource = datasource_at(sower->job->application, rows->datasource);
    Cursor cursor = cursor_of(rows->bytes);
    if (rows->rows == 0)
        return true;
    if (!row_split(datasource->structure, &cursor, sower->values, error) ||
        !name_image(sower, rows->datasource, sower->values, error))
        return false;
    if (!slice_equal(name, buffer_slice(&sower->name))) {
        error_raise(error, ERROR_REFUSED, "setup_document_differs",
                    "a row of {datasource} that was posted in the document '{posted}' would be loaded into "
                    "'{loaded}'",
                    fact_text("datasource", datasource->name), fact_slice("posted", state_document(name)),
                    fact_slice("loaded", buffer_slice(&sower->text)));
        return error_hint(error, "set the datasource's `document` to the field that has the document's name");
    }
    if (lane_of(sower, name) == lane)
        return true;
    error_raise(error, ERROR_REFUSED, "setup_lane_differs",
                "the document '{document}' was posted to lane {posted_lane}, but would be loaded into lane "
                "{loaded_lane}",
                fact_slice("document", state_document(name)), fact_number("posted_lane", lane),
                fact_number("loaded_lane", lane_of(sower, name)));
    return error_hint(error, "with several lanes, a setup needs postings whose key is their document, "
                             "all partitioned as Java does it (murmur2), or all as librdkafka does (crc32)");
}

static bool sort_row(RowSink *sink, const Slice *values, Error **error)
{
    Sower *sower = (Sower *)sink;
    const Datasource *datasource = datasource_at(sower->job->application, sower->slot);
    if (!name_image(sower, sower->slot, values, error))
        return error_prefix(error, "a loaded row of %s", datasource->name);
    sower->key.size = sower->rows.size = 0;
    binary_put_bytes(&sower->key, buffer_slice(&sower->name));
    for (size_t i = 0; i < datasource->key.count; i++)
        buffer_append(&sower->key, values[datasource->key.at[i]]);
    buffer_append_all(&sower->rows, values, structure_field_count(datasource->structure));
    return sorter_add(sower->sorter, buffer_slice(&sower->key), buffer_slice(&sower->rows), error);
}

static bool send_parcel(Sower *sower, int32_t lane, Error **error)
{
    Parcel *parcel = &sower->parcels[lane];
    LaneCommand command = sower->command;
    command.value = parcel->seeds;
    sower->commands.partition = lane;
    bool sent = parcel->count == 0 ||
                lane_command_send(sower->writer, sower->commands, sower->job->bridge->config->record_format,
                                  -1, &command, error);
    sower->commands_sent += parcel->count > 0;
    parcel->count = 0;
    scratch_clear(&parcel->seeds);
    return sent;
}

static bool add_seed(Sower *sower, int64_t rows, Error **error)
{
    int32_t lane = lane_of(sower, buffer_slice(&sower->name));
    Parcel *parcel = &sower->parcels[lane];
    /* A large document travels alone. */
    if (parcel->seeds.size + sower->rows.size > SEED_COMMAND_BYTES && !send_parcel(sower, lane, error))
        return false;
    binary_put_bytes(&parcel->seeds, buffer_slice(&sower->name));
    binary_put_long(&parcel->seeds, 0); /* the datasource's index in the command's layout */
    binary_put_long(&parcel->seeds, rows);
    binary_put_bytes(&parcel->seeds, buffer_slice(&sower->rows));
    return (++parcel->count < sower->job->application->luw_documents &&
            parcel->seeds.size < SEED_COMMAND_BYTES) ||
           send_parcel(sower, lane, error);
}

static Slice name_in(const Pair *pair)
{
    Cursor key = cursor_of(pair->key);
    return cursor_bytes(&key);
}

/* Of two rows with one key, the later load's takes the place of the other. */
static bool take_image(Sower *sower, const Pair **next, Error **error)
{
    sower->name.size = sower->key.size = sower->rows.size = 0;
    buffer_append(&sower->name, name_in(*next));
    int64_t rows = 0;
    for (size_t last_row = 0; *next != NULL && slice_equal(name_in(*next), buffer_slice(&sower->name));) {
        if (!slice_equal((*next)->key, buffer_slice(&sower->key))) {
            rows++;
            last_row = sower->rows.size;
            sower->key.size = 0;
            buffer_append(&sower->key, (*next)->key);
        }
        sower->rows.size = last_row;
        buffer_append(&sower->rows, (*next)->value);
        if (sower->rows.size > IMAGE_BYTES_MAX)
            return error_raise(error, ERROR_FAILED, "image_too_large",
                               "the loaded rows of {document} take more than {limit} bytes",
                               fact_slice("document", buffer_slice(&sower->name)),
                               fact_number("limit", IMAGE_BYTES_MAX));
        if (!sorter_next(sower->sorter, next, error))
            return false;
    }
    return add_seed(sower, rows, error);
}

static bool sow_datasource(Sower *sower, const GPtrArray *loads, Error **error)
{
    const Datasource *datasource = datasource_at(sower->job->application, sower->slot);
    g_autoptr(Sorter) sorter = sorter_new(sower->job->memory_bytes);
    sower->sorter = sorter;
    for (guint i = 0; i < loads->len; i++) {
        const Part *load = loads->pdata[i];
        if (g_str_equal(load->datasource, datasource->name) &&
            !part_read(sower->job->bridge, datasource, load, &sower->sink, error))
            return false;
    }
    sower->command.layout.size = 0;
    layout_put_datasource(&sower->command.layout, datasource);
    g_auto(Progress) progress = progress_begin("documents sent to the lanes", 0);
    const Pair *next;
    bool sown = sorter_next(sorter, &next, error);
    for (int64_t sent = 0; sown && next != NULL; progress_update(&progress, ++sent))
        sown = take_image(sower, &next, error);
    for (int32_t lane = 0; sown && lane < sower->job->application->lanes; lane++)
        sown = send_parcel(sower, lane, error);
    return sown;
}

static bool sow(Sower *sower, const Versions *versions, const GPtrArray *loads, Error **error)
{
    const SetupJob *job = sower->job;
    const Application *application = job->application;
    TopicInfo postings;
    if (!topic_require_postings(job->bridge->kafka, application->topics->pdata[0], &postings, error))
        return false;
    sower->partitions = postings.partitions;
    g_autoptr(GPtrArray) checkpoints = checkpoint_read_all(job->bridge, application, error);
    if (checkpoints == NULL)
        return false;
    Checkpoint *first = checkpoints->pdata[0];
    if (first->lanes != 0 && first->lanes != application->lanes)
        return error_raise(error, ERROR_REFUSED, "lane_count_differs",
                           "the application has {lanes} lanes, but the configuration says {configured}",
                           fact_number("lanes", first->lanes), fact_number("configured", application->lanes));
    first->lanes = application->lanes;
    sower->first = first;
    if (application->input == INPUT_DOCUMENTS && !images_sample(job, versions, check_image, sower, error))
        return false;
    WriterOptions options = {.queue_bytes = job->memory_bytes / 16, .idempotent = true};
    g_autoptr(KafkaWriter) writer = kafka_writer_new(job->bridge->kafka, &options, error);
    sower->writer = writer;
    bool sown = writer != NULL;
    for (; sown && sower->slot < application->datasources->len; sower->slot++)
        sown = sow_datasource(sower, loads, error);
    return sown && kafka_writer_flush(writer, error);
}

bool seeds_sow(const SetupJob *job, const Versions *versions, const GPtrArray *loads, int64_t *sent,
               Error **error)
{
    g_autofree char *topic = topic_commands(job->bridge->config, job->application);
    g_autofree Parcel *parcels = g_new0(Parcel, job->application->lanes);
    g_autofree Slice *values = image_new(job->application);
    Sower sower = {{.put = sort_row},       job,
                   .commands.topic = topic, .command.kind = COMMAND_SEED,
                   .parcels = parcels,      .values = values};
    bool sown = home_rule_get(job->catalog, job->application, &sower.rule, error) &&
                sow(&sower, versions, loads, error);
    *sent += sower.commands_sent;
    for (int32_t lane = 0; lane < job->application->lanes; lane++)
        buffer_release(&parcels[lane].seeds);
    lane_command_clear(&sower.command);
    buffer_release(&sower.text);
    buffer_release(&sower.name);
    buffer_release(&sower.key);
    buffer_release(&sower.rows);
    return sown;
}
