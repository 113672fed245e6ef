/* The schemas with which an application's messages are written, each found and compiled once. */
#pragma once

#include "codec/writer_schema.h"
#include "model/application.h"

typedef struct {
    WriterSchema *schema;
    void *attachment; /* the caller's, which goes with the writer; NULL at first */
} Writer;

/* For one thread. */
typedef struct Writers Writers;

Writers *writers_new(const Application *application, GDestroyNotify free_attachment);
void writers_free(Writers *writers);

/* Good until the next call. ERROR_UNAVAILABLE says nothing against the id. */
Writer *writers_find(Writers *writers, const SchemaId *id, Error **error);
