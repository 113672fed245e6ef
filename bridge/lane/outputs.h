/* Where a lane's batch goes: an LUW for each datasource that it touches, and the rejected topic. */
#pragma once

#include "journal/checkpoint.h"
#include "lane/lane.h"
#include "lane/staged.h"

typedef struct Outputs Outputs;

/* It borrows all three, and keeps the checkpoint's output marks and tally up to date. */
Outputs *outputs_new(const LaneOptions *lane, KafkaWriter *writer, Checkpoint *checkpoint);
void outputs_free(Outputs *outputs);

/* `layout` is that of the posting's chunk.  */
bool outputs_add(Outputs *outputs, const Staged *posting, uint64_t layout, int64_t run, Error **error);
bool outputs_add_derived(Outputs *outputs, const Posting *posting, uint64_t layout, int64_t run,
                         Error **error);
bool outputs_reject(Outputs *outputs, const InputMark *source, const Staged *posting, Error **error);
/* This batch has a posting that is out of its document's order. */
void outputs_note_disorder(Outputs *outputs);
/* The next posting starts new ones. */
bool outputs_end_luws(Outputs *outputs, Error **error);
/* Ends the LUWs, and waits until their TIDs are known. */
bool outputs_flush(Outputs *outputs, Error **error);
