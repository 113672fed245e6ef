#include "posting/state.h"

#include "base/decimal.h"
#include "base/limits.h"
#include "model/row_name.h"

void state_wire(Wire *wire, State *state)
{
    wire_int(wire, &state->kind, STATE_NOTHING);
    wire_bytes(wire, &state->name);
    wire_bytes(wire, &state->former);
    wire_long(wire, &state->posted_at_us);
    wire_bytes(wire, &state->version);
    wire_bytes(wire, &state->unavailable);
    wire_long(wire, &state->print);
    wire_long(wire, &state->order);
}

bool state_is_older(const State *state, Slice version)
{
    Decimal own = 0, other = 0;
    return decimal_from_bytes(state->version, &own) && decimal_from_bytes(version, &other) && own < other;
}

static bool check_length(const char *what, size_t bytes, Error **error)
{
    return bytes <= IMAGE_NAME_BYTES_MAX ||
           error_raise(error, ERROR_FAILED, "too_large", "{what} has {bytes} bytes, more than {limit}",
                       fact_text("what", what), fact_number("bytes", (int64_t)bytes),
                       fact_number("limit", IMAGE_NAME_BYTES_MAX));
}

bool state_name_document(Slice document, Buffer *name, Error **error)
{
    name->size = 0;
    buffer_append_text(name, DOCUMENT_KEY);
    buffer_append(name, document);
    return check_length("the document's name", document.size, error);
}

void state_name_table(const Datasource *datasource, Buffer *name)
{
    name->size = 0;
    buffer_append_text(name, ROW_KEY);
    buffer_append_text(name, datasource->name);
    buffer_append_byte(name, '/');
}

Slice state_table(Slice name)
{
    size_t start = strlen(ROW_KEY);
    const uint8_t *end =
        slice_has_prefix(name, ROW_KEY) ? memchr(name.data + start, '/', name.size - start) : NULL;
    return end ? slice_of(name.data, (size_t)(end + 1 - name.data)) : (Slice){0};
}

bool state_name_row(const Datasource *datasource, const Slice *values, Buffer *name, Error **error)
{
    state_name_table(datasource, name);
    size_t start = name->size;
    row_name_put(datasource, &datasource->key, values, name);
    return check_length("the row's key", name->size - start, error);
}

Slice state_document(Slice name)
{
    size_t start = strlen(DOCUMENT_KEY);
    return slice_has_prefix(name, DOCUMENT_KEY) ? slice_of(name.data + start, name.size - start) : (Slice){0};
}
