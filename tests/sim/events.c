/* What the bridge says of itself: each run ends once, and a loss is named. */
#include <jansson.h>

#include "checker.h"
#include "world/trace.h"

static struct {
    json_int_t run;
    int stops;
} events;

void events_open(void)
{
    memset(&events, 0, sizeof events);
}

static int64_t number_in(const GMatchInfo *match, int group)
{
    g_autofree char *text = g_match_info_fetch(match, group);
    return g_ascii_strtoll(text, NULL, 10);
}

static void note_losses(const char *problem)
{
    g_autoptr(GRegex) loss =
        g_regex_new("offsets (\\d+)\\.\\.(\\d+) of (\\S+) partition (\\d+) are lost", 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(loss, problem, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *topic = g_match_info_fetch(match, 3);
        postings_note_loss(topic, (int32_t)number_in(match, 4), number_in(match, 1), number_in(match, 2));
    }
}

static void check_run(json_int_t run)
{
    /* A run that `lanes set` interrupts has no event. */
    if (run <= events.run || (run > events.run + 1 && !plan.grows))
        violation(run <= events.run ? "doubled" : "lost", "run %d ends after run %d", (int)run,
                  (int)events.run);
    events.run = run;
}

void events_check(const Message *message)
{
    trace("event %.*s", SLICE_ARGS(message->value));
    json_t *event = json_loadb((const char *)message->value.data, message->value.size, 0, NULL);
    const char *kind = json_string_value(json_object_get(event, "event"));
    const char *problem = json_string_value(json_object_get(event, "problem"));
    json_int_t run = json_integer_value(json_object_get(event, "run"));
    /* A new journal counts its runs anew, and each of them fails. */
    bool counts_anew = plan.topic_lost && run <= events.run;
    if (g_str_equal(kind, "run_ended") || (g_str_equal(kind, "run_failed") && !counts_anew))
        check_run(run);
    if (g_str_equal(kind, "lane_resumed") && problem != NULL)
        note_losses(problem);
    /* Without `commands`, which would make it the answer to an operator. */
    if (g_str_equal(kind, "lane_stopped") && json_object_get(event, "commands") == NULL) {
        events.stops++;
        g_assert(problem != NULL);
        bool may_halt = plan.stop_on_error || plan.max_held <= plan.postings * SLOTS;
        if (!plan.topic_lost && strstr(problem, "are lost") == NULL &&
            !(may_halt && strstr(problem, "held") != NULL))
            violation("false alarm", "a lane stops: %s", problem);
    }
    if (g_str_equal(kind, "transaction_split"))
        violation("torn", "%s", problem);
    json_decref(event);
}

int events_stops(void)
{
    return events.stops;
}
