/* What the contract's tests do through the port. Each step fails the test if the port fails. */
#pragma once

#include "base/instant.h"
#include "kafka/reader.h"
#include "kafka/writer.h"
#include "stage.h"
#include "unit.h"

extern Kafka *kafka;

void steps_begin(const Stage *given);
void steps_end(void);

#define succeeds(function, ...)                                                                              \
    do {                                                                                                     \
        g_autoptr(Error) failure = NULL;                                                                     \
        if (!function(__VA_ARGS__, &failure))                                                                \
            fail_msg("%s: %s", #function, failure->message);                                                 \
    } while (0)

#define fails_with(wanted, call)                                                                             \
    do {                                                                                                     \
        g_autoptr(Error) error = NULL;                                                                       \
        assert_false(call);                                                                                  \
        if (error->kind != (wanted))                                                                         \
            fail_msg("kind %d, not %s: %s", error->kind, #wanted, error->message);                           \
    } while (0)

/* Pauses. False once the stage's patience has run out. */
bool patient_since(int64_t since_us);

#define eventually(condition)                                                                                \
    for (int64_t since_us = g_get_monotonic_time(); !(condition);)                                           \
        if (!patient_since(since_us))                                                                        \
    fail_msg("it never came true: %s", #condition)

/* Names and descriptions are interned, so nobody frees them. */
const char *new_name(void);
/* From "NAME=VALUE NAME=VALUE". */
GHashTable *settings_of(const char *text);
const char *new_topic(int32_t partitions, const char *settings);
void alter(const char *topic, const char *settings);
const char *setting(const char *topic, const char *name);
TopicInfo describe(const char *topic);

/* `transactional_id` may be NULL. */
KafkaWriter *new_writer(const char *transactional_id, int64_t timeout_us);
KafkaReader *new_reader(const char *topic, int32_t partition, int64_t offset);

/* To partition 0, and flushed. A word is KEY=VALUE, a tombstone KEY, or =VALUE with no key. */
bool try_send(KafkaWriter *writer, const char *topic, const char *words, Error **error);
#define send_words(writer, topic, words) succeeds(try_send, writer, topic, words)
/* Each with a writer of its own. They return when the marker is there. */
void commit_words(const char *topic, const char *words);
void abort_words(const char *topic, const char *words);
/* With no transaction. */
void post_words(const char *topic, const char *words);

/* Of partition 0. */
OffsetRange offsets(const char *topic);
int64_t stable_end(const char *topic);

/* Waits for the next that arrive, and returns how many there are. */
size_t try_fetch(KafkaReader *reader, const Fetched **fetched, Error **error);
/* What comes up to the next end, as "OFFSET:WORD OFFSET:WORD end:OFFSET". */
const char *read_on(KafkaReader *reader);
const char *read_from(const char *topic, int64_t offset);
