/* The cause of a hold or a rejection: its code and its facts, as they are stored. Programs decide by these.
 * The reason that is stored beside them is the text that was made from them, and is only for people. */
#pragma once

#include "base/error.h"
#include "codec/wire.h"

/* A row's event lacks a value that only the row's image could give. */
#define CODE_VALUE_LEFT_OUT "value_left_out"
#define CODE_TRUNCATE_OUT_OF_TURN "truncate_out_of_turn"

/* The slices borrow, and all but the code may be empty. */
typedef struct {
    Slice code;
    Slice datasource;
    Slice field;
    Slice facts; /* the others, as a JSON object */
} Cause;

/* It borrows from the error and from `facts`, whose contents it replaces. */
Cause cause_of_error(const Error *error, Buffer *facts);
/* The error's message, cut short to REASON_BYTES_MAX. */
Slice cause_reason_of_error(const Error *error);
bool cause_is(const Cause *cause, const char *code);
/* All its facts as a new object, `datasource` and `field` included. */
json_t *cause_facts(const Cause *cause);
void cause_wire(Wire *wire, Cause *cause);

/* Format 1 stored only the reason. This works out the code, the datasource and the field from its sentence,
 * from which the result borrows. Nothing else may read a reason. */
Cause cause_migrate(Slice reason);
