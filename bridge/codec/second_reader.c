#include "codec/second_reader.h"

#include <avro.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "codec/row.h"
#include "codec/value.h"

#define ESCAPED_NUL "\\u0000"

/* Avro C's parser refuses a NUL in any text of a schema, though one is valid, and usual in the default of a
 * decimal. The library ignores all texts that can have one, so it is given another character there. */
static void replace_nuls(void *schema, size_t size)
{
    char *end = (char *)schema + size;
    size_t length = strlen(ESCAPED_NUL);
    for (char *at = memmem(schema, size, ESCAPED_NUL, length); at != NULL;
         at = memmem(at, (size_t)(end - at), ESCAPED_NUL, length))
        at[length - 1] = '1';
}

bool second_reader_check_schema(const char *schema, Error **error)
{
    g_autofree char *text = g_strdup(schema);
    replace_nuls(text, strlen(text));
    avro_schema_t parsed = NULL;
    if (avro_schema_from_json_length(text, strlen(text), &parsed) != 0)
        return error_raise(error, ERROR_INCONSISTENT, "schema_unreadable",
                           "Avro C refuses a schema that deltaq has made: {reason}",
                           fact_text("reason", avro_strerror()));
    avro_schema_decref(parsed);
    return true;
}

static bool same_real(double ours, double theirs)
{
    return ours == theirs || (isnan(ours) && isnan(theirs));
}

/* Avro C's getters fail on a value of another type. */
static bool same_content(const ValueType *type, Cursor *ours, const avro_value_t *theirs)
{
    int small = 0;
    int64_t large = 0;
    float single = 0;
    double real = 0;
    const void *bytes = NULL;
    const char *text = NULL;
    size_t size = 0;
    switch (type->form) {
    case FORM_NULL:
        return avro_value_get_null(theirs) == 0;
    case FORM_BOOLEAN:
        return avro_value_get_boolean(theirs, &small) == 0 && small == value_take_bytes(type, ours).data[0];
    case FORM_INT:
        return avro_value_get_int(theirs, &small) == 0 && small == cursor_long(ours);
    case FORM_ENUM:
        return avro_value_get_enum(theirs, &small) == 0 && small == cursor_long(ours);
    case FORM_LONG:
        return avro_value_get_long(theirs, &large) == 0 && large == cursor_long(ours);
    case FORM_FLOAT:
        return avro_value_get_float(theirs, &single) == 0 && same_real(value_take_real(type, ours), single);
    case FORM_DOUBLE:
        return avro_value_get_double(theirs, &real) == 0 && same_real(value_take_real(type, ours), real);
    case FORM_BYTES:
        return avro_value_get_bytes(theirs, &bytes, &size) == 0 &&
               slice_equal(value_take_bytes(type, ours), slice_of(bytes, size));
    case FORM_FIXED:
        return avro_value_get_fixed(theirs, &bytes, &size) == 0 &&
               slice_equal(value_take_bytes(type, ours), slice_of(bytes, size));
    case FORM_STRING:
        /* Its size counts the NUL that Avro C adds. */
        return avro_value_get_string(theirs, &text, &size) == 0 &&
               slice_equal(value_take_bytes(type, ours), slice_of(text, size - 1));
    }
    return false;
}

static bool same_value(const Field *field, Slice ours, const avro_value_t *row, size_t index)
{
    avro_value_t member;
    const char *name = NULL;
    if (avro_value_get_by_index(row, index, &member, &name) != 0 ||
        !slice_equal(field->name, slice_of_text(name)))
        return false;
    avro_value_t theirs = member;
    if (avro_value_get_type(&member) == AVRO_UNION && avro_value_get_current_branch(&member, &theirs) != 0)
        return false;
    Cursor content;
    if (!value_open(field, ours, &content))
        return avro_value_get_type(&theirs) == AVRO_NULL;
    return same_content(&field->type, &content, &theirs);
}

static bool fail_reading(Error **error)
{
    return error_raise(error, ERROR_INCONSISTENT, "readers_disagree", "Avro C cannot read it: {reason}",
                       fact_text("reason", avro_strerror()));
}

static bool compare_rows(const Structure *structure, const Container *container, avro_file_reader_t reader,
                         avro_value_t *row, Error **error)
{
    size_t count = structure_field_count(structure);
    const Field *fields = structure_fields(structure);
    g_autofree Slice *values = g_new(Slice, count);
    Cursor rows = cursor_of(container->bytes);
    for (int64_t number = 1; number <= container->rows; number++) {
        if (!row_split(structure, &rows, values, error))
            return false;
        if (avro_file_reader_read_value(reader, row) != 0) {
            fail_reading(error);
            return error_prefix(error, "row %" PRId64, number);
        }
        for (size_t i = 0; i < count; i++) {
            if (!same_value(&fields[i], values[i], row, i))
                return error_raise(error, ERROR_INCONSISTENT, "readers_disagree",
                                   "row {row}: Avro C reads another value for {field}",
                                   fact_number("row", number), fact_slice("field", fields[i].name));
        }
    }
    return true;
}

static bool compare_with_reader(const Structure *structure, const Container *container,
                                avro_file_reader_t reader, Error **error)
{
    avro_schema_t schema = avro_file_reader_get_writer_schema(reader);
    avro_value_iface_t *class = avro_generic_class_from_schema(schema);
    avro_schema_decref(schema);
    if (class == NULL)
        return fail_reading(error);
    avro_value_t row;
    bool same = false;
    if (avro_generic_value_new(class, &row) == 0) {
        same = compare_rows(structure, container, reader, &row, error);
        avro_value_decref(&row);
    } else {
        fail_reading(error);
    }
    avro_value_iface_decref(class);
    return same;
}

bool second_reader_compare(const Structure *structure, const Container *container, Error **error)
{
    if (container->rows == 0)
        return true;
    g_autofree uint8_t *copy = g_memdup2(container->file.data, container->file.size);
    replace_nuls(copy + (container->schema.data - container->file.data), container->schema.size);
    FILE *file = fmemopen(copy, container->file.size, "r");
    if (file == NULL)
        g_error("out of memory");
    avro_file_reader_t reader = NULL;
    bool same = false;
    if (avro_file_reader_fp(file, "the package", false, &reader) == 0) {
        same = compare_with_reader(structure, container, reader, error);
        avro_file_reader_close(reader);
    } else {
        fail_reading(error);
    }
    fclose(file);
    return same;
}
