/* How the producers choose a key's partition. `lanes set` infers that or is told, and holds it against the
 * images and the unpublished postings. */
#include <inttypes.h>

#include "lane/growth_job.h"

const char *const partitioner_names[] = {
    [PARTITIONER_MURMUR2] = "murmur2", [PARTITIONER_CRC32] = "crc32", [PARTITIONER_LAST] = "last", NULL};

typedef struct {
    const GrowthJob *job;
    bool grew;
    bool has_images;
    bool has_loaded;     /* some are only from a setup */
    bool has_other_keys; /* some were posted with a key that is not their document */
    /* By Partitioner: whether it finds a partition for each image, and the one that its postings have had
     * since partitions were last added. */
    bool places_all[PARTITIONER_UNSAID];
    bool fits_all[PARTITIONER_UNSAID];
} Census;

/* A deletion that is misplaced only forgets a version, so it has no say. */
static bool count_record(void *context, const Message *record, Error **error)
{
    Census *census = context;
    Resident resident;
    census->has_images |= slice_has_prefix(record->key, MOVING_KEY);
    if (!(slice_has_prefix(record->key, DOCUMENT_KEY) || slice_has_prefix(record->key, ROW_KEY)))
        return true;
    if (!resident_read(census->job, record, &resident, error))
        return false;
    if (resident.topic == NULL)
        return true;
    census->has_images = true;
    census->has_loaded |= resident.route.partition < 0;
    census->has_other_keys |= resident.route.partition >= 0 && resident.route.key_hash != KEY_IS_DOCUMENT &&
                              slice_has_prefix(record->key, DOCUMENT_KEY);
    for (Partitioner each = 0; each < PARTITIONER_UNSAID; each++) {
        int32_t partition = resident_next_partition(&resident, each);
        census->places_all[each] &= partition != NOWHERE;
        census->fits_all[each] &= resident.route.partition < resident.topic->earlier_partitions ||
                                  partition == resident.route.partition;
    }
    return true;
}

static Partitioner infer_partitioner(const Census *census)
{
    if (census->grew)
        return PARTITIONER_UNSAID;
    if (census->places_all[PARTITIONER_LAST])
        return PARTITIONER_LAST;
    if (census->fits_all[PARTITIONER_MURMUR2] == census->fits_all[PARTITIONER_CRC32])
        return PARTITIONER_UNSAID;
    return census->fits_all[PARTITIONER_MURMUR2] ? PARTITIONER_MURMUR2 : PARTITIONER_CRC32;
}

static bool check_posting(void *context, const Message *posting, Error **error)
{
    const GrowthJob *job = context;
    const Checkpoint *first = growth_first_planned(job);
    int32_t partitions = checkpoint_topic(first, posting->topic)->partitions;
    if (posting->key.size == 0 ||
        checkpoint_lane_of(first, partitioner_apply(job->partitioner, posting->key, partitions)) ==
            checkpoint_lane_of(first, posting->partition))
        return true;
    error_raise(error, ERROR_REFUSED, "posting_misplaced",
                "the unpublished posting at offset {offset} of {topic} partition {partition} is not where "
                "{partitioner} puts its key, so its document would be in two lanes",
                fact_number("offset", posting->offset), fact_text("topic", posting->topic),
                fact_number("partition", posting->partition),
                fact_text("partitioner", partitioner_names[job->partitioner]));
    return error_hint(
        error,
        "if it is from before partitions were added, publish it first, with the producers paused: `deltaq "
        "run %s`, after `deltaq lanes accept` if lanes are stopped; otherwise name the right --partitioner",
        job->application->name);
}

static bool check_unpublished(GrowthJob *job, Error **error)
{
    for (guint lane = 0; lane < job->planned->len; lane++) {
        const Checkpoint *checkpoint = job->planned->pdata[lane];
        for (guint i = 0; i < checkpoint->inputs->len; i++) {
            const InputMark *input = checkpoint->inputs->pdata[i];
            if (!checkpoint_topic(checkpoint, input->topic)->signals &&
                !growth_scan(job, input->topic, input->partition, input->offset, check_posting, job, error))
                return false;
        }
    }
    return true;
}

static bool check_partitioner(const Census *census, Partitioner partitioner, Error **error)
{
    if (partitioner == PARTITIONER_UNSAID) {
        error_raise(
            error, ERROR_REFUSED, "partitioner_unknown",
            "a document's next partition is unknown, since partitions were added or it is from a setup");
        return error_hint(error, "say how producers choose it from the key: --partitioner murmur2 for Java, "
                                 "Debezium and deltaq itself, or crc32 for librdkafka's default");
    }
    if (!census->places_all[partitioner] || (census->has_loaded && census->has_other_keys)) {
        error_raise(error, ERROR_REFUSED, "partitioner_insufficient",
                    "the next partition of some images cannot be told by --partitioner {partitioner}",
                    fact_text("partitioner", partitioner_names[partitioner]));
        return error_hint(error, "`crc32` needs postings whose key is their document. So do documents from a "
                                 "setup, and `last`, unless each has been posted since");
    }
    if (census->fits_all[partitioner] || census->job->options->force)
        return true;
    error_raise(error, ERROR_REFUSED, "partitioner_contradicted",
                "documents were posted to other partitions than --partitioner {partitioner} gives",
                fact_text("partitioner", partitioner_names[partitioner]));
    return error_hint(error, "name the producers' own: murmur2 for Java, crc32 for librdkafka's default. "
                             "If they have changed theirs, let every destination confirm its delta, run "
                             "`setup refresh`, and add --force");
}

/* Without images only the order of unpublished postings is at stake, and any partitioner that they fit will
 * do. */
static bool plan_supplied(GrowthJob *job, Error **error)
{
    if (!job->shuffles || job->partitioner == PARTITIONER_LAST)
        return true;
    if (job->partitioner != PARTITIONER_UNSAID)
        return check_unpublished(job, error);
    job->partitioner = PARTITIONER_CRC32;
    if (check_unpublished(job, NULL))
        return true;
    job->partitioner = PARTITIONER_MURMUR2;
    return check_unpublished(job, error);
}

static HomeRule choose_home_rule(const Census *census, Partitioner partitioner)
{
    if (!census->has_images)
        return HOME_UNSETTLED;
    bool only_crc32_fits = census->fits_all[PARTITIONER_CRC32] && !census->fits_all[PARTITIONER_MURMUR2];
    if (partitioner == PARTITIONER_CRC32 || (partitioner == PARTITIONER_LAST && only_crc32_fits))
        return HOME_BY_CRC32;
    return HOME_BY_MURMUR2;
}

bool growth_settle_partitioner(GrowthJob *job, Error **error)
{
    if (!application_derives(job->application))
        return plan_supplied(job, error);
    Census census = {job, .places_all = {true, true, true}, .fits_all = {true, true, true}};
    /* Postings that wait may make images too. */
    const GPtrArray *topics = growth_first_planned(job)->topics;
    for (guint i = 0; i < topics->len; i++)
        census.grew |= ((const TopicMark *)topics->pdata[i])->earlier_partitions > 0;
    if (!growth_visit_records(job, count_record, &census, error))
        return false;
    if (job->partitioner == PARTITIONER_UNSAID)
        job->partitioner = infer_partitioner(&census);
    job->home_rule = choose_home_rule(&census, job->partitioner);
    return check_partitioner(&census, job->partitioner, error) &&
           (job->partitioner == PARTITIONER_LAST || check_unpublished(job, error));
}
