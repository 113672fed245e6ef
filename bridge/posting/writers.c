#include "posting/writers.h"

#include "base/limits.h"
#include "codec/fingerprint.h"
#include "posting/posting.h"

/* What an entry counts for, beside its text. */
#define ENTRY_BYTES KIB

typedef struct {
    SchemaId id;
    Writer writer; /* with no schema after a failure */
    GDestroyNotify free_attachment;
    Error *failure;
    unsigned round; /* the registry's, when it was asked */
} Entry;

struct Writers {
    const Application *application;
    GDestroyNotify free_attachment;
    GHashTable *entries;
    int64_t bytes;
    char *own_schema; /* what `schema posting` prints; NULL until it is needed */
    SchemaId own_id;
};

static guint hash_id(const void *id)
{
    return g_int64_hash(&((const SchemaId *)id)->low);
}

static gboolean ids_equal(const void *a, const void *b)
{
    return schema_id_equal(a, b);
}

static void entry_free(void *item)
{
    Entry *entry = item;
    if (entry->writer.attachment != NULL)
        entry->free_attachment(entry->writer.attachment);
    writer_schema_free(entry->writer.schema);
    error_free(entry->failure);
    g_free(entry);
}

Writers *writers_new(const Application *application, GDestroyNotify free_attachment)
{
    Writers *writers = g_new(Writers, 1);
    *writers = (Writers){application, free_attachment,
                         .entries = g_hash_table_new_full(hash_id, ids_equal, NULL, entry_free)};
    return writers;
}

void writers_free(Writers *writers)
{
    g_hash_table_unref(writers->entries);
    g_free(writers->own_schema);
    g_free(writers);
}

static const char *find_locally(Writers *writers, const SchemaId *id, Error **error)
{
    const Application *application = writers->application;
    g_autofree char *fingerprint = schema_id_text(id);
    const char *listed = g_hash_table_lookup(application->schemas, fingerprint);
    if (listed != NULL)
        return listed;
    if (application->input == INPUT_DEBEZIUM) {
        error_raise(error, ERROR_FAILED, "unknown_schema",
                    "unknown schema fingerprint {fingerprint}: no file under `schemas` has it",
                    fact_text("fingerprint", fingerprint));
        return NULL;
    }
    if (writers->own_schema == NULL) {
        writers->own_schema = posting_schema_text(application);
        fingerprint_of_schema(writers->own_schema, &writers->own_id.low, NULL);
    }
    if (schema_id_equal(id, &writers->own_id))
        return writers->own_schema;
    g_autofree char *own = schema_id_text(&writers->own_id);
    error_raise(error, ERROR_FAILED, "unknown_schema",
                "unknown schema fingerprint {fingerprint}: the posting schema's is {own_fingerprint}, and no "
                "file under `schemas` has it",
                fact_text("fingerprint", fingerprint), fact_text("own_fingerprint", own));
    return NULL;
}

static char **find_texts(Writers *writers, const SchemaId *id, Error **error)
{
    Registry *registry = writers->application->registry;
    if (id->kind != SCHEMA_BY_FINGERPRINT)
        return registry->fetch(registry, id, error);
    const char *text = find_locally(writers, id, error);
    return text ? g_strdupv((char *[]){(char *)text, NULL}) : NULL;
}

static Entry *add_entry(Writers *writers, const SchemaId *id, unsigned round)
{
    Entry *entry = g_new(Entry, 1);
    *entry = (Entry){*id, .free_attachment = writers->free_attachment, .round = round};
    g_auto(GStrv) texts = find_texts(writers, id, &entry->failure);
    if (texts != NULL && !(entry->writer.schema = writer_schema_new((const char **)texts, &entry->failure))) {
        g_autofree char *name = schema_id_text(id);
        entry->failure->kind = ERROR_FAILED;
        entry->failure->code = "unreadable_schema";
        error_add_fact(&entry->failure, fact_text("schema", name));
        error_prefix(&entry->failure, "the schema %s cannot be read", name);
    }
    int64_t bytes = ENTRY_BYTES;
    for (char **text = texts; texts != NULL && entry->failure == NULL && *text != NULL; text++)
        bytes += (int64_t)strlen(*text);
    if (writers->bytes + bytes > SCHEMA_CACHE_BYTES_MAX) {
        g_hash_table_remove_all(writers->entries);
        writers->bytes = 0;
    }
    writers->bytes += bytes;
    g_hash_table_insert(writers->entries, &entry->id, entry);
    return entry;
}

Writer *writers_find(Writers *writers, const SchemaId *id, Error **error)
{
    Entry *entry = g_hash_table_lookup(writers->entries, id);
    if (G_LIKELY(entry != NULL && entry->failure == NULL))
        return &entry->writer;
    unsigned round = id->kind == SCHEMA_BY_FINGERPRINT ? 0 : writers->application->registry->round;
    if (entry != NULL && entry->round != round) {
        g_hash_table_remove(writers->entries, id);
        writers->bytes -= ENTRY_BYTES;
        entry = NULL;
    }
    if (entry == NULL)
        entry = add_entry(writers, id, round);
    if (entry->failure == NULL)
        return &entry->writer;
    Error *failure = error_copy(entry->failure);
    error_pass(error, &failure);
    return NULL;
}
