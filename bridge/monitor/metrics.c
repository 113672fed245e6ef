#include "monitor/metrics.h"

#include <stdarg.h>

#include "base/instant.h"
#include "journal/checkpoint.h"
#include "monitor/members.h"
#include "monitor/problems.h"
#include "request/destination.h"

typedef enum {
    BUILD_INFO,
    READY,
    DISAGREEMENT,
    READABLE,
    READ_AT,
    LANE_OWNER,
    LANE_STATE,
    STAGED_POSTINGS,
    STAGED_BYTES,
    OLDEST_POSTING,
    UNSTAGED_OFFSETS,
    PUBLISHED_OFFSETS,
    HELD_POSTINGS,
    STUCK_POSTINGS,
    HELD_BY_CODE,
    JOB_PAUSED,
    NEXT_RUN,
    RUNS,
    RUN_AT,
    RUN_DURATION,
    RUN_POSTINGS,
    RUN_REJECTED,
    RUN_ROWS,
    RUN_FAILED,
    LUWS,
    DESTINATION_READ,
    DESTINATION_RECORDED,
    REQUEST_STATUS,
    REQUEST_AT,
    FINDINGS,
    METRICS,
} Metric;

/* A name that ends in _total is a counter's, and any other a gauge's. */
static const struct {
    const char *name;
    const char *help;
} metrics[METRICS] = {
    [BUILD_INFO] = {"build_info", "The version of this node, as a label."},
    [READY] = {"node_ready", "Whether this node is in the group of nodes."},
    [DISAGREEMENT] = {"configuration_disagreement",
                      "Whether this node sees another with a different configuration."},
    [READABLE] = {"state_readable", "Whether this node could read the bridge's state from Kafka."},
    [READ_AT] = {"state_timestamp_seconds", "When it last did."},
    [LANE_OWNER] = {"lane_owner_info", "The node that has the lane, as a label."},
    [LANE_STATE] = {"lane_state", "1 for the lane's state, and 0 for the others."},
    [STAGED_POSTINGS] = {"staged_postings", "Postings in the lane's extraction queue."},
    [STAGED_BYTES] = {"staged_bytes", "Their size."},
    [OLDEST_POSTING] = {"oldest_posting_age_seconds", "The age of the oldest of them, or 0."},
    [UNSTAGED_OFFSETS] = {"unstaged_offsets", "Offsets of the posting topic that the lane has yet to stage."},
    [PUBLISHED_OFFSETS] = {"published_offsets_total",
                           "Offsets of the posting topic that the lane has dealt with."},
    [HELD_POSTINGS] = {"held_postings", "Postings that the lane holds, for any reason."},
    [STUCK_POSTINGS] = {"stuck_postings", "Held postings that wait for an operator."},
    [HELD_BY_CODE] = {"held_postings_by_code", "Held postings of the application whose cause has this code."},
    [JOB_PAUSED] = {"job_paused", "Whether the application's schedule is paused."},
    [NEXT_RUN] = {"next_run_timestamp_seconds", "When the next scheduled run is due."},
    [RUNS] = {"runs_total", "Collective runs that have ended or failed."},
    [RUN_AT] = {"last_run_timestamp_seconds", "When the last run ended."},
    [RUN_DURATION] = {"last_run_duration_seconds", "How long it took."},
    [RUN_POSTINGS] = {"last_run_postings", "The postings that it took."},
    [RUN_REJECTED] = {"last_run_rejected_postings", "Those of them that it rejected."},
    [RUN_ROWS] = {"last_run_rows", "The rows that it published."},
    [RUN_FAILED] = {"last_run_failed", "Whether it failed."},
    [LUWS] = {"luws_total", "LUWs published to the datasource's delta queue."},
    [DESTINATION_READ] = {"destination_read_luws", "LUWs that the destination has got, and can get again."},
    [DESTINATION_RECORDED] = {"destination_recorded_luws", "LUWs that the destination has yet to get."},
    [REQUEST_STATUS] = {"request_status",
                        "1 for the colour of the destination's last request, and 0 for the others."},
    [REQUEST_AT] = {"request_timestamp_seconds", "When that request started."},
    [FINDINGS] = {"diagnosis_findings", "What the quick diagnosis of the datasource found."},
};

/* The format wants each metric's samples together. */
typedef struct {
    const char *bridge;
    GString *samples[METRICS];
} Sheet;

/* From names and values in turn. The caller frees the text. */
G_GNUC_NULL_TERMINATED static char *labels_of(const char *name, ...)
{
    GString *labels = g_string_new(NULL);
    va_list rest;
    va_start(rest, name);
    for (; name != NULL; name = va_arg(rest, const char *)) {
        g_autoptr(GString) value = g_string_new(va_arg(rest, const char *));
        g_string_replace(value, "\\", "\\\\", 0);
        g_string_replace(value, "\"", "\\\"", 0);
        g_string_replace(value, "\n", "\\n", 0);
        g_string_append_printf(labels, ",%s=\"%s\"", name, value->str);
    }
    va_end(rest);
    return g_string_free(labels, false);
}

/* With one more label, unless `name` is NULL. */
static void put_with(Sheet *sheet, Metric metric, const char *labels, const char *name, const char *text,
                     double value)
{
    char number[G_ASCII_DTOSTR_BUF_SIZE];
    g_autofree char *more = labels_of(name, text, NULL);
    g_string_append_printf(sheet->samples[metric], "deltaq_%s{bridge=\"%s\"%s%s} %s\n", metrics[metric].name,
                           sheet->bridge, labels, more,
                           g_ascii_formatd(number, sizeof number, "%.15g", value));
}

static void put(Sheet *sheet, Metric metric, const char *labels, double value)
{
    put_with(sheet, metric, labels, NULL, NULL, value);
}

/* A number, a truth or an instant. What is null has no sample. */
static void put_member(Sheet *sheet, Metric metric, const char *labels, const json_t *object,
                       const char *member)
{
    const json_t *value = json_object_get(object, member);
    int64_t instant_us;
    if (json_is_number(value) || json_is_boolean(value))
        put(sheet, metric, labels, json_is_true(value) ? 1 : json_number_value(value));
    else if (member_instant(object, member, &instant_us))
        put(sheet, metric, labels, (double)instant_us / SECOND_US);
}

static void put_lane(Sheet *sheet, const json_t *lane)
{
    g_autofree char *number = g_strdup_printf("%d", (int)member_number(lane, "lane"));
    g_autofree char *labels =
        labels_of("application", member_text(lane, "application"), "lane", number, NULL);
    if (!member_is(lane, "owner", ""))
        put_with(sheet, LANE_OWNER, labels, "owner", member_text(lane, "owner"), 1);
    for (LaneState state = LANE_IDLE; state <= LANE_STOPPED; state++) {
        const char *name = lane_state_name(state);
        put_with(sheet, LANE_STATE, labels, "state", name, member_is(lane, "state", name));
    }
    put_with(sheet, LANE_STATE, labels, "state", "unowned", member_is(lane, "state", "unowned"));
    put_member(sheet, STAGED_POSTINGS, labels, lane, "postings");
    put_member(sheet, STAGED_BYTES, labels, lane, "bytes");
    put_member(sheet, UNSTAGED_OFFSETS, labels, lane, "unstaged");
    put_member(sheet, PUBLISHED_OFFSETS, labels, lane, "published");
    put_member(sheet, HELD_POSTINGS, labels, lane, "held");
    int64_t oldest_us;
    int64_t age_us = member_instant(lane, "oldest", &oldest_us) ? g_get_real_time() - oldest_us : 0;
    put(sheet, OLDEST_POSTING, labels, (double)MAX(age_us, 0) / SECOND_US);
}

static void put_runs(Sheet *sheet, const char *labels, const json_t *runs)
{
    const json_t *last = json_array_get(runs, json_array_size(runs) - 1);
    put(sheet, RUNS, labels, (double)member_number(last, "run"));
    if (last == NULL)
        return;
    put_member(sheet, RUN_AT, labels, last, "at");
    put(sheet, RUN_DURATION, labels, (double)member_number(last, "duration_ms") * MILLISECOND_US / SECOND_US);
    put_member(sheet, RUN_POSTINGS, labels, last, "postings");
    put_member(sheet, RUN_REJECTED, labels, last, "rejected");
    put_member(sheet, RUN_ROWS, labels, last, "rows");
    put_member(sheet, RUN_FAILED, labels, last, "failed");
}

static void put_held_codes(Sheet *sheet, const json_t *holds)
{
    g_autofree char *labels = labels_of("application", member_text(holds, "application"), NULL);
    const char *code;
    json_t *count;
    json_object_foreach (json_object_get(holds, "codes"), code, count)
        put_with(sheet, HELD_BY_CODE, labels, "code", code, (double)json_integer_value(count));
}

static void put_application(Sheet *sheet, const json_t *status, const json_t *application)
{
    g_autofree char *labels = labels_of("application", member_text(application, "name"), NULL);
    FOR_EACH (lane, application, "lanes")
        put_lane(sheet, lane);
    FOR_EACH (datasource, application, "datasources")
        put_with(sheet, LUWS, labels, "datasource", member_text(datasource, "name"),
                 (double)member_number(datasource, "luws"));
    put(sheet, STUCK_POSTINGS, labels, (double)problems_stuck_postings(status, application));
    FOR_EACH (holds, json_object_get(status, "inspection"), "holds") {
        if (member_is(holds, "application", member_text(application, "name")))
            put_held_codes(sheet, holds);
    }
    put_member(sheet, JOB_PAUSED, labels, application, "paused");
    put_member(sheet, NEXT_RUN, labels, application, "next_run");
    put_runs(sheet, labels, json_object_get(application, "runs"));
}

static void put_request(Sheet *sheet, const char *labels, const json_t *request, const char *colour)
{
    put_member(sheet, REQUEST_AT, labels, request, "started_at");
    for (RequestStatus status = STATUS_YELLOW; status <= STATUS_RED; status++) {
        const char *name = request_status_name(status);
        put_with(sheet, REQUEST_STATUS, labels, "status", name, g_str_equal(name, colour));
    }
}

static void put_destination(Sheet *sheet, const json_t *overview, const json_t *entry)
{
    g_autofree char *labels = labels_of("destination", member_text(entry, "name"), "datasource",
                                        member_text(entry, "datasource"), NULL);
    put_member(sheet, DESTINATION_READ, labels, entry, "read");
    put_member(sheet, DESTINATION_RECORDED, labels, entry, "recorded");
    FOR_EACH (request, overview, "requests") {
        if (member_is(request, "id", member_text(entry, "request")))
            put_request(sheet, labels, request, member_text(entry, "status"));
    }
}

/* Such as a full load, or an init that has failed. */
static void put_loads(Sheet *sheet, const json_t *overview)
{
    FOR_EACH (request, overview, "requests") {
        if (!json_is_true(json_object_get(request, "last")) || problems_bears_on_deltas(overview, request))
            continue;
        g_autofree char *labels =
            labels_of("destination", member_text(request, "destination"), "datasource",
                      member_text(request, "target"), "mode", member_text(request, "mode"), NULL);
        put_request(sheet, labels, request, member_text(request, "status"));
    }
}

static void put_diagnosis(Sheet *sheet, const json_t *diagnosis)
{
    g_autofree char *labels = labels_of("datasource", member_text(diagnosis, "datasource"), NULL);
    int errors = 0, warnings = 0;
    FOR_EACH (finding, diagnosis, "findings")
        ++*(member_is(finding, "severity", "error") ? &errors : &warnings);
    put_with(sheet, FINDINGS, labels, "level", "error", errors);
    put_with(sheet, FINDINGS, labels, "level", "warning", warnings);
}

/* Old figures would pass for present ones, so they are left out. */
static bool is_current(const json_t *reading)
{
    return json_object_get(reading, "at") != NULL && json_object_get(reading, "failure") == NULL;
}

static void put_all(Sheet *sheet, const json_t *status)
{
    const json_t *overview = json_object_get(status, "overview");
    const json_t *inspection = json_object_get(status, "inspection");
    put_with(sheet, BUILD_INFO, "", "version", member_text(status, "version"), 1);
    put_member(sheet, READY, "", status, "ready");
    put(sheet, DISAGREEMENT, "", !member_is(status, "disagreement", ""));
    put(sheet, READABLE, "", is_current(overview));
    put_member(sheet, READ_AT, "", overview, "at");
    if (!is_current(overview))
        return;
    FOR_EACH (application, overview, "applications")
        put_application(sheet, status, application);
    FOR_EACH (entry, overview, "destinations")
        put_destination(sheet, overview, entry);
    put_loads(sheet, overview);
    FOR_EACH (diagnosis, is_current(inspection) ? inspection : NULL, "diagnoses")
        put_diagnosis(sheet, diagnosis);
}

void metrics_write(const json_t *status, GString *text)
{
    Sheet sheet = {.bridge = member_text(status, "bridge")};
    for (Metric metric = 0; metric < METRICS; metric++)
        sheet.samples[metric] = g_string_new(NULL);
    put_all(&sheet, status);
    for (Metric metric = 0; metric < METRICS; metric++) {
        const char *name = metrics[metric].name;
        if (sheet.samples[metric]->len > 0)
            g_string_append_printf(
                text, "# HELP deltaq_%s %s\n# TYPE deltaq_%s %s\n%s", name, metrics[metric].help, name,
                g_str_has_suffix(name, "_total") ? "counter" : "gauge", sheet.samples[metric]->str);
        g_string_free(sheet.samples[metric], true);
    }
}
