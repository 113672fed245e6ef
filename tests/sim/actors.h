/* The people and programs around the bridge. Each acts in threads of its own while the storm lasts. */
#pragma once

#include "base/message.h"
#include "config/config.h"

/* main.c */

bool storm_lasts(void);
/* Calls `act` again and again while the storm lasts, after pauses of up to so long. */
void actor_start(void (*act)(void *), void *context, int64_t pause_max_us);

/* nemesis.c: faults. */

void nemesis_start(void);
/* Deletes what the posting topics have, as far as `everything` or the plan allows. */
void nemesis_expire(bool everything);

/* operator.c: runs, held postings, stopped lanes, trimming, more lanes. */

void operator_start(void);
/* Finishes what is begun, and settles all. True once a run has ended with nothing held. */
bool operator_catch_up(void);
void operator_diagnose(void);

/* files.c: stale and changed configurations. */

/* Before any node starts. */
void files_open(void);
void files_start(void);
/* The file that a node or a command starts with. */
const Config *files_pick(bool needs_items);
void files_catch_up(void);

/* losses.c: a topic of the bridge is deleted. It starts and stops the nodes by itself. */

void losses_try(void);

/* setups.c */

void setups_start(void);
/* Whether the documents from before the bridge are loaded. */
bool setups_are_ready(void);
bool setups_catch_up(void);

/* warehouses.c: destinations that load files. */

void warehouses_start(void);
/* True once they have all that is published. */
bool warehouses_catch_up(void);
/* Whether a new destination gets an init. If it does, that must have all that was published. */
bool warehouses_try_state(void);

/* follower.c: a destination that is a topic. */

void follower_start(void);
void follower_read(const Message *message);
bool follower_catch_up(void);
