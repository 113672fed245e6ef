#include "posting/avro_input.h"

#include "codec/conversion.h"
#include "codec/fingerprint.h"
#include "codec/scan.h"
#include "codec/value.h"
#include "posting/schema.h"

/* One datasource's array in a posting. */
typedef struct {
    const Datasource *written;
    int slot;               /* in the application; -1 if the datasource is removed */
    Conversion *conversion; /* NULL if it is removed, or written as it is configured */
    Slice *values;          /* for an image as it is written; NULL if that is as it is configured */
} Section;

/* One version of the posting schema. */
typedef struct {
    uint64_t fingerprint;
    GArray *sections;
} Dialect;

struct AvroInput {
    const Application *application;
    GArray *dialects; /* the configured one first */
    Structure *head;
    const GArray *sections; /* of the posting at the cursor */
    Cursor cursor;
    Slice *images[SIDES];
    Buffer scratch[SIDES];
    Buffer unconverted;
};

static void section_clear(void *item)
{
    Section *section = item;
    conversion_free(section->conversion);
    g_free(section->values);
}

static void dialect_clear(void *item)
{
    g_array_unref(((Dialect *)item)->sections);
}

static Section section_of(const Application *application, const Datasource *written)
{
    Section section = {.written = written, .slot = datasource_slot(application, written->name)};
    const Structure *structure =
        section.slot >= 0 ? datasource_at(application, (size_t)section.slot)->structure : NULL;
    if (structure != NULL && g_str_equal(structure_text(structure), structure_text(written->structure)))
        return section;
    section.values = g_new(Slice, structure_field_count(written->structure));
    if (structure != NULL) {
        section.conversion = conversion_new(written->structure, structure, NULL);
        g_assert(section.conversion != NULL);
    }
    return section;
}

static const Dialect *find_dialect(const AvroInput *input, uint64_t fingerprint)
{
    for (guint i = 0; i < input->dialects->len; i++)
        if (G_LIKELY(g_array_index(input->dialects, Dialect, i).fingerprint == fingerprint))
            return &g_array_index(input->dialects, Dialect, i);
    return NULL;
}

/* Compatible versions with one fingerprint give their bytes one meaning, and the newer takes more values. */
void avro_input_admit(AvroInput *input, const GPtrArray *datasources)
{
    Dialect dialect = {.fingerprint = posting_fingerprint(datasources)};
    if (find_dialect(input, dialect.fingerprint) != NULL)
        return;
    dialect.sections = g_array_new(false, false, sizeof(Section));
    g_array_set_clear_func(dialect.sections, section_clear);
    for (guint i = 0; i < datasources->len; i++) {
        Section section = section_of(input->application, datasources->pdata[i]);
        g_array_append_val(dialect.sections, section);
    }
    g_array_append_val(input->dialects, dialect);
}

AvroInput *avro_input_new(const Application *application)
{
    AvroInput *input = g_new0(AvroInput, 1);
    input->application = application;
    input->dialects = g_array_new(false, false, sizeof(Dialect));
    g_array_set_clear_func(input->dialects, dialect_clear);
    avro_input_admit(input, application->datasources);
    input->head = posting_head_structure();
    for (Side side = 0; side < SIDES; side++)
        input->images[side] = image_new(application);
    return input;
}

void avro_input_free(AvroInput *input)
{
    for (Side side = 0; side < SIDES; side++) {
        g_free(input->images[side]);
        buffer_release(&input->scratch[side]);
    }
    buffer_release(&input->unconverted);
    g_array_unref(input->dialects);
    structure_free(input->head);
    g_free(input);
}

static bool refuse_framing(Slice posting, Error **error)
{
    if (posting.size < SINGLE_OBJECT_HEADER_BYTES)
        return error_set(error, ERROR_FAILED,
                         "unknown framing: %zu bytes are too few for Avro's single-object encoding",
                         posting.size);
    error_set(error, ERROR_FAILED,
              "unknown framing: Avro's single-object encoding starts with c3 01, not %02x %02x",
              posting.data[0], posting.data[1]);
    return error_hint(error, "the application's `encoding` must be the one that its producers write");
}

static bool read_header(AvroInput *input, Slice posting, Error **error)
{
    uint64_t fingerprint = 0;
    Slice body;
    if (!single_object_split(posting, &fingerprint, &body))
        return refuse_framing(posting, error);
    input->cursor = cursor_of(body);
    const Dialect *dialect = find_dialect(input, fingerprint);
    if (G_LIKELY(dialect != NULL)) {
        input->sections = dialect->sections;
        return true;
    }
    error_set(error, ERROR_FAILED,
              "unknown schema fingerprint %016" G_GINT64_MODIFIER
              "x: the posting schema's is %016" G_GINT64_MODIFIER "x",
              fingerprint, g_array_index(input->dialects, Dialect, 0).fingerprint);
    return error_hint(error, "write postings with the schema that `deltaq schema posting %s` prints",
                      input->application->name);
}

bool avro_input_head(AvroInput *input, Slice posting, Head *head, Error **error)
{
    const Field *fields = structure_fields(input->head);
    Slice values[HEAD_FIELDS];
    if (!read_header(input, posting, error) ||
        !scan_values(fields, HEAD_FIELDS, &input->cursor, values, error))
        return false;
    Cursor value = cursor_of(values[HEAD_DOCUMENT]);
    *head = (Head){.document = cursor_bytes(&value)};
    head->dated = value_open(&fields[HEAD_POSTED_AT], values[HEAD_POSTED_AT], &value);
    if (head->dated)
        head->posted_at_us = cursor_long(&value);
    if (value_open(&fields[HEAD_ID], values[HEAD_ID], &value))
        head->id = cursor_bytes(&value);
    return true;
}

static bool scan_image(AvroInput *input, const Section *section, Side side, Error **error)
{
    const Field *fields = structure_fields(section->written->structure);
    size_t count = structure_field_count(section->written->structure);
    if (G_LIKELY(section->values == NULL))
        return scan_shortest(fields, count, &input->cursor, input->images[side], &input->scratch[side],
                             error);
    if (!scan_shortest(fields, count, &input->cursor, section->values, &input->unconverted, error))
        return false;
    if (section->conversion != NULL)
        conversion_apply(section->conversion, section->values, input->images[side], &input->scratch[side]);
    return true;
}

static bool read_image(AvroInput *input, const Section *section, Change *change, Side side, Error **error)
{
    int64_t branch = cursor_long(&input->cursor);
    if (G_UNLIKELY(input->cursor.broken || branch < 0 || branch > 1)) {
        if (input->cursor.broken)
            error_set(error, ERROR_FAILED, "%s: the data is cut short or malformed", side_name(side));
        else
            error_set(error, ERROR_FAILED, "%s: the union has no branch %" G_GINT64_FORMAT, side_name(side),
                      branch);
        return change_blame_member(change, error);
    }

    change->images[side] = branch == 1 ? input->images[side] : NULL;
    return branch == 0 || scan_image(input, section, side, error) || change_blame_field(change, side, error);
}

static bool refuse_array(const Change *change, const char *cause, Error **error)
{
    return error_set(error, ERROR_FAILED, "changes.%s: %s", change->datasource->name, cause);
}

/* An array comes in blocks. A negative count is followed by the block's size in bytes. */
static bool read_array(AvroInput *input, const Section *section, Change *change, ChangeSink sink,
                       void *context, Error **error)
{
    Cursor *cursor = &input->cursor;
    for (int64_t count = cursor_long(cursor); count != 0; count = cursor_long(cursor)) {
        int64_t size = count < 0 ? cursor_long(cursor) : 0;
        uint64_t left = count < 0 ? 0 - (uint64_t)count : (uint64_t)count;
        const uint8_t *start = cursor->at;
        if (left > cursor_left(cursor))
            return refuse_array(change, "a block's count goes past the end of the data", error);
        for (; left > 0; left--, change->index++)
            if (!read_image(input, section, change, SIDE_BEFORE, error) ||
                !read_image(input, section, change, SIDE_AFTER, error) ||
                (section->slot >= 0 && !sink(context, change, error)))
                return false;
        if (count < 0 && size != cursor->at - start)
            return refuse_array(change, "a block's size is not that of its changes", error);
    }
    return !cursor->broken || refuse_array(change, "the data is cut short or malformed", error);
}

bool avro_input_changes(AvroInput *input, ChangeSink sink, void *context, Error **error)
{
    for (guint i = 0; i < input->sections->len; i++) {
        const Section *section = &g_array_index(input->sections, Section, i);
        Change change = {.datasource = section->written, .slot = (uint32_t)section->slot};
        if (section->slot >= 0)
            change.datasource = datasource_at(input->application, change.slot);
        if (!read_array(input, section, &change, sink, context, error))
            return false;
    }
    size_t left = cursor_left(&input->cursor);
    return left == 0 || error_set(error, ERROR_FAILED, "%zu %s left over after the posting", left,
                                  left == 1 ? "byte is" : "bytes are");
}
