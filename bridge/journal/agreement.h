/* Holding a configuration file against the catalog. Kafka says what an application is, not the file at hand.
 *
 * A file's application is the catalog's newest version, a change, or stale: equal to an earlier version. A
 * node records a compatible change, and every other change is refused. A stale application is never recorded;
 * the newest version takes its place. For example, version 2 adds a field, and a node starts with the file of
 * version 1: it publishes that field all the same. */
#pragma once

#include "journal/structures.h"

typedef struct {
    Config *config;      /* a variant of the file's, with the format that may be written */
    GPtrArray *versions; /* for a node: the Versions of each application */
    char *stale;         /* if an application of the file is stale: a sentence that says so */
} Agreement;

/* How a node's instance in the group starts, so that others know which formats it reads. */
#define NODE_INSTANCE_FORMAT "deltaq%d-"
#define CODE_UPGRADE_UNFINISHED "upgrade_unfinished"

/* Creates the topics and records the changes. All is judged first, so that a refusal leaves Kafka as it was.
 * The format rises to the newest unless a node of an earlier release is in the group. */
Agreement *agreement_for_node(const Config *file, Kafka *kafka, Error **error);

typedef struct {
    const Application *only; /* NULL for all applications */
    bool reads_journals;     /* so they must not be lost */
} AgreementScope;

/* Changes nothing, and waits for no transaction. */
Agreement *agreement_for_command(const Bridge *bridge, AgreementScope scope, Error **error);
/* For postings that are written by the file's schema. A producer may be older than the nodes, back to the
 * last accepted change. */
bool agreement_check_producer(const Bridge *bridge, const Application *application, Error **error);
/* For a command that judges the file by itself. Refuses a catalog that is lost. */
Versions *agreement_read_versions(const Bridge *bridge, const Application *application, Error **error);
void agreement_free(Agreement *agreement);

/* ERROR_REFUSED, with CODE_UPGRADE_UNFINISHED, while a node of an earlier release is in the group. */
bool agreement_require_upgraded(const Config *config, Kafka *kafka, Error **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Agreement, agreement_free)
