/* The node's RocksDB. Thread-safe. Nothing in it is asked whether a commit happened. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

typedef struct Store Store;

/* Creates the store if the folder holds none. One that cannot be read is left as it is. Staging stays
 * within `memory_bytes`; mirrors in use take one and five eighths as much again. */
Store *store_open(const char *path, int64_t memory_bytes, Error **error);
void store_close(Store *store);

/* Whether the disk has more free than the reserve. */
bool store_has_room(const Store *store);
/* The same while the store is closed. */
bool store_disk_has_room(const char *path);
/* Whether the disk has given an error. RocksDB may then refuse all writes until the store is opened again. */
bool store_has_failed(const Store *store);
/* What was logged outlives the process at once, and a loss of power after this. */
bool store_sync(Store *store, Error **error);
/* Gives the space of dropped chunks back to the disk, where whole files hold nothing else. */
void store_reclaim(Store *store);

/* For a queue or a mirror. */
int64_t store_new_id(void);

/* A layout describes the rows of the chunks that name it. It is kept for good. */
bool store_put_layout(Store *store, uint64_t id, Slice layout, Error **error);
bool store_get_layout(Store *store, uint64_t id, Buffer *layout, Error **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Store, store_close)
