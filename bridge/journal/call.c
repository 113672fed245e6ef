#include "journal/call.h"

#include "base/limits.h"
#include "base/log.h"
#include "journal/topic_plan.h"

#define POLL_US (100 * MILLISECOND_US)
#define QUIET_US (5 * SECOND_US)
/* How often a caller without an answer looks at what the lanes wait for. */
#define LOOK_US (2 * SECOND_US)

typedef struct {
    const LaneCall *call;
    const LaneCommand *command; /* NULL to wait for a run's end */
    int64_t after_run;
    KafkaReader *events;
    int64_t event_offset; /* -1 until the command is sent */
    bool listening;
    json_t *answer;
    GString *hindrance; /* what a lane waited for when last seen; empty if nothing */
} Exchange;

static bool send_command(Exchange *exchange, const char *events_topic, Error **error)
{
    const LaneCall *call = exchange->call;
    g_autofree char *topic = topic_commands(call->config, call->application);
    TopicInfo info;
    OffsetRange events;
    if (!topic_require_own(call->kafka, topic, &info, error) ||
        !topic_require_own(call->kafka, events_topic, &info, error) ||
        !kafka_offsets(call->kafka, events_topic, 0, &events, error))
        return false;
    g_autoptr(KafkaWriter) writer =
        kafka_writer_new(call->kafka, &(WriterOptions){.timeout_us = QUIET_US}, error);
    if (writer == NULL ||
        !lane_command_send(writer, (Journal){topic, call->lane}, call->config->record_format, -1,
                           exchange->command, error) ||
        !kafka_writer_flush(writer, error))
        return false;
    exchange->event_offset = events.end;
    return true;
}

static bool is_answer(const Exchange *exchange, const json_t *event)
{
    if (exchange->command != NULL)
        return event_answers(event, exchange->command->id);
    const char *kind = event_text(event, "event");
    return (g_strcmp0(kind, "run_ended") == 0 || g_strcmp0(kind, "run_failed") == 0) &&
           json_integer_value(json_object_get(event, "run")) > exchange->after_run;
}

static void tell_hindrance(Exchange *exchange, const char *problem)
{
    if (problem[0] != '\0' && !g_str_equal(exchange->hindrance->str, problem))
        log_info("%s", problem);
    g_string_assign(exchange->hindrance, problem);
}

/* A lane that began to wait before the call has sent its event already. */
static void look_at_lanes(Exchange *exchange)
{
    const LaneCall *call = exchange->call;
    g_autoptr(KafkaReader) reader = kafka_reader_new(call->kafka, &(ReaderOptions){.queue_bytes = MIB}, NULL);
    if (reader == NULL)
        return;
    Bridge bridge = {.config = call->config, .kafka = call->kafka, .reader = reader};
    g_autoptr(Error) failure = NULL;
    g_autoptr(GPtrArray) checkpoints = checkpoint_read_all(&bridge, call->application, &failure);
    const char *problem = error_is(failure, CODE_RECORD_NEWER) ? failure->message : "";
    for (guint i = 0; checkpoints != NULL && problem[0] == '\0' && i < checkpoints->len; i++) {
        const LaneStatus *status = &((const Checkpoint *)checkpoints->pdata[i])->status;
        if (status->problem != NULL && (status->state == LANE_WAITING || status->state == LANE_STOPPED))
            problem = status->problem;
    }
    tell_hindrance(exchange, problem);
}

static void take_event(Exchange *exchange, const Message *message)
{
    json_t *event = json_loadb((const char *)message->value.data, message->value.size, 0, NULL);
    if (g_strcmp0(event_text(event, "application"), exchange->call->application->name) == 0) {
        if (exchange->answer == NULL && is_answer(exchange, event))
            exchange->answer = json_incref(event);
        else if (g_strcmp0(event_text(event, "event"), "run_waiting") == 0 && event_text(event, "problem"))
            tell_hindrance(exchange, event_text(event, "problem"));
    }
    json_decref(event);
}

static bool advance(Exchange *exchange, Error **error)
{
    g_autofree char *topic = topic_events(exchange->call->config);
    if (exchange->event_offset < 0 && !send_command(exchange, topic, error))
        return false;
    if (!exchange->listening) {
        kafka_reader_clear(exchange->events);
        if (!kafka_reader_add(exchange->events, topic, 0, exchange->event_offset, NULL, error))
            return false;
    }
    const Fetched *fetched;
    size_t count;
    exchange->listening = kafka_reader_fetch(exchange->events, POLL_US, &fetched, &count, error);
    for (size_t i = 0; exchange->listening && i < count; i++) {
        if (!fetched[i].at_end) {
            exchange->event_offset = fetched[i].message.offset + 1;
            take_event(exchange, &fetched[i].message);
        }
    }
    return exchange->listening;
}

static bool fail_timed_out(const Exchange *exchange, Error **obstacle, Error **error)
{
    g_autofree char *timeout = duration_text(exchange->call->timeout_us);
    if (exchange->event_offset < 0) {
        error_pass(error, obstacle);
        return error_prefix(error, "gave up after %s", timeout);
    }
    if (exchange->command == NULL) {
        error_raise(error, ERROR_FAILED, "run_timed_out", "timed out: no run ended within {timeout}",
                    fact_text("timeout", timeout));
        return error_hint(error, "`deltaq job list` shows when the next is due");
    }
    error_raise(error, ERROR_FAILED, "answer_timed_out",
                "timed out: no answer from the bridge within {timeout}", fact_text("timeout", timeout));
    if (exchange->hindrance->len > 0)
        return error_hint(error, "the command stays queued; %s", exchange->hindrance->str);
    return error_hint(error,
                      "the command stays queued; `deltaq queues` shows whether a node serves the lanes, "
                      "and what they wait for");
}

static json_t *await_answer(Exchange exchange, Error **error)
{
    const LaneCall *call = exchange.call;
    g_auto(Waker) waker;
    waker_init(&waker);
    g_autoptr(KafkaReader) events = kafka_reader_new(call->kafka, &(ReaderOptions){MIB, &waker}, error);
    if (events == NULL)
        return NULL;
    exchange.events = events;
    g_autoptr(GString) hindrance = g_string_new(NULL);
    exchange.hindrance = hindrance;
    int64_t since_us = g_get_monotonic_time();
    int64_t look_after_us = MIN(LOOK_US, call->timeout_us);
    for (bool warned = false;;) {
        g_autoptr(Error) obstacle = NULL;
        advance(&exchange, &obstacle);
        int64_t waited_us = g_get_monotonic_time() - since_us;
        if (exchange.answer != NULL)
            return exchange.answer;
        if (obstacle == NULL && exchange.command != NULL && waited_us >= look_after_us) {
            look_at_lanes(&exchange);
            look_after_us = waited_us + LOOK_US;
        }
        if (waited_us >= call->timeout_us) {
            fail_timed_out(&exchange, &obstacle, error);
            return NULL;
        }
        if (obstacle == NULL)
            continue;
        if (obstacle->kind == ERROR_DENIED || error_is(obstacle, "message_too_large")) {
            error_pass(error, &obstacle);
            return NULL;
        }
        if (!warned && (obstacle->kind == ERROR_UNAVAILABLE || waited_us >= QUIET_US)) {
            log_warning("%s; waiting", obstacle->message);
            warned = true;
        }
        g_usleep(POLL_US);
    }
}

json_t *lane_call(const LaneCall *call, LaneCommand *command, Error **error)
{
    g_free(command->id);
    command->id = g_uuid_string_random();
    return await_answer((Exchange){.call = call, .command = command, .event_offset = -1}, error);
}

json_t *lane_await_run(const LaneCall *call, int64_t offset, int64_t after, Error **error)
{
    return await_answer((Exchange){.call = call, .after_run = after, .event_offset = offset}, error);
}
