/* Destinations and their requests, as the requests ledger keeps them. schemas/records explains the fields. */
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
    char *id;              /* of its request */
    GPtrArray *conditions; /* its selection, as it was typed */
} Init;

/* A destination's place in one datasource. */
typedef struct {
    Pointer *gettid;
    Pointer *gottid;
    char *request;  /* the newest */
    int32_t status; /* its RequestStatus */
    GPtrArray *inits;
} Subscription;

typedef struct {
    char *name;
    char *group;              /* NULL unless it is a plain consumer group, whose offsets are its pointers */
    GPtrArray *subscriptions; /* of Subscription */
    GPtrArray *requests;      /* the ids in its history, oldest first; with none, it does not exist */
} Destination;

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
    char *call;   /* its options: an init that is called in the same way is the same init */
    char *runner; /* "HOST:PID" until an init has delivered; then NULL */
} Request;

extern RecordType destination_type;
extern RecordType request_type;

/* The ledger with the keys `destination/NAME`, `request/ID` and `floor/DATASOURCE`. */
Ledger *requests_open(const Bridge *bridge, Error **error);
/* The same, after ending any transaction that is open for this destination. `timeout_us` is its changes'. */
Ledger *requests_open_for(const Bridge *bridge, const char *name, int64_t timeout_us, Error **error);
/* Changes to a destination and its requests all go through this, under its one transactional id. */
bool destination_change(Ledger *ledger, const Config *config, const char *name, LedgerChange change,
                        Error **error);

/* ERROR_USAGE unless it can be part of a transactional id. */
bool destination_check_name(const char *name, Error **error);
Destination *destination_new(const char *name);
void destination_free(Destination *destination);
/* A new one if the ledger has none. */
Destination *destination_get(const Ledger *ledger, const char *name, Error **error);
/* For one that does not exist, the error is ERROR_USAGE. */
Destination *destination_require(const Ledger *ledger, const char *name, Error **error);
/* All that exist, by name. */
GPtrArray *destination_list(const Ledger *ledger, Error **error);
/* The same, or just the one with this name if that is not NULL. */
GPtrArray *destination_choose(const Ledger *ledger, const char *name, Error **error);
/* Writes both, and forgets the oldest request once the history is full. `request` may be NULL. */
bool destination_put(Ledger *ledger, Destination *destination, const Request *request, Error **error);
/* With its history. */
bool destination_delete(Ledger *ledger, const Destination *destination, Error **error);

Subscription *subscription_new(void);
void subscription_add_init(Subscription *subscription, const Request *request);
/* The caller frees it. */
char *init_selection_text(const Init *init);
Subscription *destination_subscription(const Destination *destination, const char *datasource);

/* With a new id, and no pointers yet. */
Request *request_new(const char *destination, const char *target, RequestMode mode, int64_t now_us);
void request_free(Request *request);
bool request_is_init(const Request *request);
/* Whether it gives a state rather than LUWs. */
bool request_folds(const Request *request);
bool request_exists(const Ledger *ledger, const char *id);
/* For one that does not exist, the error is ERROR_USAGE. */
Request *request_get(const Ledger *ledger, const char *id, Error **error);

const char *request_status_name(RequestStatus status);
const char *request_mode_name(RequestMode mode);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Destination, destination_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Request, request_free)
