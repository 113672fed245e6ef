/* Warehouses that follow docs/warehouse.md and docs/failed-delta.md. After each load, one must hold exactly
 * what was published up to its pointer. */
#include <glib/gstdio.h>

#include "actors.h"
#include "checker.h"
#include "command.h"
#include "journal/pointer.h"
#include "world/dice.h"
#include "world/trace.h"

enum {
    POINTER_CHARS_MAX = 512,
};

/* What a backup has. */
typedef struct {
    Books books;
    unsigned regions; /* of its inits; 0 before the first */
    char pointer[POINTER_CHARS_MAX];
    char request[32]; /* the last that it booked */
} Database;

typedef struct {
    const char *name;
    bool wanted;
    Database now;
    Database backup;
    bool in_doubt; /* of its last request's status */
    bool repeat;
    bool adrift; /* a rewind has failed, and may have moved its pointers all the same */
} Warehouse;

/* One goes by the requests' colours. The other stores its pointer, and has two loaders that race. */
static Warehouse by_status, by_pointer;

static Cut cut_of(const char *pointer)
{
    Cut cut = {0};
    g_autoptr(GPtrArray) pointers = pointers_parse(plan.config->name, pointer, NULL);
    for (Table table = HEAD; table < TABLES; table++) {
        for (int32_t lane = 0; lane < SIM_LANES_MAX; lane++)
            cut.luws[table][lane] = pointer_edge(pointers_find(pointers, table_names[table]), lane).luw;
    }
    return cut;
}

/* Takes the files away. `books` is NULL to throw them away. */
static void take_files(const char *folder, Books *books)
{
    for (Table table = HEAD; table < TABLES; table++) {
        g_autofree char *path = g_strdup_printf("%s/%s.jsonl", folder, table_names[table]), *text = NULL;
        if (books != NULL && !g_file_get_contents(path, &text, NULL, NULL))
            violation("lost", "a request has succeeded, but %s is not there", path);
        for (const char *line = text, *end; text != NULL && (end = strchr(line, '\n')) != NULL;
             line = end + 1) {
            Line row = line_of_json(slice_of(line, (size_t)(end - line)));
            books_enter(books, &row);
        }
        g_remove(path);
    }
    g_rmdir(folder);
}

/* Requests, and books the rows in `database`. `options` start with a blank. */
static Outcome load(const Warehouse *warehouse, const char *options, Database *database)
{
    static int folders;
    g_autofree char *folder = g_strdup_printf("%s/load-%d", plan.folder, folders++);
    bool has_rows = strstr(options, "init-no-data") == NULL;
    Outcome outcome = command("request orders --destination %s%s%s%s", warehouse->name, options,
                              has_rows ? " --out " : "", has_rows ? folder : "");
    take_files(folder, outcome.error == NULL && has_rows ? &database->books : NULL);
    /* With so short a `keep`, a setup can be refreshed and trimmed away under a slow init. */
    if (outcome.error != NULL && outcome.error->kind == ERROR_INCONSISTENT && !plan.topic_lost &&
        !g_str_has_prefix(outcome.error->message, "sim.setup."))
        violation("false alarm", "a request says: %s", outcome.error->message);
    if (outcome.error != NULL)
        return outcome;
    g_strlcpy(database->pointer, member_text(outcome.output, "pointer"), sizeof database->pointer);
    g_strlcpy(database->request, member_text(outcome.output, "id"), sizeof database->request);
    Cut cut = cut_of(database->pointer);
    Books truth = deltas_books_at(&cut);
    books_keep_regions(&truth, database->regions);
    books_compare(&database->books, &truth, warehouse->name);
    happened("a load that is checked");
    return outcome;
}

/* Confirms a yellow request if it was booked, and fails it if not. */
static bool clear_doubt(Warehouse *warehouse)
{
    g_auto(Outcome) listed = command("destination list");
    const json_t *entries = json_object_get(listed.output, "destinations"), *own = NULL;
    for (size_t i = 0; i < json_array_size(entries); i++) {
        if (g_str_equal(member_text(json_array_get(entries, i), "name"), warehouse->name))
            own = json_array_get(entries, i);
    }
    if (listed.error == NULL && own == NULL && warehouse->now.regions != 0)
        violation("lost", "the destination %s is not listed", warehouse->name);
    const char *status = own ? member_text(own, "status") : "green", *id = member_text(own, "request");
    warehouse->repeat = g_str_equal(status, "red");
    if (g_str_equal(status, "yellow"))
        return command_succeeds("%s %s", g_str_equal(id, warehouse->now.request) ? "confirm" : "fail", id) &&
               clear_doubt(warehouse);
    /* An init without data is green at once, so one whose answer was lost has to be undone. */
    if (own != NULL && warehouse->now.regions == 0)
        return command_succeeds("fail %s", id);
    return listed.error == NULL;
}

static char *init_options(Database *database, bool selects)
{
    if (plan.mode == UPDATE_UNSERIALIZED || !selects) {
        database->regions = ALL_REGIONS;
        return g_strdup(plan.mode == UPDATE_UNSERIALIZED ? " --mode init-no-data --from earliest"
                                                         : " --mode init");
    }
    int region = g_bit_nth_lsf(~database->regions, -1);
    database->regions |= 1U << region;
    return g_strdup_printf(" --mode init --select region=%d", region);
}

static char *next_options(const Warehouse *warehouse, Database *next)
{
    bool may_fold =
        storm_lasts() && !warehouse->repeat && !warehouse->adrift && plan.mode != UPDATE_UNSERIALIZED;
    if (next->regions == 0)
        return init_options(next, plan_adds_up() && dice_chance(0.5));
    if (may_fold && next->regions != ALL_REGIONS && dice_chance(0.3))
        return init_options(next, true);
    if (may_fold && dice_chance(0.15)) {
        next->books = (Books){0};
        return g_strdup(" --mode repair");
    }
    return warehouse->adrift ? g_strconcat(" --after ", next->pointer, NULL)
                             : g_strdup(warehouse->repeat ? " --repeat" : "");
}

static bool load_by_status(Warehouse *warehouse)
{
    if (!setups_are_ready() || (warehouse->in_doubt && !clear_doubt(warehouse)))
        return false;
    Database next = warehouse->now;
    g_autofree char *options = next_options(warehouse, &next);
    g_auto(Outcome) outcome = load(warehouse, options, &next);
    warehouse->in_doubt = true;
    if (outcome.error != NULL || (storm_lasts() && !warehouse->adrift && dice_chance(0.2)))
        return false;
    if (next.regions != warehouse->backup.regions || dice_chance(0.3))
        warehouse->backup = next;
    warehouse->now = next;
    warehouse->repeat = warehouse->adrift = false;
    warehouse->in_doubt = !command_succeeds("confirm %s", next.request);
    return strstr(options, "--mode") == NULL;
}

/* Once a rewind has succeeded, trimming must keep all that it will give. */
static void restore(Warehouse *warehouse)
{
    warehouse->adrift =
        !command_succeeds("destination rewind %s --to %s", warehouse->name, warehouse->backup.pointer);
    if (warehouse->adrift)
        return;
    happened("a restored warehouse");
    warehouse->now = warehouse->backup;
    warehouse->repeat = false;
}

static void act_by_status(G_GNUC_UNUSED void *unused)
{
    if (by_status.now.regions != 0 && !by_status.in_doubt && !by_status.adrift && dice_chance(0.25))
        restore(&by_status);
    else
        load_by_status(&by_status);
}

static bool load_by_pointer(Warehouse *warehouse)
{
    Database next = warehouse->now;
    g_autofree char *passed = g_strdup(next.pointer), *options = g_strconcat(" --after ", passed, NULL);
    g_auto(Outcome) outcome = load(warehouse, options, &next);
    if (outcome.error != NULL || !g_str_equal(warehouse->now.pointer, passed))
        return false;
    warehouse->now = next;
    return true;
}

static void act_by_pointer(void *may_initialise)
{
    if (by_pointer.now.regions != 0)
        load_by_pointer(&by_pointer);
    else if (may_initialise != NULL)
        load_by_status(&by_pointer);
}

void warehouses_start(void)
{
    by_status = (Warehouse){.name = "colours", .wanted = dice_chance(0.6)};
    by_pointer = (Warehouse){.name = "pointers", .wanted = !by_status.wanted || dice_chance(0.2)};
    if (by_status.wanted)
        actor_start(act_by_status, NULL, plan.duration_us / 6);
    if (by_pointer.wanted) {
        actor_start(act_by_pointer, &by_pointer, plan.duration_us / 3);
        actor_start(act_by_pointer, NULL, plan.duration_us / 3);
    }
}

static bool has_all(const Warehouse *warehouse)
{
    Cut held = cut_of(warehouse->now.pointer), end = deltas_cut();
    return memcmp(&held, &end, sizeof end) == 0;
}

bool warehouses_catch_up(void)
{
    if (by_pointer.wanted && by_pointer.now.regions == 0)
        load_by_status(&by_pointer);
    return (!by_status.wanted || (load_by_status(&by_status) && has_all(&by_status))) &&
           (!by_pointer.wanted ||
            (by_pointer.now.regions != 0 && load_by_pointer(&by_pointer) && has_all(&by_pointer)));
}

bool warehouses_try_state(void)
{
    static int destinations;
    g_autofree char *name = g_strdup_printf("late-%d", destinations++ % 2);
    Database database = {.regions = ALL_REGIONS};
    Cut published = deltas_cut();
    g_auto(Outcome) outcome = load(&(Warehouse){.name = name}, " --mode init", &database);
    if (outcome.error != NULL)
        return false;
    Cut held = cut_of(database.pointer);
    for (int lane = 0; lane < SIM_LANES_MAX; lane++) {
        if (held.luws[HEAD][lane] < published.luws[HEAD][lane] ||
            held.luws[ITEM][lane] < published.luws[ITEM][lane])
            violation("lost", "an init ends before LUWs that were published");
    }
    return true;
}
