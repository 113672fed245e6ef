/* Private to this folder: one `lanes set`, for the files that plan it and carry it out. */
#pragma once

#include "journal/checkpoint.h"
#include "journal/home_rule.h"
#include "journal/image.h"
#include "lane/growth.h"

typedef struct {
    const Bridge *bridge;
    const Application *application;
    const GrowthOptions *options;
    char *state_topic;
    int32_t journals;    /* its partitions */
    int32_t lanes;       /* before */
    KafkaWriter *writer; /* for all but parking, since nodes go on fencing the lanes' own ids */
    GPtrArray *parked;   /* the checkpoints of before */
    GPtrArray *planned;  /* as they are to be */
    bool shuffles;       /* added partitions may have moved keys between the lanes of before */
    bool has_holds;
    Partitioner partitioner;
    HomeRule home_rule; /* from then on; unsettled if there are no images */
} GrowthJob;

static inline Journal growth_journal(const GrowthJob *job, int32_t lane)
{
    return (Journal){job->state_topic, lane};
}

/* What all lanes have in common, such as the topics, is read from lane 0. */
static inline const Checkpoint *growth_first_parked(const GrowthJob *job)
{
    return job->parked->pdata[0];
}

static inline const Checkpoint *growth_first_planned(const GrowthJob *job)
{
    return job->planned->pdata[0];
}

/* growth_plan.c */

/* Sets `planned` and `shuffles`, once the lanes are parked. */
bool growth_plan(GrowthJob *job, Error **error);

/* growth_partitioner.c */

/* Sets `partitioner` and `home_rule`. ERROR_REFUSED if an image's next posting might come to another lane
 * than it. */
bool growth_settle_partitioner(GrowthJob *job, Error **error);

/* growth_images.c */

#define NOWHERE (-1)

/* An image, or the memory of its deletion. */
typedef struct {
    Slice name;
    Route route;
    const TopicMark *topic; /* NULL if it is of a table that is no longer read */
} Resident;

bool resident_read(const GrowthJob *job, const Message *record, Resident *resident, Error **error);
/* Where its next posting will come, or NOWHERE if the partitioner cannot tell. It must have a topic. */
int32_t resident_next_partition(const Resident *resident, Partitioner partitioner);
/* Not for PARTITIONER_LAST. */
int32_t partitioner_apply(Partitioner partitioner, Slice key, int32_t partitions);

typedef bool (*MessageVisitor)(void *context, const Message *message, Error **error);

/* From an offset to the high watermark. */
bool growth_scan(const GrowthJob *job, const char *topic, int32_t partition, int64_t from,
                 MessageVisitor visit, void *context, Error **error);
/* The journals' records that are in force and may have to move. Those of one key are adjacent. */
bool growth_visit_records(const GrowthJob *job, MessageVisitor visit, void *context, Error **error);
/* Each transaction deletes in one journal what it adds to another. */
bool growth_move_images(const GrowthJob *job, int64_t *moved, Error **error);
