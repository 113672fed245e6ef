#include "monitor/problems.h"

#include <inttypes.h>

#include "base/instant.h"
#include "base/secret.h"
#include "base/shell.h"
#include "journal/checkpoint.h"
#include "journal/lane_command.h"
#include "journal/stop_losses.h"
#include "monitor/members.h"

/* The alert rules wait as long. */
#define YELLOW_PATIENCE_US HOUR_US
#define RUN_PATIENCE_US (15 * MINUTE_US)

typedef enum {
    SEVERITY_ERROR,
    SEVERITY_WARNING,
} Severity;

typedef struct {
    const json_t *status;
    int64_t now_us;
    json_t *lists[2]; /* by Severity */
} Review;

/* Takes `title` and `remedy`. */
static void add(Review *review, Severity severity, const char *kind, json_t *title, const char *detail,
                json_t *remedy)
{
    g_autofree char *shown = secret_hide(detail);
    json_array_append_new(review->lists[severity],
                          json_pack("{ss ss so ss so}", "kind", kind, "severity",
                                    severity == SEVERITY_ERROR ? "error" : "warning", "title", title,
                                    "detail", shown, "remedy", remedy));
}

static void review_node(Review *review)
{
    const char *failure = member_text(json_object_get(review->status, "overview"), "failure");
    const char *lesser = member_text(json_object_get(review->status, "inspection"), "failure");
    if (*failure != '\0')
        add(review, SEVERITY_ERROR, "unreadable", json_string("The bridge's state cannot be read"), failure,
            json_string(
                "check the brokers and the settings under kafka, until this answers: `deltaq queues`"));
    else if (*lesser != '\0')
        add(review, SEVERITY_WARNING, "uninspected",
            json_string("Held postings and diagnosis cannot be read"), lesser,
            json_string("try each datasource: `deltaq diagnose DATASOURCE`"));
    if (*member_text(review->status, "disagreement") != '\0')
        add(review, SEVERITY_ERROR, "disagreement", json_string("The nodes' configurations disagree"),
            member_text(review->status, "disagreement"),
            json_string(
                "give all nodes the same configuration, and restart those that differ: `deltaq serve`"));
}

static json_t *remedy_of_holds(const char *name)
{
    return json_sprintf("see why: `deltaq held list %s`; mend the cause, then `deltaq held retry %s --all`",
                        name, name);
}

static json_t *remedy_of_stop(const json_t *lane, const char *name)
{
    const json_t *facts = json_object_get(lane, "facts");
    if (member_is(lane, "code", CODE_LANE_HALTED))
        return remedy_of_holds(name);
    if (member_is(lane, "code", "partitions_added"))
        return json_sprintf("pause the producers, and regroup the lanes: `deltaq lanes set %s`", name);
    if (member_is(lane, "code", CODE_COMMAND_NEWER) || member_is(lane, "code", CODE_RECORD_NEWER))
        return json_string("install the newer deltaq on the lane's node, and start it: `deltaq serve`");
    if (stop_losses_exist(facts) && !stop_losses_need_force(facts))
        return json_sprintf("mend the cause, or give up what is lost: `deltaq lanes accept %s`", name);
    return json_string("mend the cause as it says, until the lane goes on: `deltaq queues`");
}

static void review_lane(Review *review, const json_t *lane, const char *name)
{
    int64_t number = member_number(lane, "lane");
    const char *problem = member_text(lane, "problem");
    if (member_is(lane, "state", "unowned")) {
        add(review, SEVERITY_ERROR, "lane_unowned",
            json_sprintf("Lane %" PRId64 " of %s has no node", number, name),
            "it neither stages nor publishes; a takeover needs a few seconds",
            json_string("if it lasts, read the nodes' logs, or start a node: `deltaq serve`"));
    } else if (member_is(lane, "state", "stopped")) {
        add(review, SEVERITY_ERROR, "lane_stopped",
            json_sprintf("Lane %" PRId64 " of %s is stopped", number, name), problem,
            remedy_of_stop(lane, name));
    } else if (stop_losses_exist(json_object_get(lane, "facts")) ||
               member_is(lane, "code", CODE_RECORD_NEWER)) {
        add(review, SEVERITY_ERROR, "lane_blocked",
            json_sprintf("Lane %" PRId64 " of %s takes no commands", number, name), problem,
            remedy_of_stop(lane, name));
    } else if (*problem != '\0') {
        add(review, SEVERITY_WARNING, "lane_hindered",
            json_sprintf("Lane %" PRId64 " of %s is held up", number, name), problem,
            member_is(lane, "state", "paused")
                ? json_sprintf("free some of the disk, or publish what is staged: `deltaq run %s`", name)
                : json_string("it goes on by itself once the cause is gone; watch it with `deltaq queues`"));
    }
}

int64_t problems_stuck_postings(const json_t *status, const json_t *application)
{
    int64_t held = 0;
    FOR_EACH (lane, application, "lanes")
        held += member_number(lane, "held");
    /* Only where postings await confirmations or transactions is it usual that some are held. */
    if (!json_is_true(json_object_get(application, "signals")))
        return held;
    FOR_EACH (holds, json_object_get(status, "inspection"), "holds") {
        if (member_is(holds, "application", member_text(application, "name")))
            return MIN(member_number(holds, "stuck"), held);
    }
    return 0;
}

static void review_application(Review *review, const json_t *application)
{
    g_autofree char *name = shell_word(member_text(application, "name"));
    FOR_EACH (lane, application, "lanes")
        review_lane(review, lane, name);
    int64_t stuck = problems_stuck_postings(review->status, application), due_us;
    if (stuck > 0)
        add(review, SEVERITY_WARNING, "postings_held",
            json_sprintf("%" PRId64 " posting%s of %s %s held", stuck, stuck == 1 ? "" : "s", name,
                         stuck == 1 ? "is" : "are"),
            "what is held is in no LUW until it flows", remedy_of_holds(name));
    if (json_is_true(json_object_get(application, "paused")))
        add(review, SEVERITY_WARNING, "job_paused", json_sprintf("The job of %s is paused", name),
            "no run starts by its schedule", json_sprintf("`deltaq job resume %s`", name));
    if (member_instant(application, "next_run", &due_us) && review->now_us - due_us > RUN_PATIENCE_US)
        add(review, SEVERITY_WARNING, "run_overdue", json_sprintf("The scheduled run of %s is overdue", name),
            "an earlier run has not ended, or lane 0 does not work",
            json_sprintf("this runs it, or says what it waits for: `deltaq run %s`", name));
}

bool problems_bears_on_deltas(const json_t *overview, const json_t *request)
{
    FOR_EACH (entry, overview, "destinations") {
        if (member_is(entry, "request", member_text(request, "id")))
            return true;
    }
    return false;
}

static void review_request(Review *review, const json_t *request)
{
    g_autofree char *id = shell_word(member_text(request, "id"));
    g_autofree char *name = shell_word(member_text(request, "destination"));
    g_autofree char *target = shell_word(member_text(request, "target"));
    int64_t started_us;
    if (member_is(request, "status", "red"))
        add(review, SEVERITY_ERROR, "request_red",
            json_sprintf("The last request of %s for %s failed", name, target),
            "the destination gets no delta until the failed one is repeated",
            json_sprintf(
                "see why: `deltaq requests --destination %s`; undo what was booked of it, then add the "
                "usual sink to `deltaq request %s --destination %s --repeat`",
                name, target, name));
    else if (member_is(request, "status", "yellow") && member_instant(request, "started_at", &started_us) &&
             review->now_us - started_us > YELLOW_PATIENCE_US)
        add(review, SEVERITY_WARNING, "request_yellow",
            json_sprintf("The last request of %s for %s is not settled", name, target),
            "it has been yellow for over an hour, and the next delta is refused meanwhile",
            json_sprintf("if it was booked: `deltaq confirm %s`; if not: `deltaq fail %s`", id, id));
}

static void review_failed_load(Review *review, const json_t *request)
{
    g_autofree char *name = shell_word(member_text(request, "destination"));
    g_autofree char *target = shell_word(member_text(request, "target"));
    const char *mode = member_text(request, "mode");
    add(review, SEVERITY_ERROR, "request_red",
        json_sprintf("The last %s of %s for %s failed", mode, name, target),
        "the destination lacks that load, or has only part of it",
        json_sprintf("see why: `deltaq requests --destination %s`; undo what was booked of it, then add the "
                     "usual sink and selection to `deltaq request %s --destination %s --mode %s`",
                     name, target, name, mode));
}

static void review_finding(Review *review, const char *datasource, const json_t *finding)
{
    const char *destination = member_text(finding, "destination");
    add(review, member_is(finding, "severity", "error") ? SEVERITY_ERROR : SEVERITY_WARNING,
        member_text(finding, "code"),
        json_sprintf("%s%s%s: %s", datasource, *destination ? " for " : "", destination,
                     member_text(finding, "message")),
        member_text(finding, "meaning"), json_string(member_text(finding, "remedy")));
}

json_t *problems_of(const json_t *status, int64_t now_us)
{
    Review review = {status, now_us, {json_array(), json_array()}};
    const json_t *overview = json_object_get(status, "overview");
    review_node(&review);
    FOR_EACH (application, overview, "applications")
        review_application(&review, application);
    FOR_EACH (request, overview, "requests") {
        if (problems_bears_on_deltas(overview, request))
            review_request(&review, request);
        else if (json_is_true(json_object_get(request, "last")) && member_is(request, "status", "red"))
            review_failed_load(&review, request);
    }
    FOR_EACH (diagnosis, json_object_get(status, "inspection"), "diagnoses") {
        FOR_EACH (finding, diagnosis, "findings")
            review_finding(&review, member_text(diagnosis, "datasource"), finding);
    }
    json_array_extend(review.lists[SEVERITY_ERROR], review.lists[SEVERITY_WARNING]);
    json_decref(review.lists[SEVERITY_WARNING]);
    return review.lists[SEVERITY_ERROR];
}
