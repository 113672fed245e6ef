/* The one error type. A function that can fail takes `Error **` last and returns false or NULL; each caller
 * may add context, and the top logs it once. Pass NULL to ignore the error. */
#pragma once

#include <glib.h>
#include <stdbool.h>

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
    char *message; /* the fact: lower case, no full stop */
    char *hint;    /* the likely cause or the next command; may be NULL */
} Error;

/* These three return false, so that a caller can `return error_set(...)`. */
bool error_set(Error **error, ErrorKind kind, const char *format, ...) G_GNUC_PRINTF(3, 4);
bool error_hint(Error **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Puts "CONTEXT: " before the message. */
bool error_prefix(Error **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Moves `source` into `error` and returns false. */
bool error_pass(Error **error, Error **source);
Error *error_copy(const Error *error);
void error_clear(Error **error);
void error_free(Error *error);
int error_exit_code(const Error *error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Error, error_free)
