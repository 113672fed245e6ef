/* A command's way to Kafka, which first holds its configuration against the catalog. */
#include "base/instant.h"
#include "base/log.h"
#include "cli/invocation.h"

#define CODE_RUN_AGAIN "run_again"
#define RETRY_US (100 * MILLISECOND_US)

static bool is_stale(const Invocation *call)
{
    return call->agreement != NULL && call->agreement->stale != NULL;
}

const Config *invocation_config(const Invocation *call)
{
    return is_stale(call) ? call->agreement->config : call->config;
}

const Config *invocation_file(const Invocation *call)
{
    return call->config;
}

const Versions *invocation_versions(const Invocation *call)
{
    return call->agreement->versions->pdata[0];
}

static bool connect_bridge(Invocation *call, Error **error)
{
    if (call->config->unset_for_kafka != NULL)
        return error_pass_copy(error, call->config->unset_for_kafka);
    if (call->kafka == NULL)
        call->kafka = kafka_new(call->config->kafka, error);
    call->bridge.config = invocation_config(call);
    call->bridge.kafka = call->kafka;
    return call->kafka != NULL;
}

static bool open_reader(Invocation *call, Error **error)
{
    ReaderOptions options = {.queue_bytes = call->config->memory_bytes / 8};
    if (call->bridge.reader == NULL)
        call->bridge.reader = kafka_reader_new(call->kafka, &options, error);
    return call->bridge.reader != NULL;
}

/* The one that the first argument names, by itself or by a datasource. A fault of another does not matter. */
static const Application *application_meant(const Invocation *call)
{
    const char *name = call->arguments ? call->arguments[0] : NULL;
    const Application *application = NULL;
    if (name != NULL && config_datasource(call->config, name, &application, NULL) == NULL)
        application = config_application(call->config, name, NULL);
    return application;
}

/* A command that has a --timeout waits so long for a broker that is away. */
static int64_t patience_us(const Invocation *call)
{
    for (const CommandOption *option = call->command->options; option->name != NULL; option++) {
        if (g_str_equal(option->name, "timeout") && option->kind == OPTION_DURATION)
            return invocation_duration_us(call, "timeout");
    }
    return 0;
}

static bool make_agreement(Invocation *call, Error **error)
{
    AgreementScope scope = {.only = application_meant(call), .reads_journals = !call->command->shows_losses};
    int64_t since_us = g_get_monotonic_time();
    for (bool warned = false;; warned = true) {
        g_autoptr(Error) failure = NULL;
        call->agreement = agreement_for_command(&call->bridge, scope, &failure);
        if (call->agreement != NULL) {
            call->config->record_format = call->agreement->config->record_format;
            return true;
        }
        if (failure->kind != ERROR_UNAVAILABLE || g_get_monotonic_time() - since_us >= patience_us(call))
            return error_pass(error, &failure);
        if (!warned)
            log_warning("%s; waiting", failure->message);
        g_usleep(RETRY_US);
    }
}

static bool agree(Invocation *call, Error **error)
{
    if (call->agreement != NULL || call->command->as_written)
        return true;
    if (!open_reader(call, error) || !make_agreement(call, error))
        return false;
    if (!is_stale(call))
        return true;
    return error_raise(error, ERROR_REFUSED, CODE_RUN_AGAIN, "{stale}",
                       fact_text("stale", call->agreement->stale));
}

Kafka *invocation_kafka(Invocation *call, Error **error)
{
    return connect_bridge(call, error) && agree(call, error) ? call->kafka : NULL;
}

const Bridge *invocation_bridge(Invocation *call, Error **error)
{
    return invocation_kafka(call, error) != NULL && open_reader(call, error) ? &call->bridge : NULL;
}

bool invocation_agree_again(Invocation *call, Error **error)
{
    g_clear_pointer(&call->agreement, agreement_free);
    if (!connect_bridge(call, error) || !make_agreement(call, error))
        return false;
    call->bridge.config = invocation_config(call);
    if (is_stale(call))
        log_warning("%s", call->agreement->stale);
    return true;
}

bool invocation_learn_format(Invocation *call, Error **error)
{
    g_autoptr(Ledger) catalog = NULL;
    if (!catalog_open_stable(&call->bridge, &catalog, error))
        return false;
    return catalog == NULL || structures_format(catalog, &call->config->record_format, error);
}

Kafka *invocation_kafka_for_producer(Invocation *call, const Application *application, Error **error)
{
    return connect_bridge(call, error) && agreement_check_producer(&call->bridge, application, error)
               ? call->kafka
               : NULL;
}

bool invocation_run(Invocation *call, Error **error)
{
    g_autoptr(Error) failure = NULL;
    if (call->command->run(call, &failure))
        return true;
    if (!error_is(failure, CODE_RUN_AGAIN))
        return error_pass(error, &failure);
    log_warning("%s", call->agreement->stale);
    return call->command->run(call, error);
}
