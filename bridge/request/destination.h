/* Destinations, as the requests ledger keeps them. schemas/records/destination.avsc explains the fields. */
#pragma once

#include "request/history.h"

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

extern RecordType destination_type;

/* The ledger with the keys `destination/NAME`, `request/ID` and `floor/DATASOURCE`. */
Ledger *requests_open(const Bridge *bridge, Error **error);
/* The same, after ending any transaction that is open for this destination. `timeout_us` is its changes'. */
Ledger *requests_open_for(const Bridge *bridge, const char *name, int64_t timeout_us, Error **error);

/* As the `apply` of a LedgerChange. */
typedef bool (*DestinationEdit)(Ledger *ledger, void *context, Error **error);

/* Changes to a destination and its requests all go through these, under its one transactional id. */
bool destination_change(Ledger *ledger, const Config *config, const char *name, DestinationEdit edit,
                        void *context, Error **error);
/* For a transaction that may need longer than LEDGER_TIMEOUT_US. */
bool destination_change_within(Ledger *ledger, const Config *config, const char *name, int64_t timeout_us,
                               DestinationEdit edit, void *context, Error **error);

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

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Destination, destination_free)
