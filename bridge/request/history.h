/* The entries of a destination's history. schemas/records/request.avsc explains the fields. */
#pragma once

#include "journal/ledger.h"
#include "journal/pointer.h"

typedef enum {
    STATUS_YELLOW,
    STATUS_GREEN,
    STATUS_RED,
} RequestStatus;

typedef enum {
    REQUEST_DELTA,
    REQUEST_INIT_NO_DATA,
    REQUEST_INIT,
    REQUEST_OPENING_BALANCE,
    REQUEST_FULL,
    REQUEST_REPAIR,
    /* These are in the history too, though they deliver nothing. */
    REQUEST_REWIND,
    REQUEST_REGISTER,
} RequestMode;

typedef struct {
    char *id;
    char *destination;
    char *target;   /* the datasource or application, as it was named */
    int32_t mode;   /* a RequestMode */
    int32_t status; /* a RequestStatus */
    char *repeats;
    char *error;
    int64_t started_at_us;
    int64_t ended_at_us;
    int64_t rows;
    int64_t luws;
    GPtrArray *from; /* of Pointer, one for each datasource */
    GPtrArray *to;   /* in the same order */
    GPtrArray *conditions;
    char *call;       /* its options: a request for a state that is called in the same way is the same one */
    char *runner;     /* the text of a Runner; NULL once a file is delivered */
    int64_t checksum; /* of the rows of a state that a topic has so far; 0 if that is not known */
} Request;

extern RecordType request_type;

/* With a new id, and no pointers yet. */
Request *request_new(const char *destination, const char *target, RequestMode mode, int64_t now_us);
void request_free(Request *request);
bool request_is_init(const Request *request);
/* Whether it gives a state rather than LUWs. */
bool request_folds(const Request *request);
bool request_exists(const Ledger *ledger, const char *id);
/* For one that does not exist, the error is ERROR_USAGE. */
Request *request_get(const Ledger *ledger, const char *id, Error **error);

/* Only within a change, and for destination.c, which keeps the list of a destination's requests. */
bool request_put(Ledger *ledger, const Request *request, Error **error);
bool request_delete(Ledger *ledger, const char *id, Error **error);

const char *request_status_name(RequestStatus status);
const char *request_mode_name(RequestMode mode);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Request, request_free)
