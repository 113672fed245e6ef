/* Reads whole LUWs of one partition, package by package, and refuses what is torn or out of sequence.
 * It skips foreign messages, with one warning. */
#pragma once

#include "codec/structure.h"
#include "kafka/scan.h"
#include "luw/package.h"

typedef struct LuwReader LuwReader;

/* The LUW that a package belongs to, as far as it has been read. */
typedef struct {
    Tid tid;
    int64_t packages;
    int64_t rows;
    int64_t bytes;
} LuwSoFar;

/* The scan must hold the LUWs after the number `after`, up to `last`, and no more. */
LuwReader *luw_reader_new(Scan scan, int64_t after, int64_t last);
void luw_reader_free(LuwReader *reader);

/* Sets `package`, which is valid until the next call, or NULL at the end. */
bool luw_reader_next(LuwReader *reader, const Package **package, Error **error);
const LuwSoFar *luw_reader_luw(const LuwReader *reader);
/* Of the current package's rows. It stays the same object for as long as the schema stays the same. */
const Structure *luw_reader_structure(LuwReader *reader, Error **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(LuwReader, luw_reader_free)
