/* One schema of postings of changes, whose rows are read in place and converted exactly. */
#pragma once

#include "codec/conversion.h"
#include "codec/writer_schema.h"
#include "posting/change.h"

/* One datasource's array in a posting. */
typedef struct {
    const Datasource *datasource; /* the configured one, unless it is removed */
    const Structure *written;
    int slot;               /* in the application; -1 if the datasource is removed */
    Conversion *conversion; /* NULL if it is removed, or written as it is configured */
    Slice *values;          /* for an image as it is written; NULL if that is as it is configured */
    int64_t strangers;      /* how many of its fields no version of the datasource has */
    char *first_stranger;
    Structure *owned;
} Section;

typedef struct {
    uint64_t fingerprint; /* of a version */
    GArray *sections;     /* NULL if its postings must be resolved value by value instead */
} Dialect;

/* The posting schema of a version with which the application is compatible. It borrows both. */
Dialect *dialect_of_version(const Application *application, const GPtrArray *datasources);
/* A producer's own schema. `versions` are the dialects of those. */
Dialect *dialect_of_writer(const Application *application, const Plan *posting, const GPtrArray *versions);
void dialect_free(Dialect *dialect);
