#include "model/registry.h"

#include "codec/fingerprint.h"

void registry_next_round(Registry *registry)
{
    if (registry != NULL)
        registry->round++;
}

typedef struct {
    Registry registry;
    Error *cause;
} FailingRegistry;

static bool fail_add(Registry *registry, G_GNUC_UNUSED const char *subject, G_GNUC_UNUSED const char *schema,
                     G_GNUC_UNUSED SchemaId *id, Error **error)
{
    return error_pass_copy(error, ((FailingRegistry *)registry)->cause);
}

static char **fail_fetch(Registry *registry, G_GNUC_UNUSED const SchemaId *id, Error **error)
{
    fail_add(registry, NULL, NULL, NULL, error);
    return NULL;
}

static void free_failing(Registry *registry)
{
    error_free(((FailingRegistry *)registry)->cause);
    g_free(registry);
}

Registry *registry_failing(const Error *cause)
{
    FailingRegistry *failing = g_new(FailingRegistry, 1);
    *failing = (FailingRegistry){.registry = {.fetch = fail_fetch, .add = fail_add, .free = free_failing},
                                 .cause = error_copy(cause)};
    return &failing->registry;
}

void registry_free(Registry *registry)
{
    if (registry != NULL)
        registry->free(registry);
}

bool registry_put_framing(Registry *registry, const char *topic, const char *part, const char *schema,
                          Buffer *out, Error **error)
{
    g_autofree char *subject = g_strconcat(topic, "-", part, NULL);
    SchemaId id = {.kind = SCHEMA_BY_FINGERPRINT};
    if (!(registry ? registry->add(registry, subject, schema, &id, error)
                   : fingerprint_of_schema(schema, &id.low, error)))
        return false;
    framing_put(out, &id);
    return true;
}
