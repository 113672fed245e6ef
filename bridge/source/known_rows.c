/* The checkpoints are read first. The images are then no older, and the postings from the checkpoints on
 * bring them up to date whatever the lanes do meanwhile. */
#include "source/known_rows.h"

#include "base/limits.h"
#include "base/progress.h"
#include "codec/text.h"
#include "journal/checkpoint.h"
#include "journal/structures.h"
#include "journal/topic_plan.h"
#include "kafka/scan.h"
#include "lane/held_list.h"
#include "setup/images.h"

typedef struct {
    const Bridge *bridge;
    const Application *application;
    Comparison *comparison;
    PostingReader *reader;
    GArray *headers;
} Survey;

static bool know_image(void *comparison, G_GNUC_UNUSED int32_t lane, Slice name, const RowGroup *rows,
                       Error **error)
{
    return rows->rows == 0 ||
           comparison_know(comparison, state_document(name), KNOWN_ROW, rows->bytes, error);
}

/* A valid posting with the same key takes the place of a held one, and so does a tombstone. */
static bool know_unsettled(const Survey *survey, Slice key, Error **error)
{
    bool nameable = key.size > 0 && key.size <= IMAGE_NAME_BYTES_MAX && text_valid(key) &&
                    memchr(key.data, '\0', key.size) == NULL;
    return !nameable || comparison_know(survey->comparison, key, KNOWN_UNSETTLED, (Slice){0}, error);
}

static bool read_held(const Survey *survey, const GPtrArray *checkpoints, GPtrArray *keys, Error **error)
{
    for (guint lane = 0; lane < checkpoints->len; lane++) {
        if (((const Checkpoint *)checkpoints->pdata[lane])->status.held == 0)
            continue;
        g_autoptr(HeldList) list = held_list_read(survey->bridge, survey->application, (int32_t)lane,
                                                  &(HeldFilter){.partition = -1}, false, error);
        if (list == NULL)
            return false;
        for (HeldPosting posting; held_list_next(list, &posting);)
            g_ptr_array_add(keys, g_bytes_new(posting.key.data, posting.key.size));
    }
    return true;
}

static bool know_posting(const Survey *survey, const Fetched *fetched, Error **error)
{
    Message message = fetched->message;
    if (survey->application->encoding == ENCODING_AVRO_CONFLUENT) {
        kafka_fetched_headers(fetched, survey->headers);
        message.headers = (const MessageHeader *)survey->headers->data;
        message.header_count = survey->headers->len;
    }
    Posting posting;
    g_autoptr(Error) reason = NULL;
    if (!posting_read(survey->reader, &message, &posting, &reason))
        return reason->kind == ERROR_UNAVAILABLE ? error_pass(error, &reason)
                                                 : know_unsettled(survey, message.key, error);
    return posting.group_count > 0
               ? comparison_know(survey->comparison, posting.document, KNOWN_ROW, posting.groups[0].bytes,
                                 error)
               : comparison_know(survey->comparison, posting.document, KNOWN_DELETED, (Slice){0}, error);
}

static bool know_unpublished(const Survey *survey, int32_t partition, const InputMark *published,
                             Error **error)
{
    const char *topic = survey->application->topic;
    OffsetRange range;
    if (!kafka_offsets(survey->bridge->kafka, topic, partition, &range, error))
        return false;
    if (published != NULL && (published->offset < range.start || published->offset > range.end)) {
        error_raise(error, ERROR_REFUSED, "postings_expired",
                    "{topic} no longer has all the postings that are yet to be published",
                    fact_text("topic", topic));
        return error_hint(error, "run `deltaq run %s` first", survey->application->name);
    }
    range.start = published ? published->offset : range.start;
    g_auto(Progress) progress = progress_begin("unpublished postings read", range.end - range.start);
    Scan scan = scan_of(survey->bridge->reader, topic, partition, range);
    for (const Fetched *fetched; scan_next(&scan, &fetched, error);) {
        if (fetched == NULL)
            return true;
        if (!know_posting(survey, fetched, error))
            return false;
        progress_update(&progress, fetched->message.offset - range.start);
    }
    return false;
}

/* A posting that is released between the two readings shows in the second. */
static bool know_published(const Survey *survey, const GPtrArray *checkpoints, const Versions *versions,
                           Error **error)
{
    SetupJob job = {survey->bridge, survey->application, NULL, survey->bridge->config->memory_bytes / 4};
    g_autoptr(GPtrArray) held = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    bool known = read_held(survey, checkpoints, held, error) &&
                 images_visit(&job, versions, know_image, survey->comparison, error);
    for (guint i = 0; known && i < held->len; i++)
        known = know_unsettled(survey, slice_of_bytes(held->pdata[i]), error);
    return known;
}

/* None if no bridge has ever run. */
static GPtrArray *read_checkpoints(const Bridge *bridge, const Application *application, Error **error)
{
    g_autofree char *journals = topic_state(bridge->config, application);
    TopicInfo info;
    if (!kafka_describe_topic(bridge->kafka, journals, &info, error))
        return NULL;
    return info.partitions > 0 ? checkpoint_read_all(bridge, application, error) : g_ptr_array_new();
}

bool known_rows_read(const Bridge *bridge, const Application *application, Comparison *comparison,
                     Error **error)
{
    g_autoptr(GPtrArray) checkpoints = read_checkpoints(bridge, application, error);
    g_autoptr(Versions) versions = checkpoints ? structures_read(bridge, application, error) : NULL;
    TopicInfo postings;
    if (versions == NULL || !topic_require_postings(bridge->kafka, application->topic, &postings, error))
        return false;
    g_autoptr(GPtrArray) earlier = versions_in_use(versions);
    g_autoptr(PostingReader) reader = posting_reader_new(application, application->encoding);
    for (guint i = 0; i < earlier->len; i++)
        posting_reader_admit(reader, earlier->pdata[i]);
    g_autoptr(GArray) headers = g_array_new(FALSE, FALSE, sizeof(MessageHeader));
    Survey survey = {bridge, application, comparison, reader, headers};
    bool known = checkpoints->len == 0 || know_published(&survey, checkpoints, versions, error);
    for (int32_t partition = 0; known && partition < postings.partitions; partition++) {
        const Checkpoint *lane =
            checkpoints->len > 0 ? checkpoints->pdata[checkpoint_lane_of(checkpoints->pdata[0], partition)]
                                 : NULL;
        known = know_unpublished(&survey, partition,
                                 lane ? checkpoint_input(lane, application->topic, partition) : NULL, error);
    }
    return known;
}
