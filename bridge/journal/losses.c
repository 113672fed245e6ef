#include "journal/losses.h"

#include "base/limits.h"
#include "journal/checkpoint.h"
#include "journal/structures.h"
#include "journal/topic_plan.h"

#define BEGUN_KEY "begun"
#define CODE_REQUESTS_LOST "requests_lost"

extern const char begun_avsc[];

static void begun_wire(Wire *wire, void *id)
{
    wire_long(wire, id);
}

RecordType begun_type = {.name = "begun", .schemas = {[RECORD_FORMAT_2] = begun_avsc}, .wire = begun_wire};

static char *key_of(Journal journal)
{
    return g_strdup_printf(BEGUN_KEY "/%s/%d", journal.topic, journal.partition);
}

static Slice note_of(const Ledger *catalog, Journal journal)
{
    g_autofree char *key = key_of(journal);
    return ledger_get(catalog, key);
}

/* A user who may not see a topic cannot be misled by it either. */
static bool excuse_denial(Error **failure, Error **error)
{
    return (*failure)->kind == ERROR_DENIED || error_pass(error, failure);
}

/* Sets `written` if the topic has ever had a message. */
static bool is_written(Kafka *kafka, const char *topic, bool *written, Error **error)
{
    TopicInfo info;
    *written = false;
    if (!kafka_describe_topic(kafka, topic, &info, error))
        return false;
    for (int32_t partition = 0; !*written && partition < info.partitions; partition++) {
        OffsetRange log;
        if (!kafka_offsets(kafka, topic, partition, &log, error))
            return false;
        *written = log.end > 0;
    }
    return true;
}

/* A message in the state topic is not enough: `lanes set` writes checkpoints before any node has run. */
static bool has_started(const Bridge *bridge, const Application *application, bool *started, Error **error)
{
    g_autofree char *topic = topic_state(bridge->config, application);
    bool written;
    *started = false;
    if (!is_written(bridge->kafka, topic, &written, error))
        return false;
    if (!written)
        return true;
    /* A node has no reader yet. */
    g_autoptr(KafkaReader) reader =
        kafka_reader_new(bridge->kafka, &(ReaderOptions){.queue_bytes = 4 * MIB}, error);
    Bridge reading = {.config = bridge->config, .kafka = bridge->kafka, .reader = reader};
    g_autoptr(GPtrArray) checkpoints = reader ? checkpoint_read_all(&reading, application, error) : NULL;
    if (checkpoints == NULL)
        return false;
    for (guint lane = 0; lane < checkpoints->len; lane++)
        *started |= ((const Checkpoint *)checkpoints->pdata[lane])->lanes > 0;
    return true;
}

/* A node records the application before its lanes start, and a setup is begun before its rows are loaded.
 * Sets `witness` to a topic that shows either. */
static bool find_witness(const Bridge *bridge, bool catalog_is_empty, const Application *application,
                         char **witness, Error **error)
{
    g_autoptr(Error) failure = NULL;
    bool found;
    if (!has_started(bridge, application, &found, &failure) && !excuse_denial(&failure, error))
        return false;
    if (found)
        *witness = topic_state(bridge->config, application);
    for (guint i = 0; catalog_is_empty && !found && i < application->datasources->len; i++) {
        g_autofree char *setup = topic_setup(bridge->config, datasource_at(application, i)->name);
        error_clear(&failure);
        if (!is_written(bridge->kafka, setup, &found, &failure) && !excuse_denial(&failure, error))
            return false;
        if (found)
            *witness = g_steal_pointer(&setup);
    }
    return true;
}

static bool is_empty(const Ledger *catalog)
{
    return catalog == NULL || ledger_position(catalog) == 0;
}

bool losses_check_catalog(const Bridge *bridge, Ledger **catalog, const Application *application,
                          Error **error)
{
    g_autofree char *witness = NULL;
    if (!find_witness(bridge, is_empty(*catalog), application, &witness, error))
        return false;
    if (witness == NULL)
        return true;

    /* The first node may have started since the catalog was read. */
    g_clear_pointer(catalog, ledger_free);
    g_clear_pointer(&witness, g_free);
    VersionCounts counts = {0};
    if (!catalog_open_if_there(bridge, catalog, error) ||
        (*catalog != NULL && !structures_count(*catalog, application->name, &counts, error)))
        return false;
    if (counts.versions > 0)
        return true;
    if (!find_witness(bridge, is_empty(*catalog), application, &witness, error))
        return false;
    if (witness == NULL)
        return true;
    g_autofree char *topic = topic_catalog(bridge->config);
    error_raise(
        error, ERROR_INCONSISTENT, "catalog_lost",
        "{topic} was deleted or made again: it knows nothing of {application}, though {witness} has messages",
        fact_text("topic", topic), fact_text("application", application->name),
        fact_text("witness", witness));
    return error_hint(
        error, "the setups and the structures' history were there, so no state can be worked out: restore "
               "the topic, or start afresh under another `name`, with a new setup and new inits");
}

bool losses_check_journal(const Ledger *catalog, Journal journal, int64_t id, bool *noted, Error **error)
{
    Slice note = note_of(catalog, journal);
    int64_t begun = 0;
    *noted = note.data != NULL;
    if (!*noted)
        return true;
    if (!record_decode(&begun_type, note, &begun, error))
        return false;
    if (begun == id)
        return true;
    error_raise(error, ERROR_INCONSISTENT, CODE_JOURNAL_LOST,
                "{topic} was deleted or made again: the journal of lane {lane} is lost, with its positions, "
                "held postings and images",
                fact_text("topic", journal.topic), fact_number("lane", journal.partition));
    return error_hint(
        error,
        "publishing could double or miss postings: restore the journal, or start afresh under another "
        "`name`; if nothing was ever published, `deltaq accept-loss %s` and a restart begin anew",
        journal.topic);
}

/* 0 if the journal has no checkpoint. */
static bool read_journal_id(const Bridge *bridge, Journal journal, int64_t *id, Error **error)
{
    TopicInfo info;
    OffsetRange range;
    *id = 0;
    if (!kafka_describe_topic(bridge->kafka, journal.topic, &info, error))
        return false;
    if (info.partitions <= journal.partition)
        return true;
    if (!kafka_reader_stable_offsets(bridge->reader, journal.topic, journal.partition, &range, error))
        return false;
    g_autoptr(Checkpoint) checkpoint = checkpoint_watch(bridge->reader, journal, range, error);
    /* The first commit may be noted in the catalog before its marker has come. */
    if (checkpoint != NULL && checkpoint->lanes == 0) {
        g_clear_pointer(&checkpoint, checkpoint_free);
        if (kafka_offsets(bridge->kafka, journal.topic, journal.partition, &range, error))
            checkpoint = checkpoint_watch(bridge->reader, journal, range, error);
    }
    if (checkpoint != NULL)
        *id = checkpoint->mirror;
    return checkpoint != NULL;
}

/* A topic is lost as a whole, so one lane tells. */
bool losses_check_journals(const Bridge *bridge, const Ledger *catalog, const Application *application,
                           Error **error)
{
    g_autofree char *topic = topic_state(bridge->config, application);
    Journal journal = {.topic = topic};
    while (journal.partition < LANES_MAX && note_of(catalog, journal).data == NULL)
        journal.partition++;
    if (journal.partition == LANES_MAX)
        return true;
    g_autoptr(Error) failure = NULL;
    int64_t id;
    if (!read_journal_id(bridge, journal, &id, &failure))
        return excuse_denial(&failure, error);
    bool noted;
    return losses_check_journal(catalog, journal, id, &noted, error);
}

/* In no transaction: a note is true whenever it comes, and one that is left open would hold up the catalog.
 */
static bool write_note(Kafka *kafka, const char *topic, const char *key, int64_t id, Error **error)
{
    g_autoptr(KafkaWriter) writer = kafka_writer_new(kafka, &(WriterOptions){0}, error);
    return writer != NULL &&
           journal_append(writer, (Journal){.topic = topic}, key, &begun_type, RECORD_FORMAT_2, &id, NULL,
                          error) &&
           kafka_writer_flush(writer, error);
}

bool losses_note_journal(Kafka *kafka, const Config *config, Journal journal, int64_t id, Error **error)
{
    if (config->record_format < RECORD_FORMAT_2)
        return true;
    g_autofree char *catalog = topic_catalog(config), *key = key_of(journal);
    return write_note(kafka, catalog, key, id, error);
}

bool losses_note_requests(const Bridge *bridge, const Ledger *catalog, Error **error)
{
    g_autofree char *topic = topic_requests(bridge->config);
    Journal journal = {.topic = topic};
    if (bridge->config->record_format < RECORD_FORMAT_2 || note_of(catalog, journal).data != NULL)
        return true;
    return write_note(bridge->kafka, topic, BEGUN_KEY, 0, error) &&
           losses_note_journal(bridge->kafka, bridge->config, journal, 0, error);
}

static bool check_requests(const Bridge *bridge, Ledger *requests, Error **error)
{
    if (ledger_get(requests, BEGUN_KEY).data != NULL)
        return true;
    g_autofree char *topic = topic_requests(bridge->config);
    g_autoptr(Ledger) catalog = NULL;
    if (!catalog_open_if_there(bridge, &catalog, error))
        return false;
    if (catalog == NULL || note_of(catalog, (Journal){.topic = topic}).data == NULL)
        return true;
    /* A node may have written both since the requests were read. */
    if (!ledger_refresh(requests, error))
        return false;
    if (ledger_get(requests, BEGUN_KEY).data != NULL)
        return true;
    error_raise(error, ERROR_INCONSISTENT, CODE_REQUESTS_LOST,
                "{topic} was deleted or made again: the destinations and their pointers are lost, so nothing "
                "is requested or trimmed",
                fact_text("topic", topic));
    return error_hint(
        error, "restore the topic; or `deltaq accept-loss %s`, after which each destination needs a new init",
        topic);
}

Ledger *losses_open_requests(const Bridge *bridge, const LedgerChange *coming, Error **error)
{
    g_autoptr(Ledger) requests = ledger_open(bridge, topic_requests(bridge->config), coming, error);
    return requests != NULL && check_requests(bridge, requests, error) ? g_steal_pointer(&requests) : NULL;
}

static bool forget_journals(const Bridge *bridge, const Ledger *catalog, const char *topic, Error **error)
{
    g_autofree char *catalog_topic = topic_catalog(bridge->config);
    g_autoptr(KafkaWriter) writer = kafka_writer_new(bridge->kafka, &(WriterOptions){0}, error);
    if (writer == NULL)
        return false;
    for (Journal journal = {.topic = topic}; journal.partition < LANES_MAX; journal.partition++) {
        g_autofree char *key = key_of(journal);
        Record deletion = {.topic = catalog_topic, .key = slice_of_text(key)};
        if (ledger_get(catalog, key).data != NULL && !kafka_writer_append(writer, &deletion, NULL, error))
            return false;
    }
    return kafka_writer_flush(writer, error);
}

/* `failure` is that of a check: true if it is the loss with this code. */
static bool require_loss(Error **failure, const char *code, const char *topic, Error **error)
{
    if (*failure == NULL)
        return error_raise(error, ERROR_REFUSED, "nothing_lost",
                           "{topic} is not lost, so there is nothing to accept", fact_text("topic", topic));
    return error_is(*failure, code) || error_pass(error, failure);
}

bool losses_accept(const Bridge *bridge, const char *topic, Error **error)
{
    const Config *config = bridge->config;
    g_autoptr(Error) failure = NULL;
    g_autofree char *requests = topic_requests(config);
    if (g_str_equal(topic, requests)) {
        ledger_free(losses_open_requests(bridge, NULL, &failure));
        return require_loss(&failure, CODE_REQUESTS_LOST, topic, error) &&
               write_note(bridge->kafka, topic, BEGUN_KEY, 0, error);
    }
    for (guint i = 0; i < config->applications->len; i++) {
        g_autofree char *state = topic_state(config, config->applications->pdata[i]);
        if (!g_str_equal(topic, state))
            continue;
        g_autoptr(Ledger) catalog = catalog_open(bridge, error);
        if (catalog == NULL)
            return false;
        losses_check_journals(bridge, catalog, config->applications->pdata[i], &failure);
        return require_loss(&failure, CODE_JOURNAL_LOST, topic, error) &&
               forget_journals(bridge, catalog, topic, error);
    }
    error_raise(error, ERROR_USAGE, "loss_unacceptable",
                "{topic} is neither the topic of requests nor an application's state topic",
                fact_text("topic", topic));
    return error_hint(
        error,
        "`deltaq lanes accept` goes on without a posting or delta topic; nothing replaces the catalog");
}
