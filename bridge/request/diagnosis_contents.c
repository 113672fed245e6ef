#include "request/diagnosis_contents.h"

#include <inttypes.h>

#include "base/limits.h"
#include "codec/fingerprint.h"
#include "codec/row.h"
#include "codec/second_reader.h"

typedef struct {
    Tid tid;
    int64_t at_us;
} Sighting;

typedef struct {
    Buffer schema;
    Structure *structure;
    uint64_t fingerprint;
    Slice *values; /* room for one row */
    Sighting first;
    Sighting last;
} Version;

struct Contents {
    const Datasource *datasource;
    GPtrArray *versions;
};

static void version_free(Version *version)
{
    buffer_release(&version->schema);
    structure_free(version->structure);
    g_free(version->values);
    g_free(version);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Version, version_free)

Contents *contents_new(const Datasource *datasource)
{
    Contents *contents = g_new(Contents, 1);
    *contents = (Contents){datasource, g_ptr_array_new_with_free_func((GDestroyNotify)version_free)};
    return contents;
}

void contents_free(Contents *contents)
{
    if (contents == NULL)
        return;
    g_ptr_array_unref(contents->versions);
    g_free(contents);
}

static bool check_added_fields(const Structure *structure, const Datasource *datasource, Error **error)
{
    size_t count = structure_field_count(structure);
    size_t configured = structure_field_count(datasource->row_structure);
    for (size_t back = 1; back <= ROW_ADDED_FIELDS; back++) {
        const char *name = structure_field_name(datasource->row_structure, configured - back);
        if (back > count || !g_str_equal(structure_field_name(structure, count - back), name))
            return error_raise(error, ERROR_INCONSISTENT, "package_lacks_field",
                               "its schema lacks the field {field}", fact_text("field", name));
    }
    return true;
}

static Version *version_new(const Datasource *datasource, Slice schema, Sighting seen, Error **error)
{
    g_autoptr(Version) version = g_new(Version, 1);
    *version = (Version){.structure = structure_parse(schema, error), .first = seen, .last = seen};
    if (version->structure == NULL || !check_added_fields(version->structure, datasource, error) ||
        !fingerprint_of_schema(structure_text(version->structure), &version->fingerprint, error))
        return NULL;
    buffer_append(&version->schema, schema);
    version->values = g_new(Slice, structure_field_count(version->structure));
    return g_steal_pointer(&version);
}

/* By its text, since a fingerprint ignores a decimal's scale. */
static Version *version_of(Contents *contents, Slice schema, Sighting seen, Error **error)
{
    GPtrArray *versions = contents->versions;
    for (guint i = versions->len; i-- > 0;) {
        if (slice_equal(buffer_slice(&((Version *)versions->pdata[i])->schema), schema))
            return versions->pdata[i];
    }
    Version *version = version_new(contents->datasource, schema, seen, error);
    if (version == NULL)
        return NULL;
    if (versions->len == DIAGNOSED_STRUCTURES_MAX)
        g_ptr_array_remove_index(versions, 0);
    g_ptr_array_add(versions, version);
    return version;
}

static int64_t number_in(Slice value)
{
    Cursor cursor = cursor_of(value);
    return cursor_long(&cursor);
}

static bool count_rows(const Version *version, const Container *container, LuwTotals *totals, Error **error)
{
    const Slice *added = version->values + structure_field_count(version->structure) - ROW_ADDED_FIELDS;
    Cursor rows = cursor_of(container->bytes);
    int64_t count = 0;
    for (; cursor_left(&rows) > 0 && count < container->rows; count++) {
        if (!row_split(version->structure, &rows, version->values, error))
            return error_prefix(error, "row %" PRId64, count + 1);
        int64_t partition = number_in(added[ROW_SOURCE_PARTITION]);
        int64_t offset = number_in(added[ROW_SOURCE_OFFSET]);
        totals->documents +=
            totals->rows++ == 0 || partition != totals->source_partition || offset != totals->source_offset;
        totals->loaded_rows += offset < 0;
        totals->source_partition = partition;
        totals->source_offset = offset;
    }
    if (count == container->rows && cursor_left(&rows) == 0)
        return true;
    return error_raise(error, ERROR_INCONSISTENT, "package_miscounted",
                       "its block does not hold the {rows} rows that it counts",
                       fact_number("rows", container->rows));
}

bool contents_count(Contents *contents, const Package *package, Tid tid, LuwTotals *totals, Error **error)
{
    Sighting seen = {tid, package->published_at_us};
    Version *version = version_of(contents, package->container.schema, seen, error);
    if (version == NULL)
        return false;
    /* Lanes come one after the other: within one the offsets give the order, and between them the clock. */
    if (tid.lane != version->first.tid.lane && seen.at_us < version->first.at_us)
        version->first = seen;
    if (tid.lane == version->last.tid.lane || seen.at_us >= version->last.at_us)
        version->last = seen;
    if (!count_rows(version, &package->container, totals, error))
        return false;
    return second_reader_compare(version->structure, &package->container, error);
}

/* A source transaction is one posting of many messages, and a setup sends many postings of none. */
bool contents_fit_documents(const Contents *contents, const LuwTotals *totals, int64_t documents)
{
    int64_t least =
        contents->datasource->input == INPUT_DEBEZIUM ? MIN(totals->documents, 1) : totals->documents;
    return documents >= least && documents <= totals->documents + totals->loaded_rows;
}

static json_t *version_json(const Version *version, const Datasource *datasource)
{
    json_t *fields = json_array();
    for (size_t i = 0; i < structure_field_count(version->structure) - ROW_ADDED_FIELDS; i++)
        json_array_append_new(fields, json_string(structure_field_name(version->structure, i)));
    return json_pack(
        "{so so sb so so}", "fingerprint", json_sprintf("%016" PRIx64, version->fingerprint), "fields",
        fields, "configured",
        g_str_equal(structure_text(version->structure), structure_text(datasource->row_structure)),
        "first_tid", json_sprintf(TID_FORMAT, TID_ARGS(version->first.tid)), "last_tid",
        json_sprintf(TID_FORMAT, TID_ARGS(version->last.tid)));
}

json_t *contents_structures(const Contents *contents)
{
    json_t *structures = json_array();
    for (guint i = 0; i < contents->versions->len; i++)
        json_array_append_new(structures, version_json(contents->versions->pdata[i], contents->datasource));
    return structures;
}
