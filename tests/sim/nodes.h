/* The nodes, each restarted whenever it ends, and the group that gives them lanes. A node hears late of what
 * it has lost, and not at all while it is frozen. */
#pragma once

#include "world/disk.h"
#include "world/scheduler.h"

void nodes_start(void);
/* Returns when all have ended. */
void nodes_stop(void);

/* NULL while it is down. */
Process *node_process(int node);
Disk *node_disk(int node);
/* As by SIGTERM. */
void node_restart(int node);
void node_kill(int node, DiskFate fate);
/* Gives a lane to another node, though its owner is well. */
void nodes_rebalance(void);
