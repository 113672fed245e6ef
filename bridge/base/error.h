/* The one error type. A function that can fail takes `Error **` last and returns false or NULL; each caller
 * may add context, and the top logs it once. Pass NULL to ignore the error.
 *
 * Programs decide by an error's kind, code and facts. Its message is for people, and may be reworded. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

#include "base/fact.h"

typedef enum {
    ERROR_FAILED,       /* it did not work */
    ERROR_USAGE,        /* a wrong call or configuration */
    ERROR_REFUSED,      /* not allowed in this state */
    ERROR_INCONSISTENT, /* stored data contradicts itself, or is lost */
    ERROR_UNAVAILABLE,  /* Kafka or the registry did not answer; the same call may work later */
    ERROR_FENCED,       /* another process took over this transactional id */
    ERROR_DENIED,       /* Kafka and this user do not trust each other, or an ACL is missing */
} ErrorKind;

typedef struct {
    ErrorKind kind;
    const char *code; /* a static text in snake_case */
    json_t *facts;    /* an object, never NULL */
    char *message;    /* what is wrong: lower case, no full stop */
    char *hint;       /* the likely cause or the next command; may be NULL */
} Error;

/* All that fill an error return false, so that a caller can `return error_raise(...)`. The message is made
 * from `wording`, in which {NAME} stands for a fact:
 *
 *     error_raise(error, ERROR_REFUSED, "topic_lost", "{topic} is gone", fact_text("topic", topic));
 */
#define error_raise(error, kind, code, ...) error_raise_listed(error, kind, code, __VA_ARGS__, (Fact){0})
/* The facts end with one that has no name. */
bool error_raise_listed(Error **error, ErrorKind kind, const char *code, const char *wording, ...);
/* For a fact that a caller knows, such as the field that was being read. It replaces one of that name. */
bool error_add_fact(Error **error, Fact fact);
/* False for NULL. */
bool error_is(const Error *error, const char *code);
bool error_hint(Error **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Puts "CONTEXT: " before the message. */
bool error_prefix(Error **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Moves `source` into `error` and returns false. */
bool error_pass(Error **error, Error **source);
/* The same with a copy. */
bool error_pass_copy(Error **error, const Error *source);
Error *error_copy(const Error *error);
void error_clear(Error **error);
void error_free(Error *error);
int error_exit_code(const Error *error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Error, error_free)
