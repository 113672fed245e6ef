/* Private to this folder: the OAUTHBEARER token from a command. A process has one configuration, so all its
 * handles share one token. Any thread may call. */
#pragma once

#include "kafka/client.h"

/* Whether the property is one of the command's, which librdkafka does not know. */
bool token_is_property(const char *name);
bool token_check_property(const char *name, const char *value, Error **error);

/* Gets the first token, if a command is configured. */
bool token_start(Kafka *kafka, Error **error);
/* If a command is configured, these make a handle get its tokens, also while nobody polls it: the first
 * before it is made, the second after. */
void token_configure(const Kafka *kafka, rd_kafka_conf_t *conf);
void token_attach(const Client *client);

/* Fails with the command's last error if that has left the process without a token. */
bool token_check(Error **error);
/* A copy without the token, for a text in which a broker may quote it. */
char *token_hide(const char *text);
