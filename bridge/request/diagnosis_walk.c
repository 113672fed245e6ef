/* Reads one partition from its start to its end. Unlike a LuwReader, it goes on after whatever is wrong. */
#include <inttypes.h>

#include "journal/topic_plan.h"
#include "request/diagnosis_exam.h"

typedef struct {
    Exam *exam;
    int32_t lane;
    int64_t last_beyond; /* the offset of the last package after the cut, or -1 */

    /* The open LUW, or else the last; its number is 0 before the first. */
    SeenLuw luw;
    bool open;
    bool whole; /* so far, so its totals can be checked */
    int64_t package;
    LuwTotals totals;
} Walk;

static Finding damage(const Walk *walk, FindingCode code)
{
    exam_log(walk->exam, walk->lane)->damaged = true;
    return (Finding){.code = code, .lane = walk->lane};
}

static void report_luw(const Walk *walk, FindingCode code, const char *what)
{
    findings_add(&walk->exam->findings, damage(walk, code), "LUW %" PRId64 " at " TID_FORMAT " %s",
                 walk->luw.after.luw, walk->lane, walk->luw.after.tid, what);
}

static void report_torn(Walk *walk, const char *what)
{
    if (walk->whole)
        report_luw(walk, FINDING_LUW_TORN, what);
    walk->whole = false;
}

static void close_luw(Walk *walk)
{
    walk->open = false;
    walk->luw.rows = walk->totals.rows;
    exam_place_luw(walk->exam, walk->lane, &walk->luw);
}

static void abandon_luw(Walk *walk)
{
    if (!walk->open)
        return;
    report_torn(walk, "lacks its last package");
    close_luw(walk);
}

/* The first may have any number: trimming, or a topic that was made again, took those before it. */
static void open_luw(Walk *walk, const Package *package)
{
    int64_t before = walk->luw.after.luw;
    walk->luw = (SeenLuw){.after = {package->luw, package->offset}};
    walk->open = walk->whole = true;
    walk->package = 0;
    walk->totals = (LuwTotals){0};
    if (before > 0 && package->luw != before + 1) {
        g_autofree char *what = g_strdup_printf("follows LUW %" PRId64, before);
        report_luw(walk, package->luw > before ? FINDING_LUW_GAP : FINDING_LUW_REPEATED, what);
    }
}

static void check_totals(const Walk *walk, const Package *last)
{
    if (!walk->whole || (last->luw_rows == walk->totals.rows &&
                         contents_fit_documents(walk->exam->contents, &walk->totals, last->luw_documents)))
        return;
    g_autofree char *what = g_strdup_printf(
        "has the totals rows=%" PRId64 " and documents=%" PRId64 ", but holds %" PRId64 " and %" PRId64,
        last->luw_rows, last->luw_documents, walk->totals.rows, walk->totals.documents);
    report_luw(walk, FINDING_TOTALS_DIFFER, what);
}

static void report_damaged(Walk *walk, const Error *problem)
{
    findings_add(&walk->exam->findings, damage(walk, FINDING_PACKAGE_DAMAGED), "%s", problem->message);
    walk->whole = false;
}

static void count_package(Walk *walk, const Package *package)
{
    g_autoptr(Error) problem = NULL;
    Tid tid = {walk->lane, walk->luw.after.tid};
    if (contents_count(walk->exam->contents, package, tid, &walk->totals, &problem))
        return;
    error_prefix(&problem, "the package at offset %" PRId64, package->offset);
    if (error_is(problem, "readers_disagree"))
        findings_add(&walk->exam->findings, (Finding){.code = FINDING_READERS_DISAGREE, .lane = walk->lane},
                     "%s", problem->message);
    else
        report_damaged(walk, problem);
}

/* `problem` is set if only its headers can be read. */
static void take_package(Walk *walk, const Package *package, const Error *problem)
{
    if (package->luw != walk->luw.after.luw || package->number == 1)
        abandon_luw(walk);
    if (!walk->open)
        open_luw(walk, package);
    if (package->number != walk->package + 1)
        report_torn(walk,
                    walk->package == 0 ? "lacks its first package" : "has its packages out of sequence");
    walk->package = package->number;
    walk->luw.after.end = package->offset + 1;
    walk->luw.published_at_us = package->published_at_us;
    if (problem != NULL)
        report_damaged(walk, problem);
    else
        count_package(walk, package);
    if (package_is_last(package)) {
        check_totals(walk, package);
        close_luw(walk);
    }
}

static bool take_message(Walk *walk, const Fetched *fetched, Error **error)
{
    Exam *exam = walk->exam;
    int64_t offset = fetched->message.offset;
    g_autoptr(Error) problem = NULL;
    Package package;
    if (!package_parse(fetched, &package, &problem) && problem->kind != ERROR_INCONSISTENT)
        return error_pass(error, &problem);
    if (problem != NULL && package_is_foreign(fetched))
        findings_add(&exam->findings, (Finding){.code = FINDING_FOREIGN_MESSAGE, .lane = walk->lane},
                     "the message at offset %" PRId64 " was not written by deltaq", offset);
    else if (problem != NULL && (package.luw < 1 || package.number < 1))
        report_damaged(walk, problem);
    else if (offset >= pointer_edge(exam->queue->cut, walk->lane).end)
        walk->last_beyond = offset;
    else
        take_package(walk, &package, problem);
    progress_update(&exam->progress, ++exam->packages);
    return true;
}

static void check_last_luw(const Walk *walk)
{
    const LaneLog *log = exam_log(walk->exam, walk->lane);
    Edge cut = pointer_edge(walk->exam->queue->cut, walk->lane);
    int64_t last = walk->luw.after.luw;
    if (log->lost || log->damaged || cut.end <= log->log.start || last == cut.luw)
        return;
    findings_add(
        &walk->exam->findings, damage(walk, last < cut.luw ? FINDING_LUW_GAP : FINDING_BEYOND_CHECKPOINT),
        "the checkpoint has LUW %" PRId64 " before offset %" PRId64 ", but the last there is %" PRId64,
        cut.luw, cut.end, last);
}

/* A commit reaches the delta topic and the journal a moment apart. The checkpoint of a committed package is
 * below the journal's high watermark, though, and reading up to that waits for its marker. */
static bool check_beyond(const Walk *walk, Error **error)
{
    const Bridge *bridge = walk->exam->bridge;
    g_autofree char *topic = topic_state(bridge->config, walk->exam->application);
    OffsetRange range;
    if (!kafka_offsets(bridge->kafka, topic, walk->lane, &range, error))
        return false;
    g_autoptr(Checkpoint) checkpoint =
        checkpoint_watch(bridge->reader, (Journal){topic, walk->lane}, range, error);
    if (checkpoint == NULL)
        return false;
    const OutputMark *mark = checkpoint_output(checkpoint, walk->exam->queue->datasource->name);
    int64_t end = mark ? mark->end : 0;
    if (end <= walk->last_beyond)
        findings_add(&walk->exam->findings, damage(walk, FINDING_BEYOND_CHECKPOINT),
                     "there are packages up to offset %" PRId64 ", but the checkpoint ends before %" PRId64,
                     walk->last_beyond, end);
    return true;
}

bool exam_walk(Exam *exam, int32_t lane, Error **error)
{
    Walk walk = {.exam = exam, .lane = lane, .last_beyond = -1};
    OffsetRange range = exam_log(exam, lane)->log;
    range.end = MAX(range.end, pointer_edge(exam->queue->cut, lane).end);
    Scan scan = scan_of(exam->bridge->reader, exam->queue->topic, lane, range);
    const Fetched *fetched;
    do {
        if (!scan_next(&scan, &fetched, error) || (fetched != NULL && !take_message(&walk, fetched, error)))
            return false;
    } while (fetched != NULL);
    abandon_luw(&walk);
    check_last_luw(&walk);
    return walk.last_beyond < 0 || check_beyond(&walk, error);
}
