/* One field of a structure, compiled: a step of the plan that reads, converts or prints a row. */
#pragma once

#include "base/decimal.h"
#include "codec/structure.h"

#define NO_BRANCH (-1)
#define UUID_BYTES 16
#define DURATION_BYTES 12

/* How a value is encoded: Avro's underlying type. */
typedef enum {
    FORM_NULL,
    FORM_BOOLEAN,
    FORM_INT,
    FORM_LONG,
    FORM_FLOAT,
    FORM_DOUBLE,
    FORM_BYTES,
    FORM_STRING,
    FORM_ENUM,
    FORM_FIXED,
} Form;

/* What it means: Avro's logical type. */
typedef enum {
    MEANING_PLAIN,
    MEANING_DECIMAL,
    MEANING_DATE,
    MEANING_TIME,
    MEANING_TIMESTAMP,
    MEANING_UUID,
    MEANING_DURATION,
} Meaning;

typedef struct {
    Form form;
    Meaning meaning;
    int64_t least; /* the range of an int, long or enum */
    int64_t most;
    size_t size;   /* of a float, double or fixed */
    Decimal bound; /* a decimal's magnitude is less */
    DecimalType decimal;
    int places; /* of a second, in a time or timestamp */
    bool local;
    const Slice *symbols;
    const Slice *fallback; /* the symbol that is the enum's default; may be NULL */
    const char *name;      /* for messages: "long", "timestamp-micros" */
} ValueType;

typedef struct {
    int null_branch; /* indices in its union, or NO_BRANCH */
    int value_branch;
    ValueType type;
    Slice name;          /* followed by a NUL */
    Slice default_value; /* encoded; absent if it has none */
} Field;

/* All of them, in order; they live as long as the structure. */
const Field *structure_fields(const Structure *structure);
