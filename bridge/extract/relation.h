/* A user's query as a table that deltaq selects from. */
#pragma once

#include "database/database.h"

typedef struct {
    Database *database;
    const char *name;  /* for errors: "the query" */
    const char *alias; /* in statements */
    char *from;        /* "(QUERY) ALIAS" */
    GPtrArray *columns;
} Relation;

/* Asks the database for its columns. */
Relation *relation_open(Database *database, const char *query, const char *name, const char *alias,
                        Error **error);
void relation_free(Relation *relation);

/* The column with this name, or else the only one that differs from it in case. */
const Column *relation_column(const Relation *relation, const char *name, Error **error);
/* "ALIAS.NAME", quoted. The caller frees it. */
char *relation_reference(const Relation *relation, const Column *column);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Relation, relation_free)
