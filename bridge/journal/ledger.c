#include "journal/ledger.h"

#include "base/limits.h"
#include "journal/topic_plan.h"
#include "kafka/scan.h"

enum {
    ATTEMPTS_MAX = 20,
    BACKOFF_STEP_MS = 100,
};

struct Ledger {
    const Bridge *bridge;
    char *topic;
    KafkaReader *reader; /* its own, so that a change may come in the middle of a scan */
    int64_t position;
    bool stable;
    GTree *records; /* key to GBytes */
    KafkaWriter *writer;
    char *writer_id;
};

static int compare_keys(const void *a, const void *b, G_GNUC_UNUSED void *unused)
{
    return strcmp(a, b);
}

/* A writer that is still there need not fence again: had another come between, its commit would fail. */
static bool fence(Ledger *ledger, const LedgerChange *change, Error **error)
{
    if (ledger->writer != NULL && kafka_writer_reusable(ledger->writer) &&
        g_str_equal(ledger->writer_id, change->transactional_id))
        return true;
    kafka_writer_free(ledger->writer);
    g_free(ledger->writer_id);
    ledger->writer_id = g_strdup(change->transactional_id);
    WriterOptions options = {.transactional_id = change->transactional_id,
                             .queue_bytes = ledger->bridge->config->memory_bytes / 16,
                             .timeout_us = change->timeout_us};
    ledger->writer = kafka_writer_new(ledger->bridge->kafka, &options, error);
    return ledger->writer != NULL;
}

static Ledger *open_ledger(const Bridge *bridge, char *topic, const LedgerChange *coming, bool stable,
                           Error **error)
{
    g_autoptr(Ledger) ledger = g_new0(Ledger, 1);
    ledger->bridge = bridge;
    ledger->topic = topic;
    ledger->stable = stable;
    ledger->records = g_tree_new_full(compare_keys, NULL, g_free, (GDestroyNotify)g_bytes_unref);
    TopicInfo info;
    ledger->reader = kafka_reader_new(bridge->kafka, &(ReaderOptions){.queue_bytes = 4 * MIB}, error);
    if (ledger->reader == NULL || !topic_require_own(bridge->kafka, topic, &info, error))
        return NULL;
    /* If this fails, the change fences again and reports why. */
    if (coming != NULL)
        fence(ledger, coming, NULL);
    return ledger_refresh(ledger, error) ? g_steal_pointer(&ledger) : NULL;
}

Ledger *ledger_open(const Bridge *bridge, char *topic, const LedgerChange *coming, Error **error)
{
    return open_ledger(bridge, topic, coming, false, error);
}

Ledger *ledger_open_stable(const Bridge *bridge, char *topic, Error **error)
{
    return open_ledger(bridge, topic, NULL, true, error);
}

void ledger_free(Ledger *ledger)
{
    if (ledger == NULL)
        return;
    kafka_writer_free(ledger->writer);
    kafka_reader_free(ledger->reader);
    g_tree_unref(ledger->records);
    g_free(ledger->writer_id);
    g_free(ledger->topic);
    g_free(ledger);
}

static void take_record(Ledger *ledger, const Message *message)
{
    if (message->key.data == NULL)
        return;
    g_autofree char *key = slice_dup(message->key);
    if (message->value.data == NULL)
        g_tree_remove(ledger->records, key);
    else
        g_tree_replace(ledger->records, g_steal_pointer(&key),
                       g_bytes_new(message->value.data, message->value.size));
}

bool ledger_refresh(Ledger *ledger, Error **error)
{
    OffsetRange range;
    if (ledger->stable ? !kafka_reader_stable_offsets(ledger->reader, ledger->topic, 0, &range, error)
                       : !kafka_offsets(ledger->bridge->kafka, ledger->topic, 0, &range, error))
        return false;
    if (range.end < ledger->position)
        return error_raise(error, ERROR_FAILED, CODE_LEDGER_CUT,
                           "{topic} was made again or cut short while it was in use",
                           fact_text("topic", ledger->topic));
    range.start = MAX(range.start, ledger->position);
    Scan scan = scan_of_latest(ledger->reader, ledger->topic, 0, range);
    for (const Fetched *record; scan_next(&scan, &record, error);) {
        if (record == NULL) {
            ledger->position = scan.left.end;
            return true;
        }
        take_record(ledger, &record->message);
    }
    return false;
}

int64_t ledger_position(const Ledger *ledger)
{
    return ledger->position;
}

Slice ledger_get(const Ledger *ledger, const char *key)
{
    return slice_of_bytes(g_tree_lookup(ledger->records, key));
}

GPtrArray *ledger_names(const Ledger *ledger, const char *prefix)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    for (GTreeNode *node = g_tree_lower_bound(ledger->records, prefix); node != NULL;
         node = g_tree_node_next(node)) {
        const char *key = g_tree_node_key(node);
        if (!g_str_has_prefix(key, prefix))
            break;
        g_ptr_array_add(names, g_strdup(key + strlen(prefix)));
    }
    return names;
}

bool ledger_change(Ledger *ledger, const LedgerChange *change, Error **error)
{
    for (int attempt = 1;; attempt++) {
        g_autoptr(Error) failure = NULL;
        bool applied = fence(ledger, change, &failure) && ledger_refresh(ledger, &failure) &&
                       change->apply(ledger, change->context, &failure);
        if (applied && kafka_writer_commit(ledger->writer, &failure))
            return true;
        g_clear_pointer(&ledger->writer, kafka_writer_free);
        if (attempt == ATTEMPTS_MAX || (!applied && failure->kind != ERROR_FENCED))
            return error_pass(error, &failure);
        /* At random, so that two writers do not go on fencing each other. */
        g_usleep(g_random_int_range(0, attempt * BACKOFF_STEP_MS) * MILLISECOND_US);
    }
}

bool ledger_put(Ledger *ledger, const char *key, RecordType *type, const void *record, Error **error)
{
    return journal_append(ledger->writer, (Journal){ledger->topic, 0}, key, type,
                          ledger->bridge->config->record_format, record, NULL, error);
}

bool ledger_update(Ledger *ledger, const char *key, RecordType *type, RecordFormat format, const void *record,
                   Error **error)
{
    g_auto(Buffer) value = {0};
    record_encode(type, format, record, &value);
    if (slice_equal(ledger_get(ledger, key), buffer_slice(&value)))
        return true;
    Record entry = {.topic = ledger->topic, .key = slice_of_text(key), .value = buffer_slice(&value)};
    return kafka_writer_append(ledger->writer, &entry, NULL, error);
}

bool ledger_delete(Ledger *ledger, const char *key, Error **error)
{
    return kafka_writer_append(ledger->writer, &(Record){.topic = ledger->topic, .key = slice_of_text(key)},
                               NULL, error);
}

KafkaWriter *ledger_writer(const Ledger *ledger)
{
    return ledger->writer;
}
