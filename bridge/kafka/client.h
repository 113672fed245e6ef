/* Private to this folder: what all our librdkafka handles have in common. */
#pragma once

#include <librdkafka/rdkafka.h>
#include <stdatomic.h>

#include "base/instant.h"
#include "kafka/kafka.h"

#define HAVE_INCREMENTAL_ALTER (RD_KAFKA_VERSION >= 0x02020000)
#define HAVE_TOPIC_IDS (RD_KAFKA_VERSION >= 0x02030000)
#define HAVE_DESTROY_BROKER (RD_KAFKA_VERSION >= 0x020a0000)

/* A call waits this long for Kafka, in slices so that it notices an interruption. */
#define CALL_TIMEOUT_MS 10000
#define CALL_SLICE_MS 2000
#define POLL_SLICE_MS 100

/* The first member of whatever owns a handle, and the opaque of that handle's callbacks. */
typedef struct {
    Kafka *kafka;
    rd_kafka_t *handle;
    int16_t counted_request; /* an ApiKey */
    atomic_int requests_sent;
} Client;

struct Kafka {
    Client admin; /* read_uncommitted, so that it sees high watermarks */
    GHashTable *properties;
    atomic_bool interrupted;
    GMutex lock;
    char *last_failure; /* of any connection */

    /* `admin` may lose track of a group's coordinator for good, and cannot be replaced while other threads
     * use it. From then on, requests about groups go through a stand-in, which can. */
    GMutex stand_in_lock;
    bool admin_lost_coordinator;
    Client *stand_in; /* counted; NULL until it is needed */
};

/* Our defaults, under the user's properties, under the properties that guarantees rest on. */
rd_kafka_conf_t *client_conf(const Kafka *kafka, rd_kafka_type_t type);
void client_conf_set(rd_kafka_conf_t *conf, const char *name, const char *value);
/* Unless the user has set it. */
void client_conf_suggest(const Kafka *kafka, rd_kafka_conf_t *conf, const char *name, int64_t value);
/* Takes `conf`. */
bool client_open(Client *client, rd_kafka_type_t type, rd_kafka_conf_t *conf, Error **error);

/* The hint, if librdkafka's account of a failed connection is one that waiting will not mend; else NULL. */
const char *denial_of_connection(const char *failure);
/* The hint, if the code means that an ACL is missing; else NULL. */
const char *denial_of_request(rd_kafka_resp_err_t code);

/* A copy of librdkafka's or a broker's words without secrets, for an error or the log. */
char *client_quote(const char *words);
bool client_fail(Client *client, rd_kafka_resp_err_t code, const char *detail, Error **error);
/* Whether a call that began at `since_us`, on the monotonic clock, may go on waiting. */
bool client_patient(const Client *client, int64_t since_us, int timeout_ms);
bool client_offsets(Client *client, const char *topic, int32_t partition, OffsetRange *range, Error **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(rd_kafka_topic_partition_list_t, rd_kafka_topic_partition_list_destroy)
