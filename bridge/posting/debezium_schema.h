/* What the schema of a message of Debezium's says of a table's columns. */
#pragma once

#include "codec/token.h"
#include "model/mapping.h"

typedef enum {
    COLUMN_UNSAID, /* there is no schema */
    COLUMN_PLAIN,  /* its value means what it shows */
    COLUMN_BYTES,
    COLUMN_BITS,
    COLUMN_DECIMAL,
    COLUMN_DATE,
    COLUMN_TIME,
    COLUMN_TIMESTAMP,
    COLUMN_DURATION,
} ColumnKind;

typedef struct {
    ColumnKind kind;
    int digits; /* a decimal's scale, a time's places of a second, or the number of bits */
} Column;

/* Each sets one column per name; those that the schema lacks are unsaid. The schema is that of an envelope,
 * or else of the row itself, as a key's is. */
void columns_from_connect(const Token *schema, const GPtrArray *names, Column *columns);
void columns_from_avro(const json_t *schema, const GPtrArray *names, Column *columns);
