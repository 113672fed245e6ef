#include "posting/dialect.h"

#include "posting/schema.h"

static void section_clear(void *item)
{
    Section *section = item;
    conversion_free(section->conversion);
    structure_free(section->owned);
    g_free(section->values);
    g_free(section->first_stranger);
}

static Dialect *dialect_new(uint64_t fingerprint)
{
    Dialect *dialect = g_new(Dialect, 1);
    *dialect = (Dialect){fingerprint, g_array_new(false, false, sizeof(Section))};
    g_array_set_clear_func(dialect->sections, section_clear);
    return dialect;
}

void dialect_free(Dialect *dialect)
{
    g_clear_pointer(&dialect->sections, g_array_unref);
    g_free(dialect);
}

static Section *add_section(Dialect *dialect, Section section)
{
    g_array_append_val(dialect->sections, section);
    return &g_array_index(dialect->sections, Section, dialect->sections->len - 1);
}

static bool same_layout(const Structure *a, const Structure *b)
{
    g_autofree int *sources = conversion_sources(a, b);
    bool same = structure_field_count(a) == structure_field_count(b);
    for (size_t i = 0; same && i < structure_field_count(a); i++)
        same = sources[i] == (int)i && conversion_is_idle(&structure_fields(a)[i], &structure_fields(b)[i]);
    return same;
}

static bool plan_conversion(Section *section)
{
    const Structure *structure = section->slot >= 0 ? section->datasource->structure : NULL;
    if (structure != NULL &&
        (section->conversion = conversion_new(section->written, structure, NULL)) == NULL)
        return false;
    if (structure != NULL && same_layout(section->written, structure))
        g_clear_pointer(&section->conversion, conversion_free);
    else
        section->values = g_new(Slice, structure_field_count(section->written));
    return true;
}

Dialect *dialect_of_version(const Application *application, const GPtrArray *datasources)
{
    Dialect *dialect = dialect_new(posting_fingerprint(datasources));
    for (guint i = 0; i < datasources->len; i++) {
        const Datasource *written = datasources->pdata[i];
        int slot = datasource_slot(application, written->name);
        Section section = {slot >= 0 ? datasource_at(application, (size_t)slot) : written, written->structure,
                           .slot = slot};
        bool compatible = plan_conversion(add_section(dialect, section));
        g_assert(compatible);
    }
    return dialect;
}

static bool is_scalar(const Plan *plan, const char *type)
{
    return plan != NULL && plan->kind == PLAN_SCALAR && g_str_equal(plan->type.name, type);
}

/* The type of a record's field, if it has this place and name. */
static const Plan *field_at(const Plan *record, size_t index, const char *name)
{
    return slice_equal(record->names[index], slice_of_text(name)) ? record->parts[index] : NULL;
}

/* The second type of ["null", TYPE]. */
static const Plan *optional(const Plan *plan)
{
    bool is =
        plan != NULL && plan->kind == PLAN_UNION && plan->count == 2 && is_scalar(plan->parts[0], "null");
    return is ? plan->parts[1] : NULL;
}

static bool is_record(const Plan *plan)
{
    return plan != NULL && plan->kind == PLAN_RECORD;
}

/* The record `changes`, if what comes before it is as in the posting schema. */
static const Plan *changes_of(const Plan *posting)
{
    bool usual = is_record(posting) && posting->count == HEAD_FIELDS + 1 &&
                 is_scalar(field_at(posting, HEAD_DOCUMENT, "document"), "string") &&
                 is_scalar(optional(field_at(posting, HEAD_POSTED_AT, "posted_at")), "timestamp-micros") &&
                 is_scalar(optional(field_at(posting, HEAD_ID, "id")), "string");
    return usual ? field_at(posting, HEAD_FIELDS, "changes") : NULL;
}

/* Likewise, the record of the images in a datasource's array. */
static const Plan *row_of(const Plan *array)
{
    const Plan *change = array->kind == PLAN_ARRAY ? array->parts[0] : NULL;
    if (!is_record(change) || change->count != SIDES)
        return NULL;
    const Plan *row = optional(field_at(change, SIDE_BEFORE, side_name(SIDE_BEFORE)));
    return row == optional(field_at(change, SIDE_AFTER, side_name(SIDE_AFTER))) ? row : NULL;
}

/* An enum or fixed type is defined only once. Any nested type gives a word that no structure takes. */
static json_t *scalar_json(const Plan *plan, GHashTable *defined)
{
    if (plan->kind != PLAN_SCALAR && plan->kind != PLAN_DECIMAL)
        return json_string("record");
    bool named = plan->type.form == FORM_ENUM || plan->type.form == FORM_FIXED;
    return json_incref(named && !g_hash_table_add(defined, (void *)plan) ? json_object_get(plan->json, "name")
                                                                         : plan->json);
}

/* They take no bytes, so only a reading by value bounds their number. */
static bool has_bare_nulls(const Plan *row)
{
    for (size_t i = 0; i < row->count; i++) {
        if (is_scalar(row->parts[i], "null"))
            return true;
    }
    return false;
}

static Structure *structure_of(const Plan *row)
{
    g_autoptr(GHashTable) defined = g_hash_table_new(NULL, NULL);
    json_t *fields = json_array();
    for (size_t i = 0; i < row->count; i++) {
        const Plan *plan = row->parts[i];
        json_t *type = plan->kind == PLAN_UNION ? json_array() : scalar_json(plan, defined);
        for (size_t branch = 0; plan->kind == PLAN_UNION && branch < plan->count; branch++)
            json_array_append_new(type, scalar_json(plan->parts[branch], defined));
        json_array_append_new(fields, json_pack("{s:s, s:o}", "name", row->names[i].data, "type", type));
    }
    json_auto_t *record = json_pack("{s:s, s:s, s:o}", "type", "record", "name", "_Row", "fields", fields);
    return structure_compile(record, NULL);
}

static bool is_in_a_version(const GPtrArray *versions, int slot, const char *field)
{
    for (guint i = 0; i < versions->len; i++) {
        const GArray *sections = ((const Dialect *)versions->pdata[i])->sections;
        for (guint k = 0; k < sections->len; k++) {
            const Section *section = &g_array_index(sections, Section, k);
            if (section->slot == slot && structure_find(section->written, field) >= 0)
                return true;
        }
    }
    return false;
}

static void count_strangers(Section *section, const GPtrArray *versions)
{
    const Structure *configured = section->datasource->structure;
    g_autofree int *sources = conversion_sources(section->written, configured);
    g_autofree bool *used = g_new0(bool, structure_field_count(section->written));
    for (size_t i = 0; i < structure_field_count(configured); i++) {
        if (sources[i] != NO_SOURCE)
            used[sources[i]] = true;
    }
    for (size_t i = 0; i < structure_field_count(section->written); i++) {
        const char *name = structure_field_name(section->written, i);
        if (!used[i] && !is_in_a_version(versions, section->slot, name) && section->strangers++ == 0)
            section->first_stranger = g_strconcat(section->datasource->name, ".", name, NULL);
    }
}

static bool add_sections(Dialect *dialect, const Application *application, const Plan *changes,
                         const GPtrArray *versions)
{
    g_autoptr(GPtrArray) members = posting_member_names(application->datasources);
    for (size_t i = 0; i < changes->count; i++) {
        const Plan *row = row_of(changes->parts[i]);
        guint slot = 0;
        if (!is_record(row) || has_bare_nulls(row) ||
            !g_ptr_array_find_with_equal_func(members, changes->names[i].data, g_str_equal, &slot))
            return false;
        ((char *)members->pdata[slot])[0] = '.'; /* no second field may match it */
        const Datasource *datasource = datasource_at(application, slot);
        Structure *written = structure_of(row);
        Section *section = add_section(dialect, (Section){datasource, written, (int)slot, .owned = written});
        if (written == NULL || !plan_conversion(section))
            return false;
        count_strangers(section, versions);
        if (section->strangers > 0 && application->unknown_fields == UNKNOWN_FIELDS_REJECT)
            return false;
    }
    return true;
}

Dialect *dialect_of_writer(const Application *application, const Plan *posting, const GPtrArray *versions)
{
    Dialect *dialect = dialect_new(0);
    const Plan *changes = changes_of(posting);
    if (!is_record(changes) || !add_sections(dialect, application, changes, versions))
        g_clear_pointer(&dialect->sections, g_array_unref);
    return dialect;
}
