#include "journal/event.h"

#include <inttypes.h>

#include "journal/topic_plan.h"

json_t *instant_json(int64_t instant_us)
{
    if (instant_us == INSTANT_NEVER)
        return json_null();
    g_autofree char *text = instant_text(instant_us);
    return json_string(text);
}

json_t *event_new(const char *kind, const Application *application, int64_t now_us)
{
    return json_pack("{ss ss so}", "event", kind, "application", application->name, "at",
                     instant_json(now_us));
}

json_t *event_problem(const Error *problem)
{
    if (problem == NULL)
        return json_pack("{sn}", "problem");
    return json_pack("{ss ss so}", "problem", problem->message, "code", problem->code, "facts",
                     json_deep_copy(problem->facts));
}

/* The datasource's entry, which is added if it is not there. */
static json_t *entry_of(json_t *datasources, const char *name)
{
    if (json_object_get(datasources, name) == NULL) {
        json_object_set_new(datasources, name,
                            json_pack("{si si s[] s[]}", "luws", 0, "rows", 0, "first_tids", "last_tids"));
    }
    return json_object_get(datasources, name);
}

static void add_to(json_t *entry, const char *member, int64_t more)
{
    json_t *sum = json_object_get(entry, member);
    json_integer_set(sum, json_integer_value(sum) + more);
}

static json_t *datasources_json(const Application *application, const Tally *tally)
{
    json_t *datasources = json_object();
    for (guint i = 0; i < application->datasources->len; i++)
        entry_of(datasources, ((const Datasource *)application->datasources->pdata[i])->name);
    for (guint i = 0; tally->outputs != NULL && i < tally->outputs->len; i++) {
        const OutputTally *output = tally->outputs->pdata[i];
        json_t *entry = entry_of(datasources, output->datasource);
        add_to(entry, "luws", output->luws);
        add_to(entry, "rows", output->rows);
        json_array_append_new(json_object_get(entry, "first_tids"),
                              json_sprintf("%d:%" PRId64, output->lane, output->first_tid));
        json_array_append_new(json_object_get(entry, "last_tids"),
                              json_sprintf("%d:%" PRId64, output->lane, output->last_tid));
    }
    return datasources;
}

json_t *event_of_run(const Application *application, const Runs *runs, int64_t now_us)
{
    json_t *commands = json_array();
    for (guint i = 0; i < runs->callers->len; i++)
        json_array_append_new(commands, json_string(runs->callers->pdata[i]));
    json_t *name = application->number >= 0 ? json_sprintf("MCEX_%02d", application->number)
                                            : json_sprintf("MCEX_%s", application->name);
    json_t *event = event_new(runs->problem ? "run_failed" : "run_ended", application, now_us);
    const Tally *tally = &runs->tally;
    json_object_update_new(
        event,
        json_pack("{so sI so sI sI sI sI sI sI sI sI so so ss* ss*}", "name", name, "run",
                  (json_int_t)runs->number, "started_at", instant_json(runs->started_at_us), "duration_ms",
                  (json_int_t)(MAX(now_us - runs->started_at_us, 0) / MILLISECOND_US), "postings",
                  (json_int_t)tally->postings, "rejected", (json_int_t)tally->rejected, "held",
                  (json_int_t)tally->held, "released", (json_int_t)tally->released, "unknown_fields",
                  (json_int_t)tally->unknown_fields, "stale", (json_int_t)tally->stale, "superseded",
                  (json_int_t)tally->superseded, "datasources", datasources_json(application, tally),
                  "commands", commands, "problem", runs->problem, "code", runs->code));
    return event;
}

bool event_append(KafkaWriter *writer, const Config *config, json_t *event, Error **error)
{
    g_autofree char *topic = topic_events(config);
    g_autofree char *text = json_dumps(event, JSON_COMPACT);
    Record record = {topic, 0, slice_of_text(event_text(event, "application")), slice_of_text(text), NULL, 0};
    bool appended = kafka_writer_append(writer, &record, NULL, error);
    json_decref(event);
    return appended;
}

const char *event_text(const json_t *event, const char *member)
{
    return json_string_value(json_object_get(event, member));
}

bool event_answers(const json_t *event, const char *id)
{
    const json_t *commands = json_object_get(event, "commands");
    for (size_t i = 0; i < json_array_size(commands); i++) {
        if (g_strcmp0(json_string_value(json_array_get(commands, i)), id) == 0)
            return true;
    }
    return false;
}
