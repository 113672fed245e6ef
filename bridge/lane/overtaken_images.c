/* Whether a posting is overtaken, by the timestamp that its image keeps. See overtaking.h. */
#include "kafka/partitions.h"
#include "lane/batch.h"
#include "lane/overtaking.h"

static bool lies_where_its_key_belongs(const Statement *statement, const TopicMark *topic)
{
    return kafka_partition_of(statement->key, topic->partitions) == statement->partition ||
           kafka_partition_by_crc32(statement->key, topic->partitions) == statement->partition;
}

/* The merge may contradict the timestamps: by the postings' own time, or by where keys lie once partitions
 * were added. Between lanes there is no merge, and a posting that one of them has held may be of any age. */
static bool timestamps_decide(const Tenure *tenure, const Statement *statement, Slice topic_name, bool held)
{
    if (held && tenure->checkpoint->lanes > 1)
        return true;
    g_autofree char *name = slice_dup(topic_name);
    const TopicMark *topic = checkpoint_topic(tenure->checkpoint, name);
    if (topic == NULL || topic->partitions == 1 || application_merges(tenure->lane.application))
        return false;
    return topic->earlier_partitions == 0 || !lies_where_its_key_belongs(statement, topic);
}

bool overtaken_images_check(Tenure *tenure, const Statement *statement, Slice topic, bool held, Error **error)
{
    const State *state = &statement->state;
    if (!state_is_of_one_image(state) || state->version.size > 0 || statement->timestamp_ms <= 0)
        return true;
    Slice name = state_subject(state);
    Route last;
    /* A search for the deletion would slow down each new document, so only a held posting gets one. */
    if (!deriver_last_route(tenure->deriver, name, held, &last, error))
        return false;
    /* A truncate has no key, and its place among the rows is settled already. */
    if (last.timestamp_ms < statement->timestamp_ms || last.key_hash == KEY_UNKNOWN)
        return true;
    /* Postings wait behind a hold by their Kafka key, so one under another key may have passed it. */
    bool same_way = last.partition == statement->partition &&
                    (!held || last.key_hash == statement_route(statement, name).key_hash);
    if (same_way || !timestamps_decide(tenure, statement, topic, held))
        return true;
    return error_raise(error, ERROR_REFUSED, CODE_OVERTAKEN,
                       "a posting of its document that is no older was published from partition {partition}: "
                       "discard this one; or, if the timestamps mislead, retry it with --offsets",
                       fact_number("partition", last.partition));
}
