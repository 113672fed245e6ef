#include "monitor/overview.h"

#include "base/limits.h"
#include "journal/event.h"
#include "journal/topic_plan.h"
#include "kafka/scan.h"
#include "monitor/members.h"
#include "request/queue_list.h"
#include "request/roster.h"
#include "request/summary.h"

/* So that each reading fetches only what is new. */
typedef struct {
    Ledger *requests;
    int64_t event_offset;
    json_t *runs; /* an array for each application, oldest first */
} Memory;

static void memory_free(void *opaque)
{
    Memory *memory = opaque;
    ledger_free(memory->requests);
    json_decref(memory->runs);
    g_free(memory);
}

static json_t *run_of(const json_t *event)
{
    json_t *run = members_pick(event, "run", "at", "duration_ms", "postings", "rejected", NULL);
    uint64_t rows = 0;
    const char *name;
    const json_t *output;
    json_object_foreach (json_object_get(event, "datasources"), name, output) {
        rows += (uint64_t)member_number(output, "rows");
    }
    json_object_set_new(run, "rows", json_integer((json_int_t)rows));
    json_object_set_new(run, "failed", json_boolean(member_is(event, "event", "run_failed")));
    return run;
}

static void take_event(Memory *memory, Slice text)
{
    json_auto_t *event = json_loadb((const char *)text.data, text.size, 0, NULL);
    json_t *runs = json_object_get(memory->runs, member_text(event, "application"));
    if (runs == NULL || !(member_is(event, "event", "run_ended") || member_is(event, "event", "run_failed")))
        return;
    json_array_append_new(runs, run_of(event));
    if (json_array_size(runs) > MONITOR_RUNS_MAX)
        json_array_remove(runs, 0);
}

static bool read_events(const Bridge *bridge, Memory *memory, Error **error)
{
    g_autofree char *topic = topic_events(bridge->config);
    TopicInfo info;
    OffsetRange range = {0};
    if (!kafka_describe_topic(bridge->kafka, topic, &info, error) ||
        (info.partitions > 0 && !kafka_reader_stable_offsets(bridge->reader, topic, 0, &range, error)))
        return false;
    range.start = MAX(MAX(range.start, memory->event_offset), range.end - MONITOR_EVENT_OFFSETS_MAX);
    memory->event_offset = range.end;
    Scan scan = scan_of(bridge->reader, topic, 0, range);
    for (const Fetched *event; scan_next(&scan, &event, error);) {
        if (event == NULL)
            return true;
        take_event(memory, event->message.value);
    }
    return false;
}

/* The events of others may have pushed an application's last run out of reach, but lane 0 keeps it. */
static json_t *runs_of(const Memory *memory, const Application *application, const Checkpoint *first)
{
    json_t *runs = json_deep_copy(json_object_get(memory->runs, application->name));
    json_auto_t *last = first->runs.last_event ? json_loads(first->runs.last_event, 0, NULL) : NULL;
    if (member_number(last, "run") > member_number(json_array_get(runs, json_array_size(runs) - 1), "run"))
        json_array_append_new(runs, run_of(last));
    return runs;
}

static json_t *datasources_of(const Application *application, const GPtrArray *checkpoints)
{
    json_t *datasources = json_array();
    for (guint i = 0; i < application->datasources->len; i++) {
        const char *name = ((const Datasource *)application->datasources->pdata[i])->name;
        json_int_t luws = 0;
        for (guint lane = 0; lane < checkpoints->len; lane++) {
            const OutputMark *mark = checkpoint_output(checkpoints->pdata[lane], name);
            luws += mark ? mark->luw : 0;
        }
        json_array_append_new(datasources, json_pack("{ss sI}", "name", name, "luws", luws));
    }
    return datasources;
}

static void add_progress(json_t *lane, const Application *application, const Checkpoint *checkpoint)
{
    json_int_t offsets = 0;
    for (guint i = 0; i < checkpoint->inputs->len; i++) {
        const InputMark *input = checkpoint->inputs->pdata[i];
        if (g_strcmp0(input->topic, application_signals(application)) != 0)
            offsets += input->offset;
    }
    json_object_set_new(lane, "published", json_integer(offsets));
}

static json_t *application_of(const Bridge *bridge, const Memory *memory, const Application *application,
                              Error **error)
{
    g_autoptr(GPtrArray) checkpoints = checkpoint_read_all(bridge, application, error);
    json_auto_t *lanes = json_array();
    if (checkpoints == NULL || !queue_list_add(lanes, bridge, application, checkpoints, error))
        return NULL;
    for (guint lane = 0; lane < checkpoints->len; lane++)
        add_progress(json_array_get(lanes, lane), application, checkpoints->pdata[lane]);
    const Checkpoint *first = checkpoints->pdata[0];
    return json_pack("{ss so sb sb sb so sO so so}", "name", application->name, "topics",
                     summary_of_texts(application->topics), "direct",
                     application->update_mode == UPDATE_DIRECT, "signals",
                     application_signals(application) != NULL, "paused", first->runs.paused, "next_run",
                     instant_json(checkpoint_next_run(first, application)), "lanes", lanes, "datasources",
                     datasources_of(application, checkpoints), "runs", runs_of(memory, application, first));
}

/* The recent ones, and any older one that is still the last for a datasource. */
static bool is_shown(const Destination *destination, guint index)
{
    for (guint i = 0; i < destination->subscriptions->len; i++) {
        const Subscription *subscription = destination->subscriptions->pdata[i];
        if (g_strcmp0(subscription->request, destination->requests->pdata[index]) == 0)
            return true;
    }
    return index + MONITOR_REQUESTS_MAX >= destination->requests->len;
}

static bool add_requests(json_t *requests, const Bridge *bridge, const Ledger *ledger,
                         const Destination *destination, Error **error)
{
    json_auto_t *newest = json_object(); /* by target */
    for (guint i = 0; i < destination->requests->len; i++) {
        if (!is_shown(destination, i))
            continue;
        g_autoptr(Request) request = request_get(ledger, destination->requests->pdata[i], error);
        if (request == NULL)
            return false;
        /* Its selection has values, and its error is whatever the loader said. */
        json_auto_t *summary = summary_of_request(bridge->config, request);
        json_array_append_new(requests, members_pick(summary, "id", "destination", "target", "mode", "status",
                                                     "rows", "luws", "started_at", "duration_ms", NULL));
        json_object_set(newest, member_text(summary, "target"),
                        json_array_get(requests, json_array_size(requests) - 1));
    }
    const char *target;
    json_t *last;
    json_object_foreach (newest, target, last)
        json_object_set_new(last, "last", json_true());
    return true;
}

static bool add_destinations(json_t *overview, const Bridge *bridge, Ledger *ledger, Error **error)
{
    g_autoptr(GPtrArray) destinations =
        ledger_refresh(ledger, error) ? destination_list(ledger, error) : NULL;
    json_t *roster = destinations ? roster_of(bridge, destinations, error) : NULL;
    if (roster == NULL)
        return false;
    json_object_set_new(overview, "destinations", roster);
    for (guint i = 0; i < destinations->len; i++) {
        if (!add_requests(json_object_get(overview, "requests"), bridge, ledger, destinations->pdata[i],
                          error))
            return false;
    }
    return true;
}

static Memory *memory_new(const Bridge *bridge, Error **error)
{
    Ledger *requests = requests_open(bridge, error);
    if (requests == NULL)
        return NULL;
    Memory *memory = g_new(Memory, 1);
    *memory = (Memory){requests, 0, json_object()};
    const GPtrArray *applications = bridge->config->applications;
    for (guint i = 0; i < applications->len; i++)
        json_object_set_new(memory->runs, ((const Application *)applications->pdata[i])->name, json_array());
    return memory;
}

static json_t *read_overview(const Bridge *bridge, void **kept, Error **error)
{
    if (*kept == NULL)
        *kept = memory_new(bridge, error);
    Memory *memory = *kept;
    json_auto_t *overview = json_pack("{s[] s[]}", "applications", "requests");
    if (memory == NULL || !read_events(bridge, memory, error) ||
        !add_destinations(overview, bridge, memory->requests, error))
        return NULL;
    for (guint i = 0; i < bridge->config->applications->len; i++) {
        json_t *application = application_of(bridge, memory, bridge->config->applications->pdata[i], error);
        if (application == NULL)
            return NULL;
        json_array_append_new(json_object_get(overview, "applications"), application);
    }
    return json_incref(overview);
}

const Subject overview_subject = {read_overview, memory_free, .rest = 2};
