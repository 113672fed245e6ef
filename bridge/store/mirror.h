/* A copy of one journal's keyed records, as of an offset. For one thread. */
#pragma once

#include "store/store.h"

typedef struct Mirror Mirror;

typedef struct {
    int64_t offset; /* the copy has all of the journal before this */
    int64_t at_us;  /* when that was the journal's end */
} MirrorMark;

Mirror *mirror_open(Store *store, uint64_t id, MirrorMark *mark, Error **error);
void mirror_free(Mirror *mirror);

/* Sets `value` to the record, which is never empty, or empties it. */
bool mirror_get(Mirror *mirror, Slice key, Buffer *value, Error **error);
/* Makes mirror_get cheaper for these keys, by reading them together. An error is left for it to find. */
void mirror_read_ahead(Mirror *mirror, const Slice *keys, size_t count);
/* False from the visitor ends the walk; with an error, it fails it. */
typedef bool (*RecordVisitor)(void *context, Slice key, Slice value, Error **error);
/* In the order of their keys. `from` is absent, or the key with that prefix at which to start. */
bool mirror_each(Mirror *mirror, const char *prefix, Slice from, RecordVisitor visit, void *context,
                 Error **error);

/* Deletes the records and the mark. */
bool mirror_wipe(Mirror *mirror, Error **error);
/* Puts take effect together, with the next mirror_apply. An empty value deletes. */
void mirror_put(Mirror *mirror, Slice key, Slice value);
bool mirror_apply(Mirror *mirror, MirrorMark mark, Error **error);
