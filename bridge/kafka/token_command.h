/* Private to this folder: one run of the user's command that prints an OAUTHBEARER token. */
#pragma once

#include <stdatomic.h>

#include "base/error.h"

/* They are given among librdkafka's properties, but are ours. */
#define TOKEN_COMMAND_PROPERTY "sasl.oauthbearer.token.command"
#define TOKEN_TIMEOUT_PROPERTY "sasl.oauthbearer.token.command.timeout.ms"

typedef struct {
    char *value;
    int64_t expires_at_us;
} BearerToken;

/* Runs it with /bin/sh. It is killed after `timeout_ms`, or once `interrupted` is set. The caller frees the
 * token's value. No error quotes the command or its standard output. */
bool token_command_run(const char *command, int64_t timeout_ms, const atomic_bool *interrupted,
                       BearerToken *token, Error **error);
