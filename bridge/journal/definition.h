/* One form of a datasource, as the catalog keeps it. schemas/records/definition.avsc explains the fields. */
#pragma once

#include "journal/record.h"
#include "model/datasource.h"

typedef struct {
    char *name;
    char *schema;
    GPtrArray *key; /* a list of indices, as the next */
    GPtrArray *key_figures;
    int32_t images;
    int32_t input;
    char *settings;
    Datasource *datasource; /* compiled from the rest, with no mapping; NULL until then */
} Definition;

extern RecordType definition_type;
extern const WireItem definition_item;

Definition *definition_of(const Datasource *datasource);
/* False if it is damaged. */
bool definition_compile(Definition *definition);
/* Whether all but the settings are the datasource's. */
bool definition_has_structure_of(const Definition *definition, const Datasource *datasource);

/* A list of indices. */
extern const WireItem index_item;
size_t index_at(const GPtrArray *indices, guint i);
void index_add(GPtrArray *indices, size_t index);
