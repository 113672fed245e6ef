/* The port to a schema registry; registry/client.h makes one. Any thread may use it. A registry that does not
 * answer, or that refuses the credentials, gives ERROR_UNAVAILABLE. */
#pragma once

#include <stdatomic.h>

#include "codec/framing.h"

typedef struct Registry Registry;

struct Registry {
    /* The texts for writer_schema_new. The caller frees them. */
    char **(*fetch)(Registry *registry, const SchemaId *id, Error **error);
    /* Registers a schema, unless the subject has it already, and sets its id. */
    bool (*add)(Registry *registry, const char *subject, const char *schema, SchemaId *id, Error **error);
    void (*free)(Registry *registry);
    atomic_uint round;
    atomic_bool interrupted; /* once it is set, calls that wait give up soon */
};

/* A producer registers its schema before it sends. So a failed fetch answers for all messages that were in
 * hand by then, and is not made again for each. Whoever takes up further messages says so with this. */
void registry_next_round(Registry *registry);
/* One whose every call fails with a copy of `cause`. */
Registry *registry_failing(const Error *cause);
void registry_free(Registry *registry);

/* Appends what a topic's keys or values start with; `part` is "key" or "value". The schema, which must be
 * valid, is registered under TOPIC-PART. With no registry it is named by its fingerprint. */
bool registry_put_framing(Registry *registry, const char *topic, const char *part, const char *schema,
                          Buffer *out, Error **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Registry, registry_free)
