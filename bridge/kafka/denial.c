/* Telling a broker that turns us away from one that is away. */
#include "kafka/client.h"

#define SEE_PLAN "; `deltaq topics` prints what each role needs"

/* librdkafka has one code for all that goes wrong in a handshake, a broker's restart included, so only the
 * words of OpenSSL and of the broker tell. The first match counts. */
static const struct {
    const char *words;
    const char *hint;
} denials[] = {
    {"certificate verify failed", "set kafka.ssl.ca.location to the authority that signed the brokers' "
                                  "certificates, which must be in date "
                                  "and name the hosts that the brokers advertise"},
    {"alert (bad certificate|certificate|unknown ca)",
     "the broker wants a client certificate from an authority that it trusts: check "
     "kafka.ssl.certificate.location and kafka.ssl.key.location"},
    {"Unsupported SASL mechanism", "set kafka.sasl.mechanism to one that this listener offers"},
    {"not valid in current SASL state",
     "this listener has no SASL: check kafka.security.protocol and the port"},
    {"invalid_token|insufficient_scope|Access denied",
     "the broker does not take the token: check its audience, issuer and scope, or with IAM the region and "
     "the "
     "policy"},
    {"OIDC token from .*\\(40[013]\\)",
     "check kafka.sasl.oauthbearer.client.id, and the client's secret and scope beside it"},
    {"Authentication failed", "check kafka.sasl.username, kafka.sasl.password and kafka.sasl.mechanism"},
};

const char *denial_of_connection(const char *failure)
{
    for (size_t i = 0; failure != NULL && i < G_N_ELEMENTS(denials); i++) {
        if (g_regex_match_simple(denials[i].words, failure, 0, 0))
            return denials[i].hint;
    }
    return NULL;
}

const char *denial_of_request(rd_kafka_resp_err_t code)
{
    switch (code) {
    case RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED:
        return "this Kafka user lacks an ACL on the topic" SEE_PLAN;
    case RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED:
        return "this Kafka user lacks an ACL on the group" SEE_PLAN;
    case RD_KAFKA_RESP_ERR_TRANSACTIONAL_ID_AUTHORIZATION_FAILED:
        return "this Kafka user lacks the ACL to write under the transactional id" SEE_PLAN;
    case RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED:
        return "this Kafka user lacks an ACL to write any topic, or before Kafka 2.8 "
               "IdempotentWrite" SEE_PLAN;
    default:
        return NULL;
    }
}
