/* The messages from which a configuration is drafted. */
#pragma once

#include "kafka/kafka.h"
#include "posting/decoder.h"

typedef struct {
    char *place;         /* "orders.jsonl:7", or "orders partition 0 offset 7" */
    Message message;     /* from a file it has only a value */
    const Token *key;    /* a string, unless it is a JSON object or in Avro; NULL if there is none */
    const Token *object; /* NULL unless the value is one */
    json_t *schema;      /* of the value; NULL unless that is in Avro */
    bool needs_key;
} Sample;

typedef struct {
    GArray *list;  /* of Sample */
    guint wanted;  /* of each source */
    guint sources; /* files or topics, which share SAMPLE_BYTES_MAX */
    struct {
        guint count;
        int64_t bytes;
        bool needs_keys;      /* it has several partitions */
    } source;                 /* the one being read */
    bool postable;            /* they come from a file that `post` takes as it is */
    Application *application; /* only for the decoders */
    Decoder *keys;
    Decoder *values;
    Error *first_fault; /* why the first value that is no object is none; may be NULL */
    GPtrArray *owned;
} Samples;

/* With a registry, which it borrows, they are in Confluent's Avro; else in JSON. */
Samples *samples_new(guint wanted, guint sources, Registry *registry);
void samples_free(Samples *samples);
/* Whether the source being read has given enough. */
bool samples_full(const Samples *samples);
/* Keeps a copy, even of a value that is no object, but borrows the topic. Fails only if the registry does. */
bool samples_add(Samples *samples, const char *place, const Message *message, Error **error);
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
