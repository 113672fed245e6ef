/* Input that is made to exhaust a parser. */
#pragma once

#include "base/limits.h"
#include "readers.h"
#include "site.h"

typedef struct {
    const char *name;
    bool (*read)(Error **error); /* makes the input, and gives it to the parser */
    const char *refusal;         /* a part of the error's message; NULL if the input is valid */
} Hostile;

#define HOSTILE(function, refusal)                                                                           \
    {                                                                                                        \
#function, function, refusal                                                                         \
    }

/* Each ends with one of all zeroes. */
extern const Hostile hostile_avro[], hostile_texts[];

/* Appends the text so many times, with " for each '. */
void put(Buffer *out, const char *text, int64_t times);
/* The same, with each time's number between the two texts. */
void put_numbered(Buffer *out, const char *before, const char *after, int64_t times);
