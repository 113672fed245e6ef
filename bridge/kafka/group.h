/* Consumer groups: a membership that hands out partitions without reading them, and groups seen from outside.
 */
#pragma once

#include "kafka/kafka.h"

/* For one thread. */
typedef struct Membership Membership;

typedef struct {
    const char *group;
    const char *instance;      /* whoever joins under the same one takes its partitions over at once */
    const char *member;        /* what others see */
    const char *const *topics; /* ends with NULL */
} MembershipOptions;

Membership *membership_join(Kafka *kafka, const MembershipOptions *options, Error **error);
/* Tells the group, so that others need not wait for the session to time out. */
void membership_leave(Membership *membership);

/* Must be called regularly. An error is final. */
bool membership_poll(Membership *membership, int64_t wait_us, Error **error);
/* False during a rebalance, and once the session is lost: then the member has no partitions. */
bool membership_settled(const Membership *membership);
/* How often it has been given an assignment. */
int64_t membership_rebalances(const Membership *membership);
bool membership_has(const Membership *membership, const char *topic, int32_t partition);

/* Sets `member` to whoever has the partition, or to NULL. The caller frees it. */
bool kafka_group_owner(Kafka *kafka, const char *group, const char *topic, int32_t partition, char **member,
                       Error **error);

/* Each member's instance, to its name. The caller owns the table. */
GHashTable *kafka_group_members(Kafka *kafka, const char *group, Error **error);

typedef struct {
    const char *topic;
    int32_t partition;
    int64_t offset;
} Position;

/* Sets each position's offset to the committed one, or to -1. */
bool kafka_group_offsets(Kafka *kafka, const char *group, Position *positions, size_t count, Error **error);
/* A group with members is ERROR_REFUSED. */
bool kafka_group_set_offsets(Kafka *kafka, const char *group, const Position *positions, size_t count,
                             Error **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Membership, membership_leave)
