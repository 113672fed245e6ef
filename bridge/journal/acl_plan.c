#include "journal/acl_plan.h"

#include "journal/topic_plan.h"

const char *const role_names[] = {"bridge", "producer", "destination", "operator", "consumer", NULL};
const char *const acl_operation_names[] = {
    "Read", "Write", "Describe", "DescribeConfigs", "Create", "Delete", "Alter", "AlterConfigs", NULL};

/* Read, Write, Delete and Alter imply Describe. */
enum {
    READ = 1 << 0,
    WRITE = 1 << 1,
    DESCRIBE = 1 << 2,
    SEE_SETTINGS = 1 << 3,
    CREATE = 1 << 4,
    TRIM = 1 << 5,
    GROW = 1 << 6,
    REPAIR = 1 << 7,
    APPLY_PLAN = SEE_SETTINGS | CREATE,
};

typedef struct {
    unsigned bridge, producer, destination, operators, consumer;
} Needs;

typedef struct {
    const Config *config;
    Role role;
    GPtrArray *acls;
} Plan;

static void acl_free(void *item)
{
    g_free(((Acl *)item)->name);
    g_free(item);
}

/* Takes the name. */
static void allow(Plan *plan, Acl acl, Needs needs)
{
    const unsigned by_role[ROLE_COUNT] = {needs.bridge, needs.producer, needs.destination, needs.operators,
                                          needs.consumer};
    acl.operations = by_role[plan->role];
    for (guint i = 0; i < plan->acls->len; i++) {
        Acl *known = plan->acls->pdata[i];
        if (g_str_equal(known->type, acl.type) && g_str_equal(known->name, acl.name) &&
            known->prefixed == acl.prefixed) {
            known->operations |= acl.operations;
            acl.operations = 0;
        }
    }
    if (acl.operations != 0)
        g_ptr_array_add(plan->acls, g_memdup2(&acl, sizeof acl));
    else
        g_free(acl.name);
}

/* Takes `name`. */
static void allow_topic(Plan *plan, char *name, Needs needs)
{
    allow(plan, (Acl){.type = "topic", .name = name}, needs);
}

/* The transactional id NAME.KIND.OWNER; with no owner, those of all. */
static void allow_id(Plan *plan, const char *kind, const char *owner, Needs needs)
{
    char *name = g_strjoin(".", plan->config->name, kind, owner ? owner : "", NULL);
    allow(plan, (Acl){.type = "transactional-id", .name = name, .prefixed = owner == NULL}, needs);
}

static void add_inputs(Plan *plan, const Application *application)
{
    /* A full state is compared with the lanes' images and the unpublished postings. */
    unsigned compare = application->input == INPUT_DOCUMENTS ? READ : 0;
    for (guint i = 0; i < application->topics->len; i++)
        allow_topic(plan, g_strdup(application->topics->pdata[i]),
                    (Needs){READ | SEE_SETTINGS, WRITE | compare, .operators = READ | SEE_SETTINGS});
    if (application_signals(application) != NULL)
        allow_topic(plan, g_strdup(application_signals(application)),
                    (Needs){READ | SEE_SETTINGS, WRITE, .operators = DESCRIBE});
    allow_topic(plan, topic_state(plan->config, application), (Needs){.producer = compare});
    if (application->topic == NULL)
        return;
    /* Booked files and extractors' pointers commit with their postings. */
    allow_topic(plan, topic_catalog(plan->config), (Needs){.producer = READ | WRITE});
    g_autofree char *posts = g_strconcat("post.", application->name, NULL);
    allow_id(plan, posts, NULL, (Needs){.producer = WRITE});
}

static void add_datasource(Plan *plan, const char *name)
{
    allow_topic(plan, topic_delta(plan->config, name),
                (Needs){.bridge = APPLY_PLAN | READ | WRITE | TRIM,
                        .destination = READ,
                        .operators = APPLY_PLAN | READ | TRIM | GROW | REPAIR,
                        .consumer = READ});
    allow_topic(plan, topic_setup(plan->config, name),
                (Needs){.bridge = APPLY_PLAN | READ | WRITE | TRIM,
                        .destination = READ,
                        .operators = APPLY_PLAN | READ | WRITE | TRIM});
    allow_id(plan, "trim", name, (Needs){.bridge = WRITE, .operators = WRITE});
}

static void add_application(Plan *plan, const Application *application)
{
    const Config *config = plan->config;
    add_inputs(plan, application);
    for (guint i = 0; i < application->datasources->len; i++)
        add_datasource(plan, ((const Datasource *)application->datasources->pdata[i])->name);
    allow_topic(plan, topic_rejected(config, application),
                (Needs){.bridge = APPLY_PLAN | WRITE, .operators = APPLY_PLAN | GROW});
    allow_topic(plan, topic_state(config, application),
                (Needs){.bridge = APPLY_PLAN | READ | WRITE,
                        .destination = READ,
                        .operators = APPLY_PLAN | READ | WRITE | GROW | REPAIR});
    allow_topic(plan, topic_commands(config, application),
                (Needs){.bridge = APPLY_PLAN | READ | WRITE, .operators = APPLY_PLAN | READ | WRITE | GROW});
    allow(plan, (Acl){.type = "group", .name = group_of_positions(config, application)},
          (Needs){.bridge = READ});
    g_autofree char *lanes = g_strconcat("lane.", application->name, NULL);
    allow_id(plan, lanes, NULL, (Needs){.bridge = WRITE, .operators = WRITE});
    allow_id(plan, "lanes", application->name, (Needs){.operators = WRITE});
    allow_id(plan, "structures", application->name, (Needs){.bridge = WRITE, .operators = WRITE});
    allow_id(plan, "setup", application->name, (Needs){.bridge = WRITE, .operators = WRITE});
}

static void add_shared(Plan *plan)
{
    const Config *config = plan->config;
    unsigned all = APPLY_PLAN | READ | WRITE;
    allow_topic(plan, topic_events(config), (Needs){.bridge = all, .operators = all});
    allow_topic(plan, topic_catalog(config), (Needs){.bridge = all, .destination = READ, .operators = all});
    allow_topic(plan, topic_requests(config),
                (Needs){.bridge = all, .destination = READ | WRITE, .operators = all | REPAIR});
    allow(plan, (Acl){.type = "group", .name = group_of_nodes(config)},
          (Needs){.bridge = READ, .operators = DESCRIBE});
}

static void add_destinations(Plan *plan, const AclScope *scope)
{
    /* Trimming stores where a registered group stands. */
    allow_id(plan, "destination", NULL,
             (Needs){.bridge = WRITE, .destination = scope->destinations[0] ? 0 : WRITE, .operators = WRITE});
    for (const char *const *name = scope->destinations; *name != NULL; name++)
        allow_id(plan, "destination", *name, (Needs){.destination = WRITE});
    for (const char *const *name = scope->sinks; *name != NULL; name++) {
        allow_topic(plan, g_strdup(*name), (Needs){.destination = WRITE});
        allow_id(plan, "replay", NULL, (Needs){.destination = WRITE});
    }
    /* Trimming looks at a registered group's offsets, and `destination rewind` sets them. */
    Needs group = {.bridge = DESCRIBE, .operators = READ, .consumer = READ};
    for (const char *const *name = scope->groups; *name != NULL; name++)
        allow(plan, (Acl){.type = "group", .name = g_strdup(*name)}, group);
    if (scope->groups[0] == NULL)
        allow(plan,
              (Acl){.type = "group",
                    .name = g_strconcat(plan->config->name, ".consumer.", NULL),
                    .prefixed = true},
              group);
}

static int compare_acls(const void *left, const void *right)
{
    const Acl *a = *(const Acl *const *)left, *b = *(const Acl *const *)right;
    return g_str_equal(a->type, b->type) ? strcmp(a->name, b->name) : strcmp(a->type, b->type);
}

GPtrArray *acl_plan(const Config *config, Role role, const AclScope *scope)
{
    Plan plan = {config, role, g_ptr_array_new_with_free_func(acl_free)};
    for (guint i = 0; i < config->applications->len; i++) {
        const Application *application = config->applications->pdata[i];
        /* A node serves them all. */
        if (scope->application == NULL || scope->application == application || role == ROLE_BRIDGE)
            add_application(&plan, application);
    }
    add_shared(&plan);
    add_destinations(&plan, scope);
    g_ptr_array_sort(plan.acls, compare_acls);
    return plan.acls;
}
