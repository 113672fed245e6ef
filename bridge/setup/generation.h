/* An application's setup, as the catalog keeps it. schemas/records/setup.avsc explains the fields. */
#pragma once

#include "journal/structures.h"
#include "luw/delta_queue.h"
#include "setup/part.h"

typedef struct {
    int64_t number; /* 0 if there is none */
    int64_t at_us;
    bool refreshed;
    GPtrArray *cut;   /* of Pointer */
    GPtrArray *parts; /* of Part */
} Generation;

typedef struct {
    int64_t last_number;
    int64_t loaded_at_us; /* when the last generation that came from an export was begun */
    int64_t last_begun;   /* the numbers of generations that were loaded, not refreshed */
    int64_t last_finished;
    Generation previous; /* only kept for those who may still be reading it */
    Generation current;  /* the state at its cut: one part for each datasource */
    Generation open;     /* being loaded: a part for each load, and the cut before the first */
} Setup;

extern RecordType setup_type;

/* An empty one if the catalog has none. */
Setup *setup_get(const Ledger *catalog, const Application *application, Error **error);
/* The same, after refreshing the catalog. */
Setup *setup_get_fresh(Ledger *catalog, const Application *application, Error **error);
void setup_free(Setup *setup);

/* `edit` changes the setup as the catalog has it, under the application's one transactional id for that. It
 * may be called again, and must then notice its own effect. */
typedef bool (*SetupEdit)(Setup *setup, void *context, Error **error);
bool setup_change(Ledger *catalog, const Config *config, const Application *application, SetupEdit edit,
                  void *context, Error **error);

void generation_init(Generation *generation);
void generation_clear(Generation *generation);
/* Leaves none there. */
void generation_reset(Generation *generation);
/* ERROR_REFUSED if the datasource was added since: its export could be older than changes that gave it no
 * rows. */
bool generation_require_cut(const Generation *begun, const Application *application, const char *datasource,
                            Error **error);
void generation_assign(Generation *generation, const Generation *from);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Setup, setup_free)
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Generation, generation_clear)
