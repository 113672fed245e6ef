/* Where a request's rows go, and in which format. */
#pragma once

#include "codec/format.h"
#include "kafka/writer.h"
#include "request/view.h"

/* In `topic`, this stands for the name of each datasource. */
#define DATASOURCE_PLACEHOLDER "{datasource}"

/* At most one of `out`, `exec` and `topic` is set. */
typedef struct {
    const char *out; /* "-" is standard output */
    const char *exec;
    const char *topic;
    Format format;
    bool spreadsheet; /* CSV in which no text can become a formula */
    bool folder;      /* a whole application: one file per datasource */
    bool keep_stdout; /* it is ours, so a loader's standard output goes to standard error */
} SinkOptions;

/* spool.c: `out` and `exec`. Nothing shows until all rows are written. */

typedef struct Spool Spool;

/* Fails early if the output cannot be made. */
Spool *spool_new(const SinkOptions *options, Error **error);
/* Removes whatever was not delivered. */
void spool_free(Spool *spool);
/* The file for one datasource. Once the sink is finished, its rows are safe on disk, if that is where
 * they are to stay. */
RowSink *spool_sink(Spool *spool, const char *datasource, const Shape *shape, Error **error);
/* Puts the output in place; or copies it to standard output, a pipe or a device; or runs the loader, and
 * fails unless that exits with 0. `pointer` may be NULL. */
bool spool_deliver(Spool *spool, const char *request, const char *pointer, Error **error);

/* topic_sink.c: one message per row, keyed by the shape's key, in the writer's open transaction. */

/* A topic, and what its messages start with. */
typedef struct {
    char *name;
    Buffer key_framing;
    Buffer value_framing;
} TopicTarget;

RowSink *topic_sink_new(KafkaWriter *writer, const TopicTarget *target, const Shape *shape,
                        const SinkOptions *options);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Spool, spool_free)
