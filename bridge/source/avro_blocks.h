/* The blocks of anyone's Avro object container file, unpacked within AVRO_BLOCK_BYTES_MAX. */
#pragma once

#include "codec/container.h"
#include "source/input.h"

/* Starts as `{.input = input}`. */
typedef struct {
    Input *input;
    char *schema; /* as the header has it, with its logical types */
    char *codec;
    uint8_t sync[CONTAINER_SYNC_BYTES];
    Buffer unpacked;
} AvroBlocks;

bool avro_blocks_open(AvroBlocks *blocks, Error **error);
/* `bytes` is valid until the next call; at the end of the file, it is absent. */
bool avro_blocks_next(AvroBlocks *blocks, int64_t *rows, Slice *bytes, Error **error);
void avro_blocks_release(AvroBlocks *blocks);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(AvroBlocks, avro_blocks_release)
