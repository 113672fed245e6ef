/* Packs rows into the LUWs of one partition, within the caller's transaction. */
#pragma once

#include "kafka/writer.h"
#include "posting/posting.h"

typedef struct LuwWriter LuwWriter;

/* The LUWs of one transaction. */
typedef struct {
    int64_t luws;
    int64_t rows;
    int64_t first_tid;
    int64_t last_tid;
    int64_t end;
    bool adjacent; /* no other message lies between the packages; `last_tid` holds only then */
} LuwsWritten;

/* Numbering goes on after `last_luw`. `kafka` must be freed first: it holds on to this writer until a flush.
 */
LuwWriter *luw_writer_new(KafkaWriter *kafka, const char *topic, int32_t partition, int64_t last_luw);
void luw_writer_free(LuwWriter *writer);

/* From now on rows are added one at a time, and each package lists their sizes. */
void luw_writer_list_sizes(LuwWriter *writer);

/* Adds to the open LUW, or opens the next. `schema` describes the rows, and is compared by address; it must
 * last as long as the writer. `posting` tells the postings of an LUW apart. `run` is 0 for none. */
bool luw_writer_add(LuwWriter *writer, const char *schema, const RowGroup *rows, int64_t posting, int64_t run,
                    Error **error);
/* Sends the last package of the open LUW, if there is one. */
bool luw_writer_close(LuwWriter *writer, Error **error);
/* After the Kafka writer's flush: what was written since the last call.  */
LuwsWritten luw_writer_collect(LuwWriter *writer);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(LuwWriter, luw_writer_free)
