/* Facts: the named texts and numbers of an error, a hold or a stop, from which its message is made. */
#pragma once

#include <jansson.h>
#include <stdint.h>
#include <string.h>

#include "base/buffer.h"

/* It borrows its text. */
typedef struct {
    const char *name;
    const char *text; /* NULL for a number */
    int64_t number;   /* or the text's size */
} Fact;

static inline Fact fact_text(const char *name, const char *text)
{
    return (Fact){.name = name, .text = text, .number = (int64_t)strlen(text)};
}

/* The bytes need not be valid UTF-8. */
static inline Fact fact_slice(const char *name, Slice text)
{
    return (Fact){
        .name = name, .text = text.data ? (const char *)text.data : "", .number = (int64_t)text.size};
}

static inline Fact fact_number(const char *name, int64_t number)
{
    return (Fact){.name = name, .number = number};
}

/* `facts` is a JSON object. */
void facts_add(json_t *facts, Fact fact);
/* Gives `wording` with each {NAME} replaced by that fact. Other braces stay. The caller frees the text. */
char *facts_word(const json_t *facts, const char *wording);
/* NULL if there is no such text. */
const char *facts_text(const json_t *facts, const char *name);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)
