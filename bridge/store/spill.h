/* Private to this folder: numbered pages in a scratch RocksDB in $TMPDIR, which goes when it is freed. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

typedef struct Spill Spill;

Spill *spill_new(int64_t memory_bytes, Error **error);
void spill_free(Spill *spill);

/* How many there are, which is also the number of the next. */
uint64_t spill_pages(const Spill *spill);
bool spill_append(Spill *spill, Slice page, Error **error);
/* After the last page. */
bool spill_flush(Spill *spill, Error **error);
/* Replaces the content of `page`. */
bool spill_read(Spill *spill, uint64_t number, Buffer *page, Error **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Spill, spill_free)
