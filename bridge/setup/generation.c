#include "setup/generation.h"

extern const char setup_avsc[];

static void generation_wire(Wire *wire, Generation *generation)
{
    wire_long(wire, &generation->number);
    wire_long(wire, &generation->at_us);
    wire_bool(wire, &generation->refreshed);
    wire_list(wire, &generation->cut, &pointer_item);
    wire_list(wire, &generation->parts, &part_item);
}

static void setup_wire(Wire *wire, void *record)
{
    Setup *setup = record;
    wire_long(wire, &setup->last_number);
    wire_long(wire, &setup->last_begun);
    wire_long(wire, &setup->last_finished);
    wire_long(wire, &setup->loaded_at_us);
    generation_wire(wire, &setup->current);
    generation_wire(wire, &setup->previous);
    generation_wire(wire, &setup->open);
}

RecordType setup_type = {.name = "setup", .schemas = {[RECORD_FORMAT_1] = setup_avsc}, .wire = setup_wire};

void generation_init(Generation *generation)
{
    *generation = (Generation){.cut = wire_list_new(&pointer_item), .parts = wire_list_new(&part_item)};
}

void generation_clear(Generation *generation)
{
    g_clear_pointer(&generation->cut, g_ptr_array_unref);
    g_clear_pointer(&generation->parts, g_ptr_array_unref);
}

void generation_reset(Generation *generation)
{
    generation_clear(generation);
    generation_init(generation);
}

void generation_assign(Generation *generation, const Generation *from)
{
    generation_reset(generation);
    generation->number = from->number;
    generation->at_us = from->at_us;
    generation->refreshed = from->refreshed;
    for (guint i = 0; i < from->cut->len; i++)
        g_ptr_array_add(generation->cut, pointer_copy(from->cut->pdata[i]));
    for (guint i = 0; i < from->parts->len; i++)
        g_ptr_array_add(generation->parts, part_copy(from->parts->pdata[i]));
}

static char *key_of(const Application *application)
{
    return g_strconcat("setup/", application->name, NULL);
}

Setup *setup_get(const Ledger *catalog, const Application *application, Error **error)
{
    g_autofree char *key = key_of(application);
    g_autoptr(Setup) setup = g_new0(Setup, 1);
    generation_init(&setup->previous);
    generation_init(&setup->current);
    generation_init(&setup->open);
    Slice bytes = ledger_get(catalog, key);
    return bytes.data == NULL || record_decode(&setup_type, bytes, setup, error) ? g_steal_pointer(&setup)
                                                                                 : NULL;
}

Setup *setup_get_fresh(Ledger *catalog, const Application *application, Error **error)
{
    return ledger_refresh(catalog, error) ? setup_get(catalog, application, error) : NULL;
}

void setup_free(Setup *setup)
{
    if (setup == NULL)
        return;
    generation_clear(&setup->previous);
    generation_clear(&setup->current);
    generation_clear(&setup->open);
    g_free(setup);
}

typedef struct {
    const Application *application;
    SetupEdit edit;
    void *context;
} Edit;

static bool apply_edit(Ledger *catalog, void *context, Error **error)
{
    const Edit *edit = context;
    g_autofree char *key = key_of(edit->application);
    g_autoptr(Setup) setup = setup_get(catalog, edit->application, error);
    return setup != NULL && edit->edit(setup, edit->context, error) &&
           ledger_put(catalog, key, &setup_type, setup, error);
}

bool setup_change(Ledger *catalog, const Config *config, const Application *application, SetupEdit edit,
                  void *context, Error **error)
{
    g_autofree char *id = g_strdup_printf("%s.setup.%s", config->name, application->name);
    return ledger_change(
        catalog, &(LedgerChange){id, LEDGER_TIMEOUT_US, apply_edit, &(Edit){application, edit, context}},
        error);
}

bool generation_require_cut(const Generation *begun, const Application *application, const char *datasource,
                            Error **error)
{
    if (pointers_find(begun->cut, datasource) != NULL)
        return true;
    error_raise(
        error, ERROR_REFUSED, "setup_begun_earlier",
        "{datasource} was added after the setup was begun, so it has no rows of the changes in between",
        fact_text("datasource", datasource));
    return error_hint(error, "`deltaq setup delete %s --unfinished`, then begin again and take a new export",
                      application->name);
}
