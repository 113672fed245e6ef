/* Avro object container files, uncompressed, as deltaq writes them. */
#pragma once

#include "base/error.h"
#include "codec/binary.h"

#define CONTAINER_SYNC_BYTES 16
/* What a block adds to its rows, at most. */
#define CONTAINER_BLOCK_OVERHEAD_BYTES (2 * BINARY_LONG_BYTES_MAX + CONTAINER_SYNC_BYTES)

void container_put_header(Buffer *out, const char *schema);
/* A block is its start, the rows, and its end. */
void container_put_block_start(Buffer *out, int64_t rows, size_t bytes);
void container_put_block_end(Buffer *out);

typedef struct {
    Slice file; /* all of it */
    Slice schema;
    int64_t rows;
    Slice bytes;
} Container;

/* Reads a file of one block. One that is not ours is ERROR_INCONSISTENT; one of a newer format,
 * ERROR_REFUSED. */
bool container_parse(Slice file, Container *container, Error **error);
