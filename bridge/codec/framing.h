/* How a message in Avro names its schema: by a fingerprint, or as Confluent's serializers do. */
#pragma once

#include "base/error.h"
#include "base/message.h"

#define KEY_SCHEMA_HEADER "__key_schema_id"
#define VALUE_SCHEMA_HEADER "__value_schema_id"

typedef enum {
    SCHEMA_BY_FINGERPRINT,
    SCHEMA_BY_NUMBER,
    SCHEMA_BY_GUID,
} SchemaIdKind;

typedef struct {
    SchemaIdKind kind;
    uint64_t low;  /* the fingerprint or number, or a GUID's second half */
    uint64_t high; /* a GUID's first half */
} SchemaId;

static inline bool schema_id_equal(const SchemaId *a, const SchemaId *b)
{
    return a->low == b->low && a->high == b->high && a->kind == b->kind;
}

/* "7", a GUID, or 16 hexadecimal digits. The caller frees it. */
char *schema_id_text(const SchemaId *id);

/* Each sets `id`, and `body` to the Avro value. Errors start with "unknown framing". */
bool framing_split_single(Slice data, SchemaId *id, Slice *body, Error **error);
/* The message's last header of this name has the id, if there is one; else the data starts with it. */
bool framing_split_confluent(const Message *message, const char *header, Slice data, SchemaId *id,
                             Slice *body, Error **error);

/* What goes before the value. Not for a GUID. */
void framing_put(Buffer *out, const SchemaId *id);
