/* Private to this folder: a diagnosis while it is being made. */
#pragma once

#include "base/progress.h"
#include "luw/delta_queue.h"
#include "request/destination.h"
#include "request/diagnosis.h"
#include "request/diagnosis_contents.h"
#include "request/diagnosis_findings.h"

/* An LUW as the walk found it, whole or not. */
typedef struct {
    Edge after;
    int64_t rows;
    int64_t published_at_us;
} SeenLuw;

typedef enum {
    BLOCK_BOOKED,
    BLOCK_READ,
    BLOCK_RECORDED,
    BLOCK_KINDS,
} BlockKind;

typedef struct {
    int64_t luws;
    int64_t rows;
    SeenLuw low;
    SeenLuw high;
} Block;

/* One lane, as one destination sees it. */
typedef struct {
    Block blocks[BLOCK_KINDS];
    BlockKind current;
} Blocks;

typedef struct {
    const Destination *destination; /* NULL for the view of nobody, in which all is RECORDED */
    Subscription *subscription;
    Blocks *lanes;
} Viewpoint;

typedef struct {
    OffsetRange log; /* up to the last stable offset, taken before the pointers and the checkpoints */
    bool lost;       /* the checkpoint does not describe this partition */
    bool damaged;    /* its LUW numbers prove nothing */
} LaneLog;

typedef struct {
    const Bridge *bridge;
    const DiagnosisOptions *options;
    const Application *application;
    TopicInfo topic;
    GArray *logs; /* of LaneLog */
    Ledger *ledger;
    Ledger *catalog;
    GPtrArray *destinations;
    GPtrArray *checkpoints;
    DeltaQueue *queue;  /* where the topic lacks what a checkpoint says, the cut ends with the topic */
    GArray *viewpoints; /* nobody's comes first */
    Contents *contents;
    Findings findings;
    Progress progress;
    int64_t packages;
} Exam;

static inline LaneLog *exam_log(const Exam *exam, int32_t lane)
{
    return &g_array_index(exam->logs, LaneLog, lane);
}

static inline Viewpoint *exam_viewpoint(const Exam *exam, guint index)
{
    return &g_array_index(exam->viewpoints, Viewpoint, index);
}

static inline bool exam_has_lost_lane(const Exam *exam)
{
    for (int32_t lane = 0; lane < exam->queue->lanes; lane++) {
        if (exam_log(exam, lane)->lost)
            return true;
    }
    return false;
}

/* diagnosis_topics.c */

bool exam_read_logs(Exam *exam, Error **error);
/* Holds the checkpoints against the topic, and so completes the queue. */
bool exam_take_cut(Exam *exam, Error **error);
bool exam_check_settings(Exam *exam, Error **error);
/* Stopped lanes; rejected, held and discarded postings. */
bool exam_check_runs(Exam *exam, Error **error);

/* diagnosis_retention.c */

/* What is gone though it is needed, and what stays though it is old. */
bool exam_check_retention(Exam *exam, Error **error);

/* diagnosis_walk.c */

/* Reads the whole partition, and gives each LUW up to the cut to `exam_place_luw`. */
bool exam_walk(Exam *exam, int32_t lane, Error **error);

/* diagnosis_pointers.c */

void exam_place_luw(Exam *exam, int32_t lane, const SeenLuw *luw);
/* After the walks. */
bool exam_check_destination(Exam *exam, const Viewpoint *viewpoint, Error **error);
