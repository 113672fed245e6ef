#include "plan.h"

#include <stdio.h>

#include "base/instant.h"
#include "kafka/kafka.h"
#include "world/dice.h"
#include "world/trace.h"

/* Both tables have this structure; a head's item is 0. */
#define SCHEMA(more)                                                                                         \
    "{\"type\": \"record\", \"name\": \"Row\", \"fields\": [{\"name\": \"doc\", \"type\": \"long\"},"        \
    "{\"name\": \"item\", \"type\": \"long\"}, {\"name\": \"region\", \"type\": \"long\"},"                  \
    "{\"name\": \"amount\", \"type\": \"long\"}" more "]}"
#define STAMP ", {\"name\": \"stamp\", \"type\": \"long\", \"default\": 0}"

Plan plan;
const char *const table_names[TABLES] = {"head", "item"};

static const char *const inputs[] = {
    [INPUT_CHANGES] = "changes", [INPUT_DOCUMENTS] = "documents", [INPUT_DEBEZIUM] = "debezium"};
static const char *const modes[] = {[UPDATE_QUEUED] = "queued",
                                    [UPDATE_DIRECT] = "direct",
                                    [UPDATE_SERIALIZED] = "serialized",
                                    [UPDATE_UNSERIALIZED] = "unserialized"};

bool plan_derives(void)
{
    return plan.input != INPUT_CHANGES;
}

bool plan_overtakes(void)
{
    return plan.mode == UPDATE_UNSERIALIZED && plan.confirmations;
}

bool plan_adds_up(void)
{
    return !plan.after_images && (plan_derives() || !plan.lossy);
}

const char *plan_topic_of(Table table)
{
    return plan.input != INPUT_DEBEZIUM ? POSTINGS_TOPIC
           : table == HEAD              ? "db.public.head"
                                        : "db.public.item";
}

char *plan_path(const char *name)
{
    return g_build_filename(plan.folder, name, NULL);
}

void plan_write(const char *name, const char *text)
{
    g_autofree char *path = plan_path(name);
    FILE *file = fopen(path, "w");
    if (file == NULL || fputs(text, file) < 0 || fclose(file) != 0)
        g_error("cannot write %s", path);
}

static void add_datasource(GString *yaml, Table table, FileKind kind)
{
    static const char *const revisions[REVISIONS_MAX + 1] = {"", "region", "doc", "item"};
    g_string_append_printf(yaml, "      %s:\n        schema: %s.avsc\n        key: %s\n", table_names[table],
                           kind < FILE_NEWEST ? "early" : "row",
                           kind == FILE_WITH_OTHER_KEY ? "[doc]" : "[doc, item]");
    if (kind == FILE_NEWEST && plan.revision > 0)
        g_string_append_printf(yaml, "        balance_by: %s\n", revisions[plan.revision]);
    g_string_append(yaml, plan.after_images ? "        images: after\n" : "        key_figures: [amount]\n");
    if (plan.input == INPUT_DOCUMENTS && table == ITEM)
        g_string_append(yaml, "        rows: items\n");
    if (plan.input == INPUT_DEBEZIUM)
        g_string_append_printf(yaml, "        topic: %s\n        document: doc\n", plan_topic_of(table));
}

static const Config *load_file(FileKind kind)
{
    g_autoptr(GString) yaml =
        g_string_new("name: sim\nkafka: {bootstrap.servers: fake}\nkeep: 1s\napplications:\n  orders:\n");
    g_string_append_printf(yaml,
                           "    input: %s\n    update_mode: %s\n    lanes: %d\n    luw_documents: %d\n"
                           "    max_held: %d\n    on_error: %s\n",
                           inputs[plan.input], modes[plan.mode], plan.lanes, plan.luw_documents,
                           plan.max_held, plan.stop_on_error ? "stop" : "hold");
    g_string_append_printf(yaml,
                           plan.schedule_seconds ? "    schedule: every %ds\n" : "    schedule: manual\n",
                           plan.schedule_seconds);
    if (plan.input != INPUT_DEBEZIUM)
        g_string_append(yaml, "    topic: " POSTINGS_TOPIC "\n");
    if (plan.input == INPUT_DOCUMENTS)
        g_string_append(yaml, "    document: doc\n    version: version\n");
    if (plan.confirmations)
        g_string_append(yaml, "    confirmations: " CONFIRMATIONS_TOPIC "\n    confirm_timeout: 20s\n");
    if (plan.source_transactions)
        g_string_append(yaml, "    transaction_topic: " TRANSACTIONS_TOPIC "\n");
    g_string_append(yaml, "    datasources:\n");
    add_datasource(yaml, HEAD, kind);
    if (kind != FILE_WITHOUT_ITEMS)
        add_datasource(yaml, ITEM, kind);
    if (kind == FILE_NEWEST)
        trace("%s", yaml->str);
    plan_write("deltaq.yaml", yaml->str);
    g_autofree char *path = plan_path("deltaq.yaml");
    g_autoptr(Error) error = NULL;
    Config *config = config_load(path, kafka_check_property, &error);
    if (config == NULL)
        g_error("%s", error->message);
    g_ptr_array_add(plan.configs, config);
    return config;
}

void plan_configure(void)
{
    for (FileKind kind = 0; kind < FILE_KINDS; kind++) {
        if (plan.stale_files || kind == FILE_NEWEST)
            plan.files[kind] = load_file(kind);
    }
    plan.config = plan.files[FILE_NEWEST];
}

static void throw_application(void)
{
    plan.input = (InputKind)dice_between(0, G_N_ELEMENTS(inputs) - 1);
    plan.mode = (UpdateMode)dice_between(0, G_N_ELEMENTS(modes) - 1);
    bool waits = plan.mode == UPDATE_SERIALIZED || plan.mode == UPDATE_UNSERIALIZED;
    plan.confirmations = waits && plan.input != INPUT_DEBEZIUM && dice_chance(0.7);
    plan.after_images = plan.input == INPUT_CHANGES && !plan_overtakes() && dice_chance(0.15);
    plan.source_transactions = plan.input == INPUT_DEBEZIUM && dice_chance(0.6);
    plan.partitions = (int)dice_between(1, 4);
    plan.lanes = plan.source_transactions ? 1 : (int)dice_between(1, MIN(plan.partitions, 3));
    plan.nodes = (int)dice_between(1, NODES_MAX);
    plan.luw_documents = (int)dice_skewed(1, 32);
    plan.schedule_seconds = dice_chance(0.4) ? 0 : (int)dice_between(5, 40);
    /* At `max_held`, a source transaction is split on purpose. */
    plan.max_held = plan.source_transactions || dice_chance(0.8) ? 1000 : (int)dice_between(1, 5);
    plan.stop_on_error = dice_chance(0.15);
}

static void throw_workload(void)
{
    plan.documents = (int)dice_between(1, DOCUMENTS_MAX);
    plan.postings = (int)dice_between(10, 50);
    plan.duration_us = dice_between(20, 90) * SECOND_US;
    plan.lossy = !plan.source_transactions && dice_chance(0.2);
    plan.legacy = !plan.lossy && plan.mode != UPDATE_UNSERIALIZED &&
                  (plan.input != INPUT_DEBEZIUM || plan.lanes == 1) && dice_chance(0.4);
    plan.spoiled = dice_chance(0.4);
    plan.stale_files = dice_chance(0.25);
    plan.time_skips = dice_chance(0.3);
    plan.grows = !plan.source_transactions && plan.partitions > plan.lanes && dice_chance(0.25);
    /* An echo would stand in for a posting that is lost, spoiled or unconfirmed, or be too old to be known.
     */
    plan.echoes = (plan.input == INPUT_DOCUMENTS || (plan.source_transactions && !plan.time_skips)) &&
                  !plan.lossy && !plan.spoiled && !plan.confirmations;
    /* A setup sends its documents to the lanes that murmur2 gives. */
    plan.crc32 = (plan.lanes > 1 || plan.grows) && !(plan.legacy && plan_derives()) && dice_chance(0.4);
    plan.partition_shift = (int)dice_between(0, 1);
}

void plan_throw(const char *folder)
{
    plan = (Plan){folder, .configs = g_ptr_array_new_with_free_func((GDestroyNotify)config_free)};
    throw_application();
    throw_workload();
    trace("%d nodes, %d partitions;%s%s%s%s%s%s%s", plan.nodes, plan.partitions, plan.legacy ? " legacy" : "",
          plan.spoiled ? " spoiled" : "", plan.echoes ? " echoes" : "", plan.lossy ? " lossy" : "",
          plan.time_skips ? " time-skips" : "", plan.grows ? " grows" : "", plan.crc32 ? " crc32" : "");
    plan_write("row.avsc", SCHEMA(STAMP));
    if (plan.stale_files)
        plan_write("early.avsc", SCHEMA(""));
    plan_configure();
}

void plan_free(void)
{
    g_ptr_array_unref(plan.configs);
}
