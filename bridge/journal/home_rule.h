/* The partitioner that gives each document of an application its home lane (see lane/claims.h).
 *
 * Any rule is safe as long as all lanes have the same, and the producers' own is the cheapest. So the first
 * posting on which the two usual ones differ settles it, and only `lanes set` changes it. */
#pragma once

#include "journal/ledger.h"

typedef enum {
    HOME_UNSETTLED,
    HOME_BY_MURMUR2, /* Java's default */
    HOME_BY_CRC32,   /* librdkafka's */
} HomeRule;

/* Its record is an int32_t. */
extern RecordType home_rule_type;

/* An unsettled rule counts as murmur2. */
int32_t home_rule_partition(HomeRule rule, Slice key, int32_t partitions);

bool home_rule_get(const Ledger *catalog, const Application *application, HomeRule *rule, Error **error);
/* Proposes `rule`, and sets it to the one that counts. */
bool home_rule_settle(const Bridge *bridge, const Application *application, HomeRule *rule, Error **error);
/* Only while the lanes are parked. */
bool home_rule_replace(const Bridge *bridge, const Application *application, HomeRule rule, Error **error);
