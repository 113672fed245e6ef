/* The messages from which a configuration is drafted. */
#pragma once

#include "codec/token.h"
#include "kafka/kafka.h"

typedef struct {
    char *place;       /* "orders.jsonl:7", or "orders partition 0 offset 7" */
    const char *topic; /* NULL if it comes from a file */
    Slice key;
    Slice value;
    const Token *key_object; /* NULL unless the key is a JSON object */
    const Token *object;     /* NULL unless the value is one */
} Sample;

typedef struct {
    GArray *list;  /* of Sample */
    guint wanted;  /* of each source */
    guint sources; /* files or topics, which share SAMPLE_BYTES_MAX */
    struct {
        const char *topic;
        guint count;
        int64_t bytes;
    } source;      /* the one being read */
    bool postable; /* they come from a file that `post` takes as it is */
    Tokenizer *tokenizer;
    GPtrArray *owned;
} Samples;

Samples *samples_new(guint wanted, guint sources);
void samples_free(Samples *samples);
/* Whether the source being read has given enough. */
bool samples_full(const Samples *samples);
/* Keeps a copy, even of a value that is no JSON object: the result is then false. */
bool samples_add(Samples *samples, const char *place, Slice key, Slice value, Error **error);
/* Fails, with what to do instead, if these bytes start as Avro does. */
bool samples_refuse_avro(Slice start, Error **error);

/* The first objects of JSON Lines, of a JSON array, or of objects that follow each other in any layout. */
bool samples_read_file(Samples *samples, const char *path, Error **error);
/* The newest committed messages of all partitions, without tombstones. `topic` must outlive them. */
bool samples_read_topic(Samples *samples, Kafka *kafka, const char *topic, Error **error);

static inline const Sample *sample_at(const Samples *samples, guint index)
{
    return &g_array_index(samples->list, Sample, index);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Samples, samples_free)
