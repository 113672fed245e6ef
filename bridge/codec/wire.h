/* Avro's binary encoding in both directions: one function describes a record, for writing and for reading. */
#pragma once

#include "codec/binary.h"

/* The formats of the bridge's own records. A release that changes any record adds one. */
typedef enum {
    RECORD_FORMAT_1 = 1,
    RECORD_FORMAT_2,
    RECORD_FORMAT_NEWEST = RECORD_FORMAT_2,
} RecordFormat;

typedef struct {
    Buffer *out; /* NULL when reading */
    Cursor in;
    RecordFormat format; /* of a stored record: it has no field that a later format added */
} Wire;

/* When reading, a value must start as all zeroes, and owns what it gets even if the cursor breaks. */
typedef void (*WireRecord)(Wire *wire, void *record);

typedef struct {
    size_t size;
    WireRecord wire;
    GDestroyNotify free;
} WireItem;

void wire_long(Wire *wire, int64_t *value);
/* An int, or an enum's index, from 0 to `max`. */
void wire_int(Wire *wire, int32_t *value, int32_t max);
void wire_bool(Wire *wire, bool *value);
void wire_text(Wire *wire, char **text);
/* ["null", "string"] */
void wire_optional_text(Wire *wire, char **text);
/* Borrows from the input. */
void wire_bytes(Wire *wire, Slice *bytes);
/* ["null", "bytes"] */
void wire_optional_bytes(Wire *wire, Slice *bytes);

/* An empty list that owns its items. */
GPtrArray *wire_list_new(const WireItem *item);
/* An array; when reading, it makes the list if there is none. */
void wire_list(Wire *wire, GPtrArray **list, const WireItem *item);
/* An array of strings, likewise. */
void wire_texts(Wire *wire, GPtrArray **texts);
