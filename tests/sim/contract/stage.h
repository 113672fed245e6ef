/* Where the contract is played. One program has fake_stage.c and the fake, the other real_stage.c and Kafka.
 */
#pragma once

#include <stdint.h>

typedef struct {
    const char *servers;
    const char *prefix;  /* of every topic, group and transactional id; none of them exists yet */
    int64_t patience_us; /* for what a broker does in its own time */
} Stage;

/* Returns the number of tests that failed. */
int contract_run(const Stage *stage);
