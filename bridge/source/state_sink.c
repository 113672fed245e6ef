#include "source/state_sink.h"

#include "base/limits.h"
#include "codec/value.h"
#include "model/row_name.h"

static bool key_is_blank(const Datasource *datasource, const Slice *values)
{
    const FieldList *key = &datasource->key;
    for (size_t i = 0; i < key->count; i++) {
        Cursor value;
        const Field *field = &structure_fields(datasource->structure)[key->at[i]];
        if (value_open(field, values[key->at[i]], &value) &&
            ((field->type.form != FORM_STRING && field->type.form != FORM_BYTES) || cursor_long(&value) > 0))
            return false;
    }
    return true;
}

bool row_document(const Datasource *datasource, const Slice *values, Buffer *name, Error **error)
{
    name->size = 0;
    row_name_put(datasource, &datasource->key, values, name);
    if (key_is_blank(datasource, values)) {
        error_raise(error, ERROR_FAILED, "no_row_key", "{field}: is empty, but it is the row's key",
                    fact_text("field", structure_field_name(datasource->structure, datasource->key.at[0])));
        return error_hint(error, "give the row a key, or leave it out if it is a footer or a row of totals");
    }
    return name->size <= IMAGE_NAME_BYTES_MAX ||
           error_raise(error, ERROR_FAILED, "key_too_large", "the row's key takes more than {limit} bytes",
                       fact_number("limit", IMAGE_NAME_BYTES_MAX));
}
