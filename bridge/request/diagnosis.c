/* The order of a diagnosis, and its report. */
#include "journal/event.h"
#include "journal/structures.h"
#include "journal/topic_plan.h"
#include "request/diagnosis_exam.h"
#include "request/schemas.h"
#include "request/standing.h"
#include "request/summary.h"

enum {
    ATTEMPTS_MAX = 5
};

static void viewpoint_clear(void *viewpoint)
{
    g_free(((Viewpoint *)viewpoint)->lanes);
}

static Exam exam_of(const Bridge *bridge, const DiagnosisOptions *options, const Application *application,
                    const Datasource *datasource)
{
    Exam exam = {
        .bridge = bridge,
        .options = options,
        .application = application,
        .logs = g_array_new(false, true, sizeof(LaneLog)),
        .queue = g_new(DeltaQueue, 1),
        .viewpoints = g_array_new(false, false, sizeof(Viewpoint)),
        .contents = contents_new(datasource),
        .findings = {.datasource = datasource->name,
                     .application = application->name,
                     .listed = json_array()},
        .progress = progress_begin("packages checked", 0),
    };
    *exam.queue = (DeltaQueue){
        .bridge = bridge, .datasource = datasource, .topic = topic_delta(bridge->config, datasource->name)};
    g_array_set_clear_func(exam.viewpoints, viewpoint_clear);
    return exam;
}

static void exam_clear(Exam *exam)
{
    progress_end(&exam->progress);
    json_decref(exam->findings.listed);
    contents_free(exam->contents);
    g_array_unref(exam->viewpoints);
    delta_queue_free(exam->queue);
    g_clear_pointer(&exam->checkpoints, g_ptr_array_unref);
    g_clear_pointer(&exam->destinations, g_ptr_array_unref);
    ledger_free(exam->ledger);
    ledger_free(exam->catalog);
    g_array_unref(exam->logs);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Exam, exam_clear)

static void add_viewpoint(Exam *exam, const Destination *destination, Subscription *subscription)
{
    Viewpoint viewpoint = {destination, subscription, g_new0(Blocks, exam->checkpoints->len)};
    g_array_append_val(exam->viewpoints, viewpoint);
}

/* A group's offsets say nothing about a topic that the checkpoints do not describe. */
static bool find_standing(const Exam *exam, const Destination *destination, Subscription *subscription,
                          Error **error)
{
    if (exam_has_lost_lane(exam))
        return true;
    if (exam->options->quick)
        return standing_refresh(destination, subscription, exam->queue, error);
    return standing_keep(exam->ledger, destination, subscription, exam->queue, error);
}

static bool add_viewpoints(Exam *exam, Error **error)
{
    const DiagnosisOptions *options = exam->options;
    add_viewpoint(exam, NULL, NULL);
    for (guint i = 0; i < exam->destinations->len; i++) {
        const Destination *destination = exam->destinations->pdata[i];
        Subscription *subscription = destination_subscription(destination, options->datasource);
        if (subscription == NULL)
            continue;
        if (!find_standing(exam, destination, subscription, error))
            return false;
        add_viewpoint(exam, destination, subscription);
    }
    if (options->destination == NULL || exam->viewpoints->len > 1)
        return true;
    error_raise(error, ERROR_REFUSED, "no_init", "the destination {destination} has no init for {datasource}",
                fact_text("destination", options->destination), fact_text("datasource", options->datasource));
    return error_hint(error, "`deltaq destination list` shows its datasources");
}

/* A log starts before any pointer, and a pointer is not after the cut. All three move on, so only when they
 * are read in this order does that hold for what was read. */
static bool look(Exam *exam, Error **error)
{
    if (!exam_read_logs(exam, error))
        return false;
    exam->ledger = requests_open(exam->bridge, error);
    exam->destinations =
        exam->ledger ? destination_choose(exam->ledger, exam->options->destination, error) : NULL;
    exam->catalog = exam->destinations ? catalog_open(exam->bridge, error) : NULL;
    exam->checkpoints = exam->catalog ? checkpoint_read_all(exam->bridge, exam->application, error) : NULL;
    return exam->checkpoints != NULL && exam_take_cut(exam, error) &&
           delta_queue_read_barrier(exam->queue, exam->catalog, error) && add_viewpoints(exam, error);
}

static void check_schemas(Exam *exam)
{
    g_autoptr(Error) problem = NULL;
    if (!schemas_check(exam->application, exam->queue->datasource, &problem))
        findings_add(&exam->findings, (Finding){.code = FINDING_SCHEMA_UNREADABLE, .lane = NO_LANE}, "%s",
                     problem->message);
}

static bool examine(Exam *exam, Error **error)
{
    if (!look(exam, error))
        return false;
    check_schemas(exam);
    for (int32_t lane = 0; !exam->options->quick && lane < exam->queue->lanes; lane++) {
        if (!exam_walk(exam, lane, error))
            return false;
    }
    progress_end(&exam->progress);
    for (guint i = 1; i < exam->viewpoints->len; i++) {
        if (!exam_check_destination(exam, exam_viewpoint(exam, i), error))
            return false;
    }
    return exam_check_runs(exam, error) && exam_check_retention(exam, error) &&
           exam_check_settings(exam, error);
}

static json_t *block_json(int32_t lane, const Block *block)
{
    bool any = block->luws > 0;
    return json_pack("{sI sI so so so so}", "luws", (json_int_t)block->luws, "rows", (json_int_t)block->rows,
                     "low", summary_of_edge(lane, any ? block->low.after : EDGE_AT_START), "high",
                     summary_of_edge(lane, any ? block->high.after : EDGE_AT_START), "low_at",
                     instant_json(any ? block->low.published_at_us : INSTANT_NEVER), "high_at",
                     instant_json(any ? block->high.published_at_us : INSTANT_NEVER));
}

static json_t *lanes_json(const Exam *exam, const Viewpoint *viewpoint)
{
    const Subscription *subscription = viewpoint->subscription;
    json_t *lanes = json_array();
    for (int32_t lane = 0; lane < exam->queue->lanes; lane++) {
        const Block *blocks = viewpoint->lanes[lane].blocks;
        Edge gettid = subscription ? pointer_edge(subscription->gettid, lane) : EDGE_AT_START;
        Edge gottid = subscription ? pointer_edge(subscription->gottid, lane) : EDGE_AT_START;
        json_array_append_new(lanes, json_pack("{si so so so so}", "lane", lane, "gettid",
                                               summary_of_edge(lane, gettid), "gottid",
                                               summary_of_edge(lane, gottid), "read",
                                               block_json(lane, &blocks[BLOCK_READ]), "recorded",
                                               block_json(lane, &blocks[BLOCK_RECORDED])));
    }
    return lanes;
}

static json_t *destinations_json(const Exam *exam)
{
    json_t *destinations = json_array();
    for (guint i = 1; i < exam->viewpoints->len; i++) {
        const Viewpoint *viewpoint = exam_viewpoint(exam, i);
        const char *group = viewpoint->destination->group;
        json_array_append_new(destinations,
                              json_pack("{ss ss? ss? ss? so}", "name", viewpoint->destination->name, "group",
                                        group, "request", group ? NULL : viewpoint->subscription->request,
                                        "status",
                                        group ? NULL : request_status_name(viewpoint->subscription->status),
                                        "lanes", lanes_json(exam, viewpoint)));
    }
    return destinations;
}

static json_t *report_of(const Exam *exam)
{
    const Viewpoint *chosen = exam_viewpoint(exam, exam->viewpoints->len == 2 ? 1 : 0);
    return json_pack("{ss ss ss ss? sb sO sI so so so}", "datasource", exam->options->datasource,
                     "application", exam->application->name, "topic", exam->queue->topic, "destination",
                     chosen->destination ? chosen->destination->name : NULL, "consistent",
                     exam->findings.errors_left == 0, "findings", exam->findings.listed, "findings_omitted",
                     (json_int_t)exam->findings.omitted, "structures", contents_structures(exam->contents),
                     "lanes", lanes_json(exam, chosen), "destinations", destinations_json(exam));
}

static bool trimmed_meanwhile(const Exam *exam)
{
    for (int32_t lane = 0; lane < MIN(exam->queue->lanes, exam->topic.partitions); lane++) {
        OffsetRange log;
        if (!kafka_offsets(exam->bridge->kafka, exam->queue->topic, lane, &log, NULL))
            return false;
        if (log.start > exam_log(exam, lane)->log.start)
            return true;
    }
    return false;
}

json_t *diagnose(const Bridge *bridge, const DiagnosisOptions *options, Error **error)
{
    const Application *application;
    const Datasource *datasource =
        config_datasource(bridge->config, options->datasource, &application, error);
    for (int attempt = 1; datasource != NULL; attempt++) {
        g_auto(Exam) exam = exam_of(bridge, options, application, datasource);
        g_autoptr(Error) failure = NULL;
        if (examine(&exam, &failure))
            return report_of(&exam);
        if (attempt == ATTEMPTS_MAX || !trimmed_meanwhile(&exam)) {
            error_pass(error, &failure);
            break;
        }
    }
    return NULL;
}
