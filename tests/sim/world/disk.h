/* A node's store: a real RocksDB, with a note of every write. What a crash leaves is made by emptying it and
 * writing a prefix of those again, so that the seed decides, and not RocksDB's background threads. */
#pragma once

#include "store/store.h"

typedef struct Disk Disk;

typedef enum {
    DISK_KEPT,       /* a clean stop */
    DISK_KILLED,     /* writes that skip the log are lost from some point on */
    DISK_POWER_LOST, /* and so are those since the last sync */
    DISK_STALE,      /* as from a backup of any age */
    DISK_LOST,
} DiskFate;

/* An empty one. Opening RocksDB takes longer than a seed, so the same number gives the same database. */
Disk *disk_take(int number);
void disks_close(void);

Store *disk_store(const Disk *disk);
/* While nobody uses it. */
void disk_suffer(Disk *disk, DiskFate fate);
void disk_fill_until(Disk *disk, int64_t until_us);
