/* What one seed tries: an application, a workload, and some of the faults. */
#pragma once

#include "config/config.h"

#define POSTINGS_TOPIC "postings"
#define CONFIRMATIONS_TOPIC "confirmations"
#define TRANSACTIONS_TOPIC "db.transaction"

enum {
    DOCUMENTS_MAX = 8,
    SIM_LANES_MAX = 4,
    NODES_MAX = 3,
    REVISIONS_MAX = 3,
};

/* The datasources. */
typedef enum {
    HEAD,
    ITEM,
    TABLES,
} Table;

/* The configuration files that an operator has at hand. The earlier versions come first, oldest first. */
typedef enum {
    FILE_WITHOUT_ITEMS, /* and without the field `stamp` */
    FILE_WITHOUT_STAMP,
    FILE_NEWEST,
    FILE_WITH_OTHER_KEY, /* never deployed */
    FILE_KINDS,
} FileKind;

extern const char *const table_names[TABLES];

typedef struct {
    const char *folder; /* for the configuration and other files */
    InputKind input;
    UpdateMode mode;
    bool after_images;
    bool confirmations;
    bool source_transactions; /* Debezium's */
    int lanes;
    int partitions;
    int nodes;
    int luw_documents;
    int schedule_seconds; /* 0 for `manual` */
    int max_held;
    bool stop_on_error;

    int documents;
    int postings;
    int64_t duration_us;
    bool legacy;  /* there are documents from before the bridge, for a setup to load */
    bool spoiled; /* some postings do not fit */
    bool echoes;  /* some are sent again */
    bool lossy;   /* postings expire whether or not they are published */
    bool time_skips;
    bool grows;          /* by `lanes set` */
    bool crc32;          /* the producers' partitioner, in place of murmur2 */
    int partition_shift; /* added to what crc32 gives: a rule of their own, which makes several lanes claim */

    bool stale_files; /* the catalog has earlier versions, and their files are still at hand */
    int revision;     /* how often the application has changed while it ran */
    bool topic_lost;  /* one of the bridge's own is gone, so refusals and stops are no false alarm */

    const Config *config; /* the newest */
    const Config *files[FILE_KINDS];
    GPtrArray *configs;
} Plan;

extern Plan plan;

void plan_throw(const char *folder);
/* Makes `config` anew, after a change of the plan. Processes keep the one that they started with. */
void plan_configure(void);
void plan_free(void);

bool plan_derives(void);
/* Whether a posting may pass an earlier one of its document. */
bool plan_overtakes(void);
/* Whether the rows of a key add up to its state. */
bool plan_adds_up(void);
const char *plan_topic_of(Table table);

/* In the plan's folder. The caller frees it. */
char *plan_path(const char *name);
void plan_write(const char *name, const char *text);
