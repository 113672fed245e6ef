/* A reader has taken a topic's end. Before it reads, the record that it wants is replaced and compacted away.
 */
#include "base/limits.h"
#include "fake/cluster.h"
#include "journal/checkpoint.h"
#include "journal/ledger.h"
#include "unit.h"
#include "world/dice.h"
#include "world/trace.h"

#define TOPIC "compacted"

static Record replacement;

static void append(const Record *record)
{
    partition_append(cluster_partition(TOPIC, 0), record, clock_instant(), NULL);
}

static void replace_and_compact(void)
{
    Partition *partition = cluster_partition(TOPIC, 0);
    append(&replacement);
    append(&(Record){.key = slice_of_text("other"), .value = slice_of_text("so that a segment ends")});
    replacement = (Record){0};
    while (((const Entry *)partition->entries->pdata[0])->message.offset == 0)
        partition_clean(partition);
}

/* NOLINTBEGIN(bugprone-reserved-identifier) */
__typeof__(kafka_reader_clear) __real_kafka_reader_clear, __wrap_kafka_reader_clear;

/* Each scan starts with this. */
void __wrap_kafka_reader_clear(KafkaReader *reader)
{
    if (replacement.key.data != NULL)
        replace_and_compact();
    __real_kafka_reader_clear(reader);
}
/* NOLINTEND(bugprone-reserved-identifier) */

static void a_ledger_has_the_replacement(void **state)
{
    append(&(Record){.key = slice_of_text("setup"), .value = slice_of_text("first")});
    replacement = (Record){.key = slice_of_text("setup"), .value = slice_of_text("second")};
    g_autoptr(Ledger) ledger = ledger_open(*state, g_strdup(TOPIC), NULL, NULL);
    assert_true(slice_equal(ledger_get(ledger, "setup"), slice_of_text("second")));
}

static Record record_of_run(int64_t run, Buffer *value)
{
    g_autoptr(Checkpoint) checkpoint = checkpoint_new();
    checkpoint->lanes = 1;
    checkpoint->runs.number = run;
    record_encode(&checkpoint_type, RECORD_FORMAT_NEWEST, checkpoint, value);
    return (Record){.key = slice_of_text(CHECKPOINT_KEY), .value = buffer_slice(value)};
}

static void a_journal_gives_the_later_checkpoint(void **state)
{
    const Bridge *bridge = *state;
    g_auto(Buffer) first = {0}, second = {0};
    append((Record[]){record_of_run(1, &first)});
    replacement = record_of_run(2, &second);
    g_autoptr(Checkpoint) read =
        checkpoint_watch(bridge->reader, (Journal){TOPIC, 0}, (OffsetRange){0, 1}, NULL);
    assert_int_equal(read->runs.number, 2);
}

/* Recovery replays the range's other records, so a checkpoint from beyond it would cover some that it lacks.
 */
static void recovery_gets_no_checkpoint_from_beyond_its_range(void **state)
{
    const Bridge *bridge = *state;
    g_auto(Buffer) value = {0};
    append(&(Record){.key = slice_of_text("image"), .value = slice_of_text("moved first")});
    append(&(Record){.key = slice_of_text("other image"), .value = slice_of_text("moved next")});
    append((Record[]){record_of_run(1, &value)});
    g_autoptr(Checkpoint) read =
        checkpoint_read(bridge->reader, (Journal){TOPIC, 0}, (OffsetRange){0, 1}, NULL);
    assert_int_equal(read->lanes, 0);
}

static void ignore(G_GNUC_UNUSED const GPtrArray *entries, G_GNUC_UNUSED bool transactional)
{
}

static int failures;

static void play(void *context)
{
    cluster_start(ignore);
    topic_set(cluster_create_topic(TOPIC, 1), "cleanup.policy", "compact");
    g_autoptr(Kafka) kafka = kafka_new(NULL, NULL);
    g_autoptr(KafkaReader) reader = kafka_reader_new(kafka, &(ReaderOptions){0}, NULL);
    struct CMUnitTest tests[] = {*(const struct CMUnitTest *)context};
    tests[0].initial_state = &(Bridge){.kafka = kafka, .reader = reader};
    failures += cmocka_run_group_tests(tests, NULL, NULL);
    cluster_stop();
}

int main(void)
{
    struct CMUnitTest tests[] = {cmocka_unit_test(a_ledger_has_the_replacement),
                                 cmocka_unit_test(a_journal_gives_the_later_checkpoint),
                                 cmocka_unit_test(recovery_gets_no_checkpoint_from_beyond_its_range)};
    for (size_t i = 0; i < G_N_ELEMENTS(tests); i++) {
        trace_begin(1, false);
        dice_seed(1);
        scheduler_run(play, &tests[i]);
        cluster_free();
    }
    return failures > 0;
}
