/* An application over time: all that gives its rows their meaning. No I/O. */
#pragma once

#include "journal/definition.h"
#include "journal/pointer.h"
#include "model/application.h"
#include "model/compatibility.h"

/* schemas/records/version.avsc explains the fields. */
typedef struct {
    int64_t at_us;
    GPtrArray *slots;    /* its datasources, as indices of definitions */
    GPtrArray *barriers; /* of Pointer */
    char *settings;
    GPtrArray *datasources; /* of Datasource: what the slots name, borrowed */
} Version;

/* schemas/records/structures.avsc */
typedef struct {
    int32_t format; /* a RecordFormat; 0 if the catalog has no record */
    int32_t definitions;
    int32_t versions;
} VersionCounts;

typedef struct {
    VersionCounts stored;
    GPtrArray *definitions; /* of Definition: each distinct one, once */
    GPtrArray *list;        /* of Version, oldest first; a version's number is its place, from 1 */
} Versions;

extern RecordType version_type;
extern const WireItem version_item;
/* In format 1 its record has the two lists. From then on it has `stored`, and each item is a record. */
extern RecordType versions_type;

Versions *versions_new(void);
void versions_free(Versions *versions);
/* Once the lists are read. */
bool versions_compile(Versions *versions, Error **error);

/* NULL if there is none. */
const Version *versions_newest(const Versions *versions);
bool versions_newest_has(const Versions *versions, const char *datasource);
/* Whether the newest version is the configured one. */
bool versions_end_with(const Versions *versions, const Application *application);
/* If the configured one is an earlier version and not the newest, its number; else 0. A file that
 * was edited counts as that version too if it takes back a later change of how values are worked out. */
guint versions_find_stale(const Versions *versions, const Application *application);
/* Whether that version is just the configured one. */
bool versions_have_at(const Versions *versions, guint number, const Application *application);
/* Of Difference: between the first `count` versions and these datasources, with their application's
 * `settings`. None if `count` is 0. */
GPtrArray *versions_compare(const Versions *versions, guint count, const GPtrArray *datasources,
                            const char *settings, Encoding encoding);
/* The same between all versions and the application. */
GPtrArray *versions_compare_with(const Versions *versions, const Application *application);

/* `barriers`, of Pointer, may be NULL. */
void versions_add(Versions *versions, const Application *application, const GPtrArray *barriers,
                  int64_t now_us);
/* Gives the newest version, which must be the configured one, the settings that format 1 did not keep. */
void versions_complete(Versions *versions, const Application *application);

/* The datasource's newest barrier, or NULL. */
const Pointer *versions_barrier(const Versions *versions, const char *datasource);
/* How many barriers it has had. */
int64_t versions_epoch(const Versions *versions, const char *datasource);
/* What producers may still write: the `datasources` of each version before the newest, back to the last
 * accepted change, newest first. The caller owns only the outer list. */
GPtrArray *versions_in_use(const Versions *versions);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Versions, versions_free)
