#include "kafka/token.h"

#include "base/log.h"
#include "kafka/token_command.h"

#define TIMEOUT_MS 20000
#define TIMEOUT_MS_MAX 600000
/* Handles ask at about the same time, and one run answers them all, even if it fails. */
#define RUN_INTERVAL_US SECOND_US

static struct {
    GMutex running; /* held while the command runs, so that others wait for its token */
    GMutex lock;    /* for the rest */
    BearerToken token;
    char *former_value;
    int64_t got_at_us;
    int64_t ran_at_us; /* on the monotonic clock */
    Error *failure;    /* of the last run */
} shared;

bool token_is_property(const char *name)
{
    return g_str_equal(name, TOKEN_COMMAND_PROPERTY) || g_str_equal(name, TOKEN_TIMEOUT_PROPERTY);
}

bool token_check_property(const char *name, const char *value, Error **error)
{
    if (g_str_equal(name, TOKEN_COMMAND_PROPERTY))
        return value[0] != '\0' || error_raise(error, ERROR_USAGE, "value_empty", "{property} is empty",
                                               fact_text("property", name));
    return g_ascii_string_to_signed(value, 10, 1, TIMEOUT_MS_MAX, NULL, NULL) ||
           error_raise(error, ERROR_USAGE, "invalid_number", "{property} must be a number from 1 to {most}",
                       fact_text("property", name), fact_number("most", TIMEOUT_MS_MAX));
}

static const char *property(const Kafka *kafka, const char *name)
{
    const char *value = g_hash_table_lookup(kafka->properties, name);
    return value ? value : "";
}

static bool has_command(const Kafka *kafka)
{
    return g_hash_table_contains(kafka->properties, TOKEN_COMMAND_PROPERTY);
}

/* librdkafka asks again after four fifths of the time that is left, so always past the half. */
static bool renewal_is_due(void)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&shared.lock);
    if (shared.ran_at_us != 0 && g_get_monotonic_time() - shared.ran_at_us < RUN_INTERVAL_US)
        return false;
    return g_get_real_time() >= shared.got_at_us + (shared.token.expires_at_us - shared.got_at_us) / 2;
}

static void run_command(const Kafka *kafka)
{
    BearerToken token;
    g_autoptr(Error) failure = NULL;
    int64_t timeout_ms = kafka_setting_number(kafka->properties, TOKEN_TIMEOUT_PROPERTY, TIMEOUT_MS);
    bool got = token_command_run(property(kafka, TOKEN_COMMAND_PROPERTY), timeout_ms, &kafka->interrupted,
                                 &token, &failure);
    if (!got && kafka->interrupted)
        return;
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&shared.lock);
    /* The failure of the first run is its caller's error. */
    if (!got && shared.failure == NULL && shared.token.value != NULL)
        log_warning("cannot renew the token for Kafka, and will try again: %s", failure->message);
    if (got && shared.failure != NULL)
        log_info("the token command works again");
    shared.ran_at_us = g_get_monotonic_time();
    error_free(shared.failure);
    shared.failure = g_steal_pointer(&failure);
    if (got) {
        g_free(shared.former_value);
        shared.former_value = shared.token.value;
        shared.token = token;
        shared.got_at_us = g_get_real_time();
    }
}

static void renew_if_due(const Kafka *kafka)
{
    while (!g_mutex_trylock(&shared.running)) {
        if (kafka->interrupted)
            return;
        g_usleep(10 * MILLISECOND_US);
    }
    if (renewal_is_due())
        run_command(kafka);
    g_mutex_unlock(&shared.running);
}

bool token_check(Error **error)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&shared.lock);
    if (shared.failure == NULL || g_get_real_time() < shared.token.expires_at_us)
        return true;
    return error_pass_copy(error, shared.failure);
}

/* Names and values in turn, from "NAME=VALUE,NAME=VALUE". NULL if the property is not of that form. */
static GStrv extensions_of(const Kafka *kafka)
{
    const char *text = property(kafka, "sasl.oauthbearer.extensions");
    if (!g_regex_match_simple("^((?!auth=)[A-Za-z]+=[^,=[:^print:]]*(,|$))*$", text, G_REGEX_RAW, 0))
        return NULL;
    return g_strsplit_set(text, ",=", -1);
}

/* After a failed renewal the old token serves until it expires, and librdkafka asks ever more often. */
static void give_token(rd_kafka_t *handle, G_GNUC_UNUSED const char *config, void *client)
{
    const Kafka *kafka = ((const Client *)client)->kafka;
    renew_if_due(kafka);
    g_mutex_lock(&shared.lock);
    g_autofree char *value = g_strdup(shared.token.value);
    int64_t expires_at_ms = shared.token.expires_at_us / MILLISECOND_US;
    g_mutex_unlock(&shared.lock);
    g_auto(GStrv) extensions = extensions_of(kafka);
    size_t count = g_strv_length(extensions) / 2 * 2;
    char reason[256] = "there is no token";
    /* The broker takes the user's name from the token, so the one given here means nothing. */
    if (value == NULL ||
        rd_kafka_oauthbearer_set_token(handle, value, expires_at_ms, "deltaq", (const char **)extensions,
                                       count, reason, sizeof reason) != RD_KAFKA_RESP_ERR_NO_ERROR)
        rd_kafka_oauthbearer_set_token_failure(handle, reason);
}

static bool check_companions(const Kafka *kafka, Error **error)
{
    bool bearer = g_str_equal(property(kafka, "sasl.mechanism"), "OAUTHBEARER") ||
                  g_str_equal(property(kafka, "sasl.mechanisms"), "OAUTHBEARER");
    bool sasl = g_ascii_strncasecmp(property(kafka, "security.protocol"), "sasl_", strlen("sasl_")) == 0;
    if (!bearer || !sasl) {
        error_raise(error, ERROR_USAGE, "key_unused", "kafka.{property} would not be used",
                    fact_text("property", TOKEN_COMMAND_PROPERTY));
        return error_hint(error, "set security.protocol to SASL_SSL, and sasl.mechanism to OAUTHBEARER");
    }
    if (g_ascii_strcasecmp(property(kafka, "sasl.oauthbearer.method"), "oidc") == 0) {
        error_raise(error, ERROR_USAGE, "keys_conflict",
                    "kafka.{property} and OIDC would both give the token",
                    fact_text("property", TOKEN_COMMAND_PROPERTY));
        return error_hint(error, "remove the command, or sasl.oauthbearer.method");
    }
    g_auto(GStrv) extensions = extensions_of(kafka);
    return extensions != NULL ||
           error_raise(
               error, ERROR_USAGE, "invalid_property",
               "kafka.sasl.oauthbearer.extensions must be NAME=VALUE,NAME=VALUE, with names of letters");
}

bool token_start(Kafka *kafka, Error **error)
{
    if (!has_command(kafka))
        return true;
    if (!check_companions(kafka, error))
        return false;
    renew_if_due(kafka);
    return token_check(error);
}

void token_configure(const Kafka *kafka, rd_kafka_conf_t *conf)
{
    if (!has_command(kafka))
        return;
    rd_kafka_conf_set_oauthbearer_token_refresh_cb(conf, give_token);
    rd_kafka_conf_enable_sasl_queue(conf, true);
}

void token_attach(const Client *client)
{
    if (!has_command(client->kafka))
        return;
    rd_kafka_error_t *failure = rd_kafka_sasl_background_callbacks_enable(client->handle);
    if (failure != NULL)
        g_error("%s", rd_kafka_error_string(failure));
}

char *token_hide(const char *text)
{
    GString *hidden = g_string_new(text);
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&shared.lock);
    if (shared.token.value != NULL)
        g_string_replace(hidden, shared.token.value, "...", 0);
    if (shared.former_value != NULL)
        g_string_replace(hidden, shared.former_value, "...", 0);
    return g_string_free(hidden, false);
}
