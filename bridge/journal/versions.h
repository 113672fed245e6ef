/* An application's structures over time. schemas/records/structures.avsc explains the fields. No I/O. */
#pragma once

#include "journal/pointer.h"
#include "journal/record.h"
#include "model/compatibility.h"

typedef struct {
    int64_t at_us;
    GPtrArray *slots;       /* of int32_t: its datasources, as indices of definitions */
    GPtrArray *barriers;    /* of Pointer */
    GPtrArray *datasources; /* of Datasource: what the slots name, borrowed */
} Version;

typedef struct {
    GPtrArray *definitions;
    GPtrArray *list; /* of Version, oldest first; a version's number is its place, from 1 */
} Versions;

extern RecordType versions_type;

/* From the record's bytes; empty if they are absent. */
Versions *versions_decode(Slice bytes, Error **error);
void versions_free(Versions *versions);

/* Whether the newest version is the configured one. */
bool versions_end_with(const Versions *versions, const Application *application);
/* Of Difference: between the first `count` versions and these datasources. None if `count` is 0. */
GPtrArray *versions_compare(const Versions *versions, guint count, const GPtrArray *datasources,
                            Encoding encoding);
/* `barriers`, of Pointer, may be NULL. */
void versions_add(Versions *versions, const Application *application, const GPtrArray *barriers,
                  int64_t now_us);

/* The datasource's newest barrier, or NULL. */
const Pointer *versions_barrier(const Versions *versions, const char *datasource);
/* How many barriers it has had. */
int64_t versions_epoch(const Versions *versions, const char *datasource);
/* What producers may still write: the `datasources` of each version before the newest, back to the last
 * accepted change, newest first. The caller owns only the outer list. */
GPtrArray *versions_in_use(const Versions *versions);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Versions, versions_free)
