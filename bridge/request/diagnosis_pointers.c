/* The checks of each destination: its blocks, its pointers, and how it keeps up. */
#include <inttypes.h>

#include "request/diagnosis_exam.h"
#include "request/rules.h"

static Finding about(const Viewpoint *viewpoint, FindingCode code, int32_t lane)
{
    return (Finding){.code = code, .lane = lane, .destination = viewpoint->destination->name};
}

static BlockKind block_of(const Subscription *subscription, int32_t lane, int64_t luw)
{
    if (subscription == NULL || luw > pointer_edge(subscription->gottid, lane).luw)
        return BLOCK_RECORDED;
    return luw > pointer_edge(subscription->gettid, lane).luw ? BLOCK_READ : BLOCK_BOOKED;
}

void exam_place_luw(Exam *exam, int32_t lane, const SeenLuw *luw)
{
    static const char *const names[] = {"booked", "READ", "RECORDED"};
    for (guint i = 0; i < exam->viewpoints->len; i++) {
        const Viewpoint *viewpoint = exam_viewpoint(exam, i);
        Blocks *blocks = &viewpoint->lanes[lane];
        BlockKind kind = block_of(viewpoint->subscription, lane, luw->after.luw);
        Block *block = &blocks->blocks[kind];
        if (block->luws > 0 && kind != blocks->current)
            findings_add(&exam->findings, about(viewpoint, FINDING_STATUS_SPLIT, lane),
                         "a further block of %s LUWs starts at " TID_FORMAT, names[kind], lane,
                         luw->after.tid);
        if (block->luws++ == 0)
            block->low = *luw;
        block->high = *luw;
        block->rows += luw->rows;
        blocks->current = kind;
    }
}

/* A pointer's edge in one lane, and where it belongs. */
typedef struct {
    const Viewpoint *viewpoint;
    int32_t lane;
    Edge wrong;
    Edge right;
} Mend;

static bool edges_equal(Edge a, Edge b)
{
    return a.luw == b.luw && a.tid == b.tid && a.end == b.end;
}

/* Blocks go by the pointers' LUW numbers, so the edge with that number is at the end of one, or else before
 * them all. */
static bool find_right_edge(const Exam *exam, Mend *mend)
{
    if (mend->lane >= exam->queue->lanes)
        return false;
    const LaneLog *log = exam_log(exam, mend->lane);
    const Block *all = &exam_viewpoint(exam, 0)->lanes[mend->lane].blocks[BLOCK_RECORDED];
    mend->right = all->luws > 0 ? (Edge){all->low.after.luw - 1, -1, log->log.start}
                                : pointer_edge(exam->queue->cut, mend->lane);
    for (int kind = 0; kind < BLOCK_KINDS; kind++) {
        const Block *block = &mend->viewpoint->lanes[mend->lane].blocks[kind];
        if (block->luws > 0 && block->high.after.luw == mend->wrong.luw)
            mend->right = block->high.after;
    }
    return mend->right.luw == mend->wrong.luw;
}

/* The TID must bear the number out, or it may be the number that is wrong. A trimmed LUW has no TID to ask,
 * but going back to the first LUW that is left skips nothing. */
static bool is_provable(const Exam *exam, const Mend *mend, PointerFault fault)
{
    const LaneLog *log = exam_log(exam, mend->lane);
    return !log->lost && !log->damaged && mend->viewpoint->destination->group == NULL &&
           (mend->right.tid == mend->wrong.tid || (mend->right.tid < 0 && fault == POINTER_OFF_EDGE));
}

static void mend_subscription(Subscription *subscription, const Mend *mend)
{
    Pointer *pointers[] = {subscription->gettid, subscription->gottid};
    for (size_t i = 0; i < G_N_ELEMENTS(pointers); i++) {
        if (edges_equal(pointer_edge(pointers[i], mend->lane), mend->wrong))
            pointer_set_edge(pointers[i], mend->lane, mend->right);
    }
}

/* An edge that another command has replaced meanwhile stays as it is. */
static bool apply_mend(Ledger *ledger, void *context, Error **error)
{
    const Mend *mend = context;
    g_autoptr(Destination) present = destination_get(ledger, mend->viewpoint->destination->name, error);
    Subscription *subscription =
        present ? destination_subscription(present, mend->viewpoint->subscription->gottid->datasource) : NULL;
    if (subscription == NULL)
        return present != NULL;
    mend_subscription(subscription, mend);
    return destination_put(ledger, present, NULL, error);
}

static bool repair_edge(Exam *exam, Mend *mend, Error **error)
{
    if (!destination_change(exam->ledger, exam->bridge->config, mend->viewpoint->destination->name,
                            apply_mend, mend, error))
        return false;
    mend_subscription(mend->viewpoint->subscription, mend);
    return true;
}

static char *remedy_by_rewind(const Exam *exam, const char *condition, const Pointer *to, const char *options)
{
    g_autoptr(GPtrArray) pointers = g_ptr_array_new();
    g_ptr_array_add(pointers, (Pointer *)to);
    g_autofree char *text = pointers_text(exam->bridge->config->name, pointers);
    return g_strdup_printf("%s `deltaq destination rewind {destination} --to %s%s`", condition, text,
                           options);
}

/* NULL if only a new init helps. */
static char *remedy_without_repair(const Exam *exam, const Viewpoint *viewpoint, bool gottid_sound)
{
    const Subscription *subscription = viewpoint->subscription;
    if (viewpoint->destination->group != NULL)
        return remedy_by_rewind(
            exam, "only a new init mends it: stop the group, load it afresh from the source, then",
            exam->queue->cut, " --force");
    if (gottid_sound && subscription->status == STATUS_GREEN)
        return remedy_by_rewind(
            exam, "only a repeat of the last request, which is green, is lost:", subscription->gottid, "");
    return NULL;
}

/* With the cut in all other lanes, so that a fault in one does not hide those in the next. */
static bool judge_edge(const DeltaQueue *queue, int32_t lane, Edge edge, PointerFault *fault, Error **error)
{
    g_autoptr(Pointer) probe = pointer_copy(queue->cut);
    pointer_set_edge(probe, lane, edge);
    if (!delta_queue_judge(queue, probe, fault, &lane, error))
        return false;
    if (*fault == POINTER_BEFORE_BARRIER)
        *fault = POINTER_SOUND; /* check_whole reports it, once for all lanes */
    return true;
}

/* `sound` comes in as whether GOTTID is known to be sound, and goes out as whether this edge is. */
static bool check_edge(Exam *exam, Mend *mend, const char *which, bool *sound, Error **error)
{
    static const struct {
        FindingCode code;
        const char *what;
    } faults[] = {
        [POINTER_BEYOND] = {FINDING_POINTER_BEYOND, "lies beyond the last LUW"},
        [POINTER_TRIMMED] = {FINDING_POINTER_TRIMMED, "is trimmed away"},
        [POINTER_OFF_EDGE] = {FINDING_POINTER_OFF_EDGE, "is not on that LUW's edge"},
    };
    PointerFault fault;
    if (!judge_edge(exam->queue, mend->lane, mend->wrong, &fault, error))
        return false;
    if (fault == POINTER_SOUND)
        return *sound = true;
    bool walked = !exam->options->quick;
    bool mendable = walked && find_right_edge(exam, mend) && is_provable(exam, mend, fault);
    bool repaired = mendable && exam->options->repair;
    if (repaired && !repair_edge(exam, mend, error))
        return false;
    if (mendable)
        fault = POINTER_OFF_EDGE;
    else if (walked && fault == POINTER_OFF_EDGE && mend->wrong.luw < mend->right.luw)
        fault = POINTER_TRIMMED; /* its number is before all LUWs that are left */
    g_autofree char *remedy =
        !walked    ? g_strdup("`deltaq diagnose {datasource} --destination {destination}` finds the way back")
        : mendable ? g_strdup(REMEDY_REPAIR)
                   : remedy_without_repair(exam, mend->viewpoint, *sound);
    findings_add(
        &exam->findings,
        (Finding){faults[fault].code, mend->lane, mend->viewpoint->destination->name, remedy, repaired},
        "%s, after LUW %" PRId64 " at offset %" PRId64 ", %s", which, mend->wrong.luw, mend->wrong.end,
        faults[fault].what);
    *sound = repaired;
    return true;
}

static bool check_lane(Exam *exam, const Viewpoint *viewpoint, int32_t lane, Error **error)
{
    const Subscription *subscription = viewpoint->subscription;
    Mend gettid = {.viewpoint = viewpoint, .lane = lane, .wrong = pointer_edge(subscription->gettid, lane)};
    Mend gottid = {.viewpoint = viewpoint, .lane = lane, .wrong = pointer_edge(subscription->gottid, lane)};
    bool sound = false;
    if (!check_edge(exam, &gottid, "GOTTID", &sound, error) ||
        (!edges_equal(gettid.wrong, gottid.wrong) && !check_edge(exam, &gettid, "GETTID", &sound, error)))
        return false;
    if (gettid.wrong.luw > gottid.wrong.luw) {
        g_autofree char *remedy = remedy_by_rewind(exam,
                                                   "pass the pointer that the loader has stored as --after; "
                                                   "or, if it holds all up to GOTTID and no more,",
                                                   subscription->gottid, "");
        findings_add(&exam->findings,
                     (Finding){FINDING_STATUS_SPLIT, lane, viewpoint->destination->name, remedy, false},
                     "GETTID, at LUW %" PRId64 ", is after GOTTID, at LUW %" PRId64, gettid.wrong.luw,
                     gottid.wrong.luw);
    }
    return true;
}

/* What is wrong with a GOTTID whose edges are sound. */
static bool check_whole(Exam *exam, const Viewpoint *viewpoint, Error **error)
{
    const Subscription *subscription = viewpoint->subscription;
    const char *group = viewpoint->destination->group;
    PointerFault fault;
    int32_t lane;
    if (!delta_queue_judge(exam->queue, subscription->gottid, &fault, &lane, error))
        return false;
    if (fault == POINTER_BEFORE_BARRIER) {
        Finding finding = about(viewpoint, FINDING_POINTER_BEFORE_BARRIER, NO_LANE);
        g_autofree char *remedy = remedy_without_repair(exam, viewpoint, false);
        finding.remedy = remedy;
        findings_add(&exam->findings, finding,
                     "its pointer is from before an incompatible change of structure");
    } else if (fault == POINTER_SOUND && group != NULL && subscription->status == STATUS_RED) {
        Finding finding = about(viewpoint, FINDING_OFFSETS_LOST, NO_LANE);
        g_autofree char *remedy = remedy_by_rewind(
            exam, "stop the group, undo what it has booked after its GOTTID, if anything, then",
            subscription->gottid, "");
        finding.remedy = remedy;
        findings_add(&exam->findings, finding, "the offsets of the group %s have expired, or were deleted",
                     group);
    }
    return true;
}

static bool check_pointers(Exam *exam, const Viewpoint *viewpoint, Error **error)
{
    const Pointer *gettid = viewpoint->subscription->gettid, *gottid = viewpoint->subscription->gottid;
    const char *topic_id = exam->queue->cut->topic_id;
    if (topic_ids_differ(gettid->topic_id, topic_id) || topic_ids_differ(gottid->topic_id, topic_id)) {
        g_autofree char *remedy =
            exam_has_lost_lane(exam) ? NULL : remedy_without_repair(exam, viewpoint, false);
        Finding finding = about(viewpoint, FINDING_POINTER_FOREIGN, NO_LANE);
        finding.remedy = remedy;
        findings_add(&exam->findings, finding, "its pointers belong to an earlier topic named %s",
                     exam->queue->topic);
        return true;
    }
    int32_t lanes = MAX(exam->queue->lanes, (int32_t)MAX(gettid->edges->len, gottid->edges->len));
    for (int32_t lane = 0; lane < lanes; lane++) {
        if (!check_lane(exam, viewpoint, lane, error))
            return false;
    }
    return check_whole(exam, viewpoint, error);
}

static void check_backlog(Exam *exam, const Viewpoint *viewpoint)
{
    int64_t now_us = g_get_real_time(), oldest_us = now_us, luws = 0;
    BlockKind first = viewpoint->subscription->status == STATUS_GREEN ? BLOCK_RECORDED : BLOCK_READ;
    for (int32_t lane = 0; lane < exam->queue->lanes; lane++) {
        for (int kind = (int)first; kind < BLOCK_KINDS; kind++) {
            const Block *block = &viewpoint->lanes[lane].blocks[kind];
            luws += block->luws;
            if (block->luws > 0)
                oldest_us = MIN(oldest_us, block->low.published_at_us);
        }
    }
    g_autofree char *age = duration_text(now_us - oldest_us);
    if (now_us - oldest_us > exam->bridge->config->keep_us)
        findings_add(&exam->findings, about(viewpoint, FINDING_HELD_BACK, NO_LANE),
                     "it has yet to book %" PRId64
                     " of the LUWs, and the oldest has waited %s, longer than `keep`",
                     luws, age);
}

/* Without a walk no LUW's time is known, but the broker can say where `keep` begins. */
static bool check_backlog_quickly(Exam *exam, const Viewpoint *viewpoint, Error **error)
{
    if (exam_has_lost_lane(exam))
        return true;
    const Pointer *booked = rules_booked(viewpoint->subscription);
    if (pointer_luws_between(booked, exam->queue->cut) == 0)
        return true;
    g_autoptr(Pointer) kept =
        delta_queue_at_time(exam->queue, g_get_real_time() - exam->bridge->config->keep_us, error);
    int64_t luws = kept ? pointer_luws_between(booked, kept) : 0;
    if (luws > 0)
        findings_add(&exam->findings, about(viewpoint, FINDING_HELD_BACK, NO_LANE),
                     "it has yet to book %" PRId64 " of the LUWs that are older than `keep`", luws);
    return kept != NULL;
}

static bool check_request(Exam *exam, const Viewpoint *viewpoint, Error **error)
{
    if (viewpoint->subscription->status != STATUS_RED || viewpoint->destination->group != NULL)
        return true;
    g_autoptr(Request) request = request_get(exam->ledger, viewpoint->subscription->request, error);
    if (request != NULL)
        findings_add(&exam->findings, about(viewpoint, FINDING_REQUEST_RED, NO_LANE),
                     "its last request, %s, failed: %s", request->id,
                     request->error ? request->error : "no reason given");
    return request != NULL;
}

bool exam_check_destination(Exam *exam, const Viewpoint *viewpoint, Error **error)
{
    if (!exam->options->quick)
        check_backlog(exam, viewpoint);
    else if (!check_backlog_quickly(exam, viewpoint, error))
        return false;
    return check_request(exam, viewpoint, error) && check_pointers(exam, viewpoint, error);
}
