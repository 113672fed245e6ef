/* How a layout lies in a lane's journal. A small one is the record layout/ID. A large one, which no message
 * could hold, is in pieces layout/ID/OFFSET since format 2. A journal may have both, and they agree. */
#pragma once

#include "journal/held.h"

#define LAYOUT_PIECE_BYTES ((size_t)512 * 1024)

JournalKey layout_piece_key(uint64_t id, size_t offset);
/* The layout of a record whose key starts with LAYOUT_KEY. */
uint64_t layout_id_of_key(Slice key);
/* Adds the record's bytes to the layout. A layout's records must come in the order of their keys. */
void layout_join_record(Buffer *layout, Slice key, Slice value);
bool layout_is_whole(Slice layout, uint64_t id);

/* Keeps the layouts' records for a reader of the journal's topic, where they come in any order. */
typedef struct LayoutRecords LayoutRecords;

LayoutRecords *layout_records_new(void);
void layout_records_free(LayoutRecords *records);
/* Passes over a record that is no layout's. */
void layout_records_take(LayoutRecords *records, Slice key, Slice value);
/* Absent unless all of the layout has been taken. The bytes are good until the next record is taken. */
Slice layout_records_find(LayoutRecords *records, uint64_t id);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(LayoutRecords, layout_records_free)
