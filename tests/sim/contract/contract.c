/* What the simulator's verdicts take for granted about Kafka. It runs on the fake, and on a real broker. */
#include "kafka/group.h"
#include "kafka/partitions.h"
#include "steps.h"

#define TEST(name) static void name(G_GNUC_UNUSED void **state)

/* Each write ends a segment, and the cleaner takes whatever has ended. */
#define EAGERLY " segment.ms=1 min.cleanable.dirty.ratio=0"

/* Topics */

TEST(a_new_topic_is_empty_and_has_an_id_of_its_own)
{
    const char *topic = new_topic(3, "");
    assert_int_equal(describe(topic).partitions, 3);
    assert_int_equal(offsets(topic).start, 0);
    assert_int_equal(offsets(topic).end, 0);
    assert_string_equal(read_from(topic, 0), "end:0");
    TopicInfo info = describe(topic), again = describe(topic), other = describe(new_topic(3, ""));
    assert_string_equal(info.id, again.id);
    assert_true(topic_ids_differ(info.id, other.id));
}

TEST(creating_a_topic_again_changes_nothing)
{
    const char *topic = new_topic(1, "retention.ms=-1");
    post_words(topic, "a=1");
    g_autoptr(GHashTable) others = settings_of("retention.ms=5");
    succeeds(kafka_create_topic, kafka, topic, 2, others);
    assert_int_equal(describe(topic).partitions, 1);
    assert_string_equal(setting(topic, "retention.ms"), "-1");
    assert_string_equal(read_from(topic, 0), "0:a=1 end:1");
}

TEST(settings_have_defaults_and_change_singly)
{
    const char *topic = new_topic(1, "");
    assert_string_equal(setting(topic, "cleanup.policy"), "delete");
    assert_string_equal(setting(topic, "retention.ms"), "604800000");
    assert_string_equal(setting(topic, "retention.bytes"), "-1");
    assert_string_equal(setting(topic, "delete.retention.ms"), "86400000");
    assert_string_equal(setting(topic, "min.compaction.lag.ms"), "0");
    assert_string_equal(setting(topic, "max.message.bytes"), "1048588");
    alter(topic, "retention.ms=-1");
    alter(topic, "max.message.bytes=5000");
    assert_string_equal(setting(topic, "retention.ms"), "-1");
    assert_string_equal(setting(topic, "max.message.bytes"), "5000");
}

TEST(a_topic_grows_and_keeps_its_id_and_messages)
{
    const char *topic = new_topic(1, "");
    post_words(topic, "a=1");
    TopicInfo before = describe(topic);
    succeeds(kafka_grow_topic, kafka, topic, 3);
    succeeds(kafka_grow_topic, kafka, topic, 2);
    TopicInfo after = describe(topic);
    assert_int_equal(after.partitions, 3);
    assert_string_equal(after.id, before.id);
    assert_string_equal(read_from(topic, 0), "0:a=1 end:1");
    g_autoptr(KafkaReader) reader = new_reader(topic, 2, 0);
    assert_string_equal(read_on(reader), "end:0");
}

TEST(a_missing_topic_is_not_made_by_asking)
{
    const char *topic = new_name();
    g_autoptr(GHashTable) settings = settings_of("retention.ms=-1");
    assert_int_equal(describe(topic).partitions, 0);
    fails_with(ERROR_FAILED, kafka_topic_settings(kafka, topic, &error));
    fails_with(ERROR_FAILED, kafka_alter_topic(kafka, topic, settings, &error));
    fails_with(ERROR_FAILED, kafka_grow_topic(kafka, topic, 2, &error));
    fails_with(ERROR_FAILED, kafka_delete_before(kafka, topic, 0, 0, &error));
    assert_int_equal(describe(topic).partitions, 0);
}

TEST(a_missing_partition_can_be_neither_written_nor_read)
{
    const char *topic = new_topic(1, "");
    g_autoptr(KafkaWriter) writer = new_writer(NULL, 0);
    fails_with(ERROR_FAILED, kafka_writer_append(writer, &(Record){topic, .partition = 1}, NULL, &error) &&
                                 kafka_writer_flush(writer, &error));
    g_autoptr(KafkaReader) reader = new_reader(topic, 0, 0);
    kafka_reader_clear(reader);
    /* An error or silence, but never an end, which would pass for an empty partition. */
    g_autoptr(Error) error = NULL;
    const Fetched *fetched;
    size_t count = 0;
    if (!kafka_reader_add(reader, topic, 1, 0, NULL, &error) ||
        !kafka_reader_fetch(reader, SECOND_US, &fetched, &count, &error))
        assert_int_equal(error->kind, ERROR_FAILED);
    assert_int_equal(count, 0);
}

TEST(groups_keep_their_own_offsets)
{
    const char *topic = new_topic(3, ""), *group = new_name();
    succeeds(kafka_group_set_offsets, kafka, group, ((Position[]){{topic, 0, 7}, {topic, 1, 5}}), 2);
    succeeds(kafka_group_set_offsets, kafka, group, (&(Position){topic, 1, 0}), 1);
    Position found[] = {{topic, 0, 99}, {topic, 1, 99}, {topic, 2, 99}};
    succeeds(kafka_group_offsets, kafka, group, found, 3);
    assert_int_equal(found[0].offset, 7);
    assert_int_equal(found[1].offset, 0);
    assert_int_equal(found[2].offset, -1);
    succeeds(kafka_group_offsets, kafka, new_name(), found, 1);
    assert_int_equal(found[0].offset, -1);
    g_autofree char *member = NULL;
    succeeds(kafka_group_owner, kafka, group, topic, 0, &member);
    assert_null(member);
}

/* Messages */

TEST(nothing_differs_from_empty)
{
    const char *topic = new_topic(1, "");
    post_words(topic, "tombstone empty= =keyless");
    assert_string_equal(read_from(topic, 0), "0:tombstone 1:empty= 2:=keyless end:3");
    g_autoptr(KafkaWriter) writer = new_writer(NULL, 0);
    succeeds(kafka_writer_append, writer, (&(Record){topic, .key = slice_of_text("")}), NULL);
    succeeds(kafka_writer_flush, writer);
    for (int64_t offset = 2; offset <= 3; offset++) {
        g_autoptr(KafkaReader) reader = new_reader(topic, 0, offset);
        const Fetched *fetched;
        succeeds(try_fetch, reader, &fetched);
        assert_int_equal(fetched->message.key.data != NULL, offset == 3);
    }
}

TEST(a_message_keeps_its_headers_and_the_time_of_its_writing)
{
    const char *topic = new_topic(2, "");
    const MessageHeader sent[] = {
        {"z", slice_of("\0\1", 2)}, {"a", slice_of_text("")}, {"z", slice_of_text(NULL)}};
    g_autoptr(KafkaWriter) writer = new_writer(NULL, 0);
    int64_t before_ms = g_get_real_time() / MILLISECOND_US;
    succeeds(kafka_writer_append, writer, (&(Record){topic, 1, .headers = sent, .header_count = 3}), NULL);
    int64_t after_ms = g_get_real_time() / MILLISECOND_US;
    succeeds(kafka_writer_flush, writer);

    g_autoptr(KafkaReader) reader = new_reader(topic, 1, 0);
    const Fetched *fetched;
    succeeds(try_fetch, reader, &fetched);
    assert_string_equal(fetched->message.topic, topic);
    assert_int_equal(fetched->message.partition, 1);
    assert_in_range(fetched->message.timestamp_ms, before_ms, after_ms);
    assert_int_equal(fetched->message.header_count, 0);
    g_autoptr(GArray) headers = g_array_new(false, false, sizeof(MessageHeader));
    kafka_fetched_headers(fetched, headers);
    assert_int_equal(headers->len, 3);
    for (guint i = 0; i < headers->len; i++) {
        const MessageHeader *header = &g_array_index(headers, MessageHeader, i);
        assert_string_equal(header->name, sent[i].name);
        assert_true(slice_equal(header->value, sent[i].value));
        assert_int_equal(header->value.data == NULL, sent[i].value.data == NULL);
    }
}

TEST(records_land_in_order_where_their_key_says)
{
    const char *topic = new_topic(4, "");
    Slice key = slice_of_text("document");
    g_autoptr(KafkaWriter) writer = new_writer(new_name(), 0);
    Landing landings[2] = {0};
    for (int i = 0; i < 5; i++) {
        char digit = (char)('0' + i);
        Record record = {topic, PARTITION_BY_KEY, key, .value = slice_of(&digit, 1)};
        succeeds(kafka_writer_append, writer, &record, &landings[i % 2]);
    }
    succeeds(kafka_writer_flush, writer);
    assert_memory_equal(landings, ((Landing[]){{3, 0, 4}, {2, 1, 3}}), sizeof landings);
    succeeds(kafka_writer_commit, writer);
    g_autoptr(KafkaReader) reader = new_reader(topic, kafka_partition_of(key, 4), 3);
    assert_string_equal(read_on(reader), "3:document=3 4:document=4 end:6");
}

static bool try_sized(const char *topic, size_t value_bytes, size_t header_bytes, Error **error)
{
    static const char bytes[4000];
    MessageHeader header = {"h", slice_of(bytes, header_bytes)};
    Record record = {topic, 0, slice_of_text("k"), slice_of(bytes, value_bytes), &header, header_bytes > 0};
    g_autoptr(KafkaWriter) writer = new_writer(NULL, 0);
    return kafka_writer_append(writer, &record, NULL, error) && kafka_writer_flush(writer, error);
}

TEST(the_size_limit_counts_headers_and_framing)
{
    const char *topic = new_topic(1, "max.message.bytes=2000");
    succeeds(try_sized, topic, 1929, 0);
    fails_with(ERROR_FAILED, try_sized(topic, 1930, 0, &error));
    succeeds(try_sized, topic, 1000, 925);
    fails_with(ERROR_FAILED, try_sized(topic, 1000, 926, &error));
    assert_int_equal(offsets(topic).end, 2);
}

static int64_t offset_at(const char *topic, int64_t instant_us)
{
    int64_t offset;
    succeeds(kafka_offset_at, kafka, topic, 0, instant_us, &offset);
    return offset;
}

/* Later than all that is written, and not later than what follows. */
static int64_t next_millisecond(void)
{
    int64_t instant_us = g_get_real_time() + MILLISECOND_US;
    eventually(g_get_real_time() >= instant_us);
    return instant_us;
}

TEST(a_time_finds_the_first_offset_since_then_even_if_it_is_never_delivered)
{
    const char *topic = new_topic(1, "");
    g_autoptr(KafkaWriter) writer = new_writer(new_name(), 0);
    int64_t first_us = next_millisecond();
    post_words(topic, "a=1");
    int64_t open_us = next_millisecond();
    send_words(writer, topic, "b=2");
    int64_t marker_us = next_millisecond();
    assert_int_equal(offset_at(topic, first_us), 0);
    assert_int_equal(offset_at(topic, open_us), 1);
    assert_int_equal(offset_at(topic, marker_us), INT64_MAX);
    succeeds(kafka_writer_commit, writer);
    eventually(offsets(topic).end == 3);
    assert_int_equal(offset_at(topic, marker_us), 2);
    succeeds(kafka_delete_before, kafka, topic, 0, 1);
    assert_int_equal(offset_at(topic, first_us), 1);
}

/* Transactions */

TEST(a_marker_takes_an_offset_and_the_end_gets_past_it)
{
    const char *topic = new_topic(1, "");
    g_autoptr(KafkaWriter) writer = new_writer(new_name(), 0);
    send_words(writer, topic, "a=1 b=2");
    succeeds(kafka_writer_commit, writer);
    assert_true(kafka_writer_reusable(writer));
    succeeds(kafka_writer_commit, writer); /* an empty one leaves no marker */
    send_words(writer, topic, "c=3");
    succeeds(kafka_writer_commit, writer);
    eventually(stable_end(topic) == 5);
    assert_int_equal(offsets(topic).end, 5);
    assert_string_equal(read_from(topic, 0), "0:a=1 1:b=2 3:c=3 end:5");
    assert_string_equal(read_from(topic, 2), "3:c=3 end:5");
    assert_string_equal(read_from(topic, 4), "end:5");
    assert_string_equal(read_from(topic, 5), "end:5");
}

TEST(an_open_transaction_hides_itself_and_all_that_follows)
{
    const char *topic = new_topic(1, "");
    post_words(topic, "a=1");
    g_autoptr(KafkaWriter) writer = new_writer(new_name(), 0);
    send_words(writer, topic, "open=2");
    commit_words(topic, "c=3");
    post_words(topic, "d=4");
    assert_int_equal(offsets(topic).end, 5);
    assert_int_equal(stable_end(topic), 1);
    assert_string_equal(read_from(topic, 0), "0:a=1 end:1");
    succeeds(kafka_writer_commit, writer);
    eventually(stable_end(topic) == 6);
    assert_string_equal(read_from(topic, 0), "0:a=1 1:open=2 2:c=3 4:d=4 end:6");
}

static void assert_silent(KafkaReader *reader)
{
    const Fetched *fetched;
    size_t count;
    succeeds(kafka_reader_fetch, reader, 300 * MILLISECOND_US, &fetched, &count);
    assert_int_equal(count, 0);
}

TEST(a_reader_hears_of_each_stable_end_once_and_of_none_behind_it)
{
    const char *topic = new_topic(1, "");
    g_autoptr(KafkaReader) follower = new_reader(topic, 0, 0);
    assert_string_equal(read_on(follower), "end:0");
    g_autoptr(KafkaWriter) writer = new_writer(new_name(), 0);
    send_words(writer, topic, "a=1 b=2");
    g_autoptr(KafkaReader) ahead = new_reader(topic, 0, 1);
    assert_silent(follower);
    assert_silent(ahead);
    succeeds(kafka_writer_commit, writer);
    assert_string_equal(read_on(follower), "0:a=1 1:b=2 end:3");
    assert_string_equal(read_on(ahead), "1:b=2 end:3");
    abort_words(topic, "c=3");
    assert_string_equal(read_on(follower), "end:5");
}

TEST(aborted_writes_keep_their_offsets_and_are_never_read)
{
    const char *topic = new_topic(1, "");
    g_autoptr(KafkaWriter) writer = new_writer(new_name(), 0);
    send_words(writer, topic, "a=1");
    abort_words(topic, "x=1 y=2");
    send_words(writer, topic, "b=2");
    succeeds(kafka_writer_commit, writer);
    eventually(stable_end(topic) == 6);
    assert_string_equal(read_from(topic, 0), "0:a=1 4:b=2 end:6");
    assert_string_equal(read_from(topic, 2), "4:b=2 end:6");
}

TEST(a_transaction_ends_alike_in_all_its_topics)
{
    const char *topics[] = {new_topic(1, ""), new_topic(1, "")};
    KafkaWriter *writer = new_writer(new_name(), 0);
    for (int i = 0; i < 2; i++)
        send_words(writer, topics[i], "a=1");
    assert_int_equal(stable_end(topics[0]) + stable_end(topics[1]), 0);
    succeeds(kafka_writer_commit, writer);
    for (int i = 0; i < 2; i++)
        send_words(writer, topics[i], "x=2");
    kafka_writer_free(writer);
    for (int i = 0; i < 2; i++) {
        eventually(stable_end(topics[i]) == 4);
        assert_string_equal(read_from(topics[i], 0), "0:a=1 end:4");
    }
}

/* Recovery reads to the high watermark at once, so these two must not wait. */
TEST(fencing_returns_when_the_open_transaction_is_aborted)
{
    const char *topic = new_topic(1, ""), *id = new_name();
    g_autoptr(KafkaWriter) old = new_writer(id, 0);
    send_words(old, topic, "x=1");
    g_autoptr(KafkaWriter) heir = new_writer(id, 0);
    assert_int_equal(stable_end(topic), 2);
    fails_with(ERROR_FENCED, kafka_writer_commit(old, &error));
    assert_false(kafka_writer_reusable(old));
    send_words(heir, topic, "a=2");
    g_clear_pointer(&old, kafka_writer_free); /* must not abort what the heir has open */
    succeeds(kafka_writer_commit, heir);
    eventually(stable_end(topic) == 4);
    assert_string_equal(read_from(topic, 0), "2:a=2 end:4");
}

TEST(fencing_returns_when_the_last_commit_shows)
{
    const char *topic = new_topic(1, ""), *id = new_name();
    g_autoptr(KafkaWriter) old = new_writer(id, 0);
    send_words(old, topic, "a=1");
    succeeds(kafka_writer_commit, old);
    g_autoptr(KafkaWriter) heir = new_writer(id, 0);
    assert_string_equal(read_from(topic, 0), "0:a=1 end:2");
    fails_with(ERROR_FENCED, try_send(old, topic, "x=2", &error));
    assert_int_equal(offsets(topic).end, 2);
}

TEST(a_fenced_writer_adds_nothing_to_its_transaction)
{
    const char *topic = new_topic(1, ""), *id = new_name();
    g_autoptr(KafkaWriter) old = new_writer(id, 0);
    send_words(old, topic, "x=1");
    g_autoptr(KafkaWriter) heir = new_writer(id, 0);
    fails_with(ERROR_FENCED, try_send(old, topic, "y=2", &error));
    assert_int_equal(offsets(topic).end, 2);
}

TEST(a_transaction_that_outlasts_its_timeout_is_aborted_and_its_writer_fenced)
{
    const char *topic = new_topic(1, "");
    const int64_t timeout_us = 3 * SECOND_US;
    g_autoptr(KafkaWriter) idle = new_writer(new_name(), timeout_us);
    g_autoptr(KafkaWriter) slow = new_writer(new_name(), timeout_us);
    int64_t began_us = g_get_monotonic_time();
    send_words(slow, topic, "x=1");
    eventually(stable_end(topic) == 2);
    assert_true(g_get_monotonic_time() - began_us >= timeout_us);
    fails_with(ERROR_FENCED, kafka_writer_commit(slow, &error));
    send_words(idle, topic, "a=2");
    succeeds(kafka_writer_commit, idle);
    eventually(stable_end(topic) == 4);
    assert_string_equal(read_from(topic, 0), "2:a=2 end:4");
}

/* Deleting and compacting */

static void assert_unreadable(const char *topic, int64_t offset)
{
    g_autoptr(KafkaReader) reader = new_reader(topic, 0, offset);
    const Fetched *fetched;
    fails_with(ERROR_FAILED, try_fetch(reader, &fetched, &error));
}

TEST(deleting_records_moves_the_start_forward_only)
{
    const char *topic = new_topic(1, "");
    commit_words(topic, "a=1 b=2 c=3");
    succeeds(kafka_delete_before, kafka, topic, 0, 2);
    succeeds(kafka_delete_before, kafka, topic, 0, 1);
    fails_with(ERROR_FAILED, kafka_delete_before(kafka, topic, 0, 5, &error));
    assert_int_equal(offsets(topic).start, 2);
    assert_string_equal(read_from(topic, 2), "2:c=3 end:4");
    assert_unreadable(topic, 1);
    assert_unreadable(topic, 5);
    succeeds(kafka_delete_before, kafka, topic, 0, 4);
    assert_unreadable(topic, 3); /* though only a marker was there */
    post_words(topic, "d=4");
    assert_string_equal(read_from(topic, 4), "4:d=4 end:5");
}

TEST(deleting_records_does_not_spare_an_open_transaction)
{
    const char *topic = new_topic(1, "");
    g_autoptr(KafkaWriter) writer = new_writer(new_name(), 0);
    send_words(writer, topic, "a=1 b=2");
    succeeds(kafka_delete_before, kafka, topic, 0, 1);
    assert_int_equal(stable_end(topic), 1);
    succeeds(kafka_writer_commit, writer);
    eventually(stable_end(topic) == 3);
    assert_string_equal(read_from(topic, 1), "1:b=2 end:3");
}

TEST(retention_takes_messages_and_markers_and_keeps_the_end)
{
    const char *lasting = new_topic(1, "retention.ms=-1"), *topic = new_topic(1, "retention.ms=-1");
    post_words(lasting, "a=1");
    commit_words(topic, "a=1");
    alter(topic, "retention.ms=1");
    eventually(offsets(topic).start == 2);
    assert_string_equal(read_from(topic, 2), "end:2");
    assert_unreadable(topic, 1);
    assert_string_equal(read_from(lasting, 0), "0:a=1 end:1");
}

TEST(a_compacted_topic_needs_keys_and_refuses_to_delete_records)
{
    const char *topic = new_topic(1, "cleanup.policy=compact");
    post_words(topic, "a=1");
    fails_with(ERROR_FAILED, kafka_delete_before(kafka, topic, 0, 1, &error));
    g_autoptr(KafkaWriter) writer = new_writer(NULL, 0);
    fails_with(ERROR_FAILED, try_send(writer, topic, "=keyless", &error));
    assert_string_equal(read_from(topic, 0), "0:a=1 end:1");
}

/* Writes more first: a broker leaves the newest segment alone, and cleans only where something is new. */
static bool still_has(const char *topic, const char *part)
{
    post_words(topic, "filler=");
    return strstr(read_from(topic, 0), part) != NULL;
}

TEST(compaction_keeps_the_last_committed_word_on_each_key_at_its_offset)
{
    const char *topic = new_topic(1, "cleanup.policy=compact" EAGERLY);
    const char *young = new_topic(1, "cleanup.policy=compact min.compaction.lag.ms=86400000" EAGERLY);
    post_words(young, "a=old a=new");
    commit_words(topic, "a=old b=kept c=old d=kept");
    abort_words(topic, "b=aborted");
    commit_words(topic, "c a=new");
    g_autoptr(KafkaWriter) writer = new_writer(new_name(), 15 * MINUTE_US);
    send_words(writer, topic, "d=open");
    eventually(still_has(young, "0:a=old") && !still_has(topic, "old"));
    assert_string_equal(read_from(topic, 0), "1:b=kept 3:d=kept 7:c 8:a=new end:10");
    assert_string_equal(read_from(topic, 4), "7:c 8:a=new end:10");
    assert_int_equal(offsets(topic).start, 0);
}

TEST(a_tombstone_lasts_for_its_retention_after_the_first_cleaning)
{
    const int64_t retention_us = 2 * SECOND_US;
    const char *topic = new_topic(1, "delete.retention.ms=2000" EAGERLY);
    post_words(topic, "a=1 b=2 a");
    int64_t written_us = g_get_monotonic_time();
    eventually(g_get_monotonic_time() > written_us + retention_us);
    int64_t uncleaned_us = g_get_monotonic_time();
    alter(topic, "cleanup.policy=compact");
    eventually(!still_has(topic, "2:a "));
    assert_true(g_get_monotonic_time() - uncleaned_us >= retention_us);
    assert_true(g_str_has_prefix(read_from(topic, 0), "1:b=2 "));
}

int contract_run(const Stage *stage)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_new_topic_is_empty_and_has_an_id_of_its_own),
        cmocka_unit_test(creating_a_topic_again_changes_nothing),
        cmocka_unit_test(settings_have_defaults_and_change_singly),
        cmocka_unit_test(a_topic_grows_and_keeps_its_id_and_messages),
        cmocka_unit_test(a_missing_topic_is_not_made_by_asking),
        cmocka_unit_test(a_missing_partition_can_be_neither_written_nor_read),
        cmocka_unit_test(groups_keep_their_own_offsets),
        cmocka_unit_test(nothing_differs_from_empty),
        cmocka_unit_test(a_message_keeps_its_headers_and_the_time_of_its_writing),
        cmocka_unit_test(records_land_in_order_where_their_key_says),
        cmocka_unit_test(the_size_limit_counts_headers_and_framing),
        cmocka_unit_test(a_time_finds_the_first_offset_since_then_even_if_it_is_never_delivered),
        cmocka_unit_test(a_marker_takes_an_offset_and_the_end_gets_past_it),
        cmocka_unit_test(an_open_transaction_hides_itself_and_all_that_follows),
        cmocka_unit_test(a_reader_hears_of_each_stable_end_once_and_of_none_behind_it),
        cmocka_unit_test(aborted_writes_keep_their_offsets_and_are_never_read),
        cmocka_unit_test(a_transaction_ends_alike_in_all_its_topics),
        cmocka_unit_test(fencing_returns_when_the_open_transaction_is_aborted),
        cmocka_unit_test(fencing_returns_when_the_last_commit_shows),
        cmocka_unit_test(a_fenced_writer_adds_nothing_to_its_transaction),
        cmocka_unit_test(a_transaction_that_outlasts_its_timeout_is_aborted_and_its_writer_fenced),
        cmocka_unit_test(deleting_records_moves_the_start_forward_only),
        cmocka_unit_test(deleting_records_does_not_spare_an_open_transaction),
        cmocka_unit_test(retention_takes_messages_and_markers_and_keeps_the_end),
        cmocka_unit_test(a_compacted_topic_needs_keys_and_refuses_to_delete_records),
        cmocka_unit_test(compaction_keeps_the_last_committed_word_on_each_key_at_its_offset),
        cmocka_unit_test(a_tombstone_lasts_for_its_retention_after_the_first_cleaning),
    };
    steps_begin(stage);
    int failures = cmocka_run_group_tests_name("contract", tests, NULL, NULL);
    steps_end();
    return failures;
}
