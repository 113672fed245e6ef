/* A column's value, from the way Debezium writes it to the way a field takes it. What neither a schema nor
 * the configuration says is refused, and since a held posting keeps no hint, the message has the remedy. */
#pragma once

#include "codec/field.h"
#include "model/application.h"
#include "posting/debezium_schema.h"

typedef struct {
    Column column;
    bool base64; /* as in Payload */
    /* The field's. For a factor, that of a field which takes the same column, or NULL. */
    const ValueType *type;
    bool factor;
    int time_places; /* by `time_units`, or 0 */
    Decimals decimals;
} Reading;

/* All zeroes is an empty one. */
typedef struct {
    Token token;
    Buffer text;
    Buffer bytes;
} Translation;

void translation_release(Translation *translation);

/* Whether this is the placeholder for a large value that has not changed, in any of its forms. */
bool debezium_is_unavailable(const Token *token);

/* `token` is not null. The result is that or the translation's token; NULL is an error. */
const Token *debezium_translate(const Reading *reading, const Token *token, Translation *out, Error **error);

/* debezium_time.c */

/* Appends the ISO 8601 text of a date, time, timestamp or duration. */
bool debezium_put_time(const Reading *reading, const Token *token, Buffer *out, Error **error);
