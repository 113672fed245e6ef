#include "journal/home_rule.h"

#include "journal/structures.h"
#include "journal/topic_plan.h"
#include "kafka/partitions.h"

extern const char home_rule_avsc[];

static void home_rule_wire(Wire *wire, void *rule)
{
    wire_int(wire, rule, HOME_BY_CRC32);
}

RecordType home_rule_type = {
    .name = "home_rule", .schemas = {[RECORD_FORMAT_2] = home_rule_avsc}, .wire = home_rule_wire};

int32_t home_rule_partition(HomeRule rule, Slice key, int32_t partitions)
{
    return rule == HOME_BY_CRC32 ? kafka_partition_by_crc32(key, partitions)
                                 : kafka_partition_of(key, partitions);
}

static char *key_of(const Application *application)
{
    return g_strconcat("home_rule/", application->name, NULL);
}

bool home_rule_get(const Ledger *catalog, const Application *application, HomeRule *rule, Error **error)
{
    g_autofree char *key = key_of(application);
    Slice bytes = ledger_get(catalog, key);
    int32_t stored = HOME_UNSETTLED;
    if (bytes.data != NULL && !record_decode(&home_rule_type, bytes, &stored, error))
        return false;
    *rule = (HomeRule)stored;
    return true;
}

static bool append(KafkaWriter *writer, const Config *config, const Application *application, HomeRule rule,
                   Error **error)
{
    g_autofree char *topic = topic_catalog(config), *key = key_of(application);
    return journal_append(writer, (Journal){.topic = topic}, key, &home_rule_type, config->record_format,
                          &(int32_t){rule}, NULL, error);
}

/* In no transaction, since one that a killed `lanes set` left open would hold up the catalog. */
bool home_rule_replace(const Bridge *bridge, const Application *application, HomeRule rule, Error **error)
{
    g_autoptr(KafkaWriter) writer =
        kafka_writer_new(bridge->kafka, &(WriterOptions){.idempotent = true}, error);
    return writer != NULL && append(writer, bridge->config, application, rule, error) &&
           kafka_writer_flush(writer, error);
}

typedef struct {
    const Config *config;
    const Application *application;
    HomeRule proposed;
    HomeRule settled;
} Proposal;

static bool apply_proposal(Ledger *catalog, void *context, Error **error)
{
    Proposal *proposal = context;
    if (!home_rule_get(catalog, proposal->application, &proposal->settled, error))
        return false;
    if (proposal->settled != HOME_UNSETTLED)
        return true;
    proposal->settled = proposal->proposed;
    return append(ledger_writer(catalog), proposal->config, proposal->application, proposal->proposed, error);
}

bool home_rule_settle(const Bridge *bridge, const Application *application, HomeRule *rule, Error **error)
{
    Proposal proposal = {.config = bridge->config, .application = application, .proposed = *rule};
    g_autoptr(Ledger) catalog = catalog_open(bridge, error);
    if (catalog == NULL || !home_rule_get(catalog, application, &proposal.settled, error))
        return false;
    g_autofree char *id = structures_transactional_id(bridge->config, application);
    LedgerChange change = {.transactional_id = id,
                           .timeout_us = LEDGER_TIMEOUT_US,
                           .apply = apply_proposal,
                           .context = &proposal};
    if (proposal.settled == HOME_UNSETTLED && !ledger_change(catalog, &change, error))
        return false;
    *rule = proposal.settled;
    return true;
}
