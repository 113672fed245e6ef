#include "model/registry.h"

#include "codec/fingerprint.h"

void registry_next_round(Registry *registry)
{
    if (registry != NULL)
        registry->round++;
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
