/* Private to this folder: the keys of the store. Numbers are 8 bytes, big-endian.
 *
 *   default   v                the format version
 *             n                the next chunk's sequence number
 *             l LAYOUT         a layout
 *             h QUEUE          the queue's head: chunks that end here or before are dropped
 *             q QUEUE END      a chunk's entry
 *             u QUEUE          where its unlogged chunks start, until they are in a file
 *   chunks    SEQUENCE         a chunk's postings
 *   records   MIRROR           the offset up to which the mirror has its journal, and when that was the end
 *             MIRROR KEY       a record of that journal
 *
 * Sequence numbers only rise, so the files of `chunks` do not overlap and are moved, not rewritten.
 * `records` skips RocksDB's log: what a crash takes from it is replayed from the journal. */
#pragma once

#include <rocksdb/c.h>
#include <stdatomic.h>

#include "store/store.h"

struct Store {
    char *path;
    rocksdb_t *db;
    rocksdb_column_family_handle_t *index;
    rocksdb_column_family_handle_t *chunks;
    rocksdb_column_family_handle_t *records;
    rocksdb_readoptions_t *reading;
    rocksdb_readoptions_t *uncached;
    rocksdb_writeoptions_t *writing;
    rocksdb_writeoptions_t *unlogged;
    GMutex sequence_lock; /* held from taking a number until its chunk is written */
    uint64_t next_sequence;
    atomic_bool failed;
};

typedef struct {
    char bytes[1 + 2 * sizeof(uint64_t)];
    size_t size;
} Key;

#define KEY_ARGS(key) (key).bytes, (key).size

static inline Key key_of(char kind)
{
    return (Key){.bytes = {kind}, .size = 1};
}

static inline Key key_add(Key key, uint64_t number)
{
    number = GUINT64_TO_BE(number);
    memcpy(key.bytes + key.size, &number, sizeof number);
    key.size += sizeof number;
    return key;
}

static inline Key key_of_number(uint64_t number)
{
    return key_add((Key){0}, number);
}

static inline uint64_t number_at(const char *bytes)
{
    uint64_t number;
    memcpy(&number, bytes, sizeof number);
    return GUINT64_FROM_BE(number);
}

static inline void batch_put_number(rocksdb_writebatch_t *batch, Key key, uint64_t number)
{
    Key value = key_of_number(number);
    rocksdb_writebatch_put(batch, KEY_ARGS(key), KEY_ARGS(value));
}

/* Frees RocksDB's `status`, and is true if there was none. */
bool store_check(Store *store, char *status, Error **error);
bool store_damaged(const Store *store, const char *what, Error **error);
bool store_write(Store *store, rocksdb_writebatch_t *batch, Error **error);
/* Writes what the family has in memory to a file. */
bool store_flush(Store *store, rocksdb_column_family_handle_t *family, Error **error);
/* Sets `value`, which is empty if the key is not there. */
bool store_get(Store *store, rocksdb_column_family_handle_t *family, Slice key, Buffer *value, Error **error);
/* Leaves `number` alone if the key is not there. */
bool store_get_number(Store *store, Key key, uint64_t *number, Error **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(rocksdb_writebatch_t, rocksdb_writebatch_destroy)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(rocksdb_iterator_t, rocksdb_iter_destroy)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(rocksdb_options_t, rocksdb_options_destroy)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(rocksdb_pinnableslice_t, rocksdb_pinnableslice_destroy)
