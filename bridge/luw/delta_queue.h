/* A datasource's delta queue as a reader sees it: in each lane, the LUWs from the log's start up to a cut. */
#pragma once

#include "journal/checkpoint.h"
#include "journal/ledger.h"
#include "journal/pointer.h"
#include "luw/luw_reader.h"

typedef struct {
    const Bridge *bridge;
    const Datasource *datasource;
    char *topic;
    int32_t lanes;
    int64_t *log_starts; /* by lane */
    Pointer *cut;
    Pointer
        *unordered;   /* only its LUW numbers count: up to them, a document's postings may be out of order */
    Pointer *barrier; /* NULL until delta_queue_read_barrier */
} DeltaQueue;

/* `checkpoints` has one for each lane, and gives the cut. Queues at the same checkpoints agree. A topic
 * that is not the one that they describe is ERROR_INCONSISTENT. */
DeltaQueue *delta_queue_at(const Bridge *bridge, const Datasource *datasource, const GPtrArray *checkpoints,
                           Error **error);
/* At the newest checkpoints. */
DeltaQueue *delta_queue_open(const Bridge *bridge, const char *name, Error **error);
/* Those of all its datasources, at one cut, each with its barrier. */
GPtrArray *delta_queues_open(const Bridge *bridge, const Ledger *catalog, const Application *application,
                             Error **error);
void delta_queue_free(DeltaQueue *queue);

/* For whoever gives out pointers or rows: from then on the cut has the epoch of the datasource's newest
 * barrier, and pointers are judged against that barrier too. */
bool delta_queue_read_barrier(DeltaQueue *queue, const Ledger *catalog, Error **error);
/* The same with a barrier that is read already. */
void delta_queue_set_barrier(DeltaQueue *queue, const Pointer *barrier);
/* The topic id for its pointers. A client that sees none, so that `seen` is empty, goes by the lanes'. */
const char *delta_queue_topic_id(const GPtrArray *checkpoints, const char *datasource, const char *seen);

/* The last edge at or before `offset`; if that is trimmed away, the first that is left. */
bool delta_queue_edge(const DeltaQueue *queue, int32_t lane, int64_t offset, Edge *edge, Error **error);
/* The edge before the first LUW that is left. */
Pointer *delta_queue_earliest(const DeltaQueue *queue, Error **error);
/* The edge before the first LUW that was published at `instant_us` or later. */
Pointer *delta_queue_at_time(const DeltaQueue *queue, int64_t instant_us, Error **error);
/* Of the last package before an edge that is not trimmed away. */
bool delta_queue_time_before(const DeltaQueue *queue, int32_t lane, Edge edge, int64_t *instant_us,
                             Error **error);
/* The edges on both sides of the LUW with this TID. If the queue has none, the error is ERROR_USAGE. */
bool delta_queue_find(const DeltaQueue *queue, Tid tid, Edge *before, Edge *after, Error **error);

typedef enum {
    POINTER_SOUND,
    POINTER_FOREIGN, /* of another topic of the same name */
    POINTER_BEYOND,  /* after the cut */
    POINTER_TRIMMED,
    POINTER_OFF_EDGE,
    POINTER_BEFORE_BARRIER, /* or given out before it */
} PointerFault;

/* Whether reading can go on from the pointer. `lane` gets the first lane with a fault. */
bool delta_queue_judge(const DeltaQueue *queue, const Pointer *pointer, PointerFault *fault, int32_t *lane,
                       Error **error);
/* The same, with any fault as ERROR_REFUSED. */
bool delta_queue_check(const DeltaQueue *queue, const Pointer *pointer, Error **error);

/* Whether the LUWs after `from` have each document in order. If not, `what` is ERROR_REFUSED. */
bool delta_queue_check_order(const DeltaQueue *queue, const Pointer *from, const char *what, Error **error);

/* The LUWs between two edges, each of which must be there. */
LuwReader *delta_queue_read(const DeltaQueue *queue, int32_t lane, Edge from, Edge to);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(DeltaQueue, delta_queue_free)
