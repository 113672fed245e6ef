#include "codec/fingerprint.h"

#include "codec/schema.h"

#define EMPTY_FINGERPRINT UINT64_C(0xc15d213aa4d7a795)

static const uint8_t marker[] = {0xc3, 0x01};

static uint64_t remainders[UINT8_MAX + 1];

__attribute__((constructor)) static void tabulate_remainders(void)
{
    for (size_t byte = 0; byte <= UINT8_MAX; byte++) {
        uint64_t sum = byte;
        for (int bit = 0; bit < 8; bit++)
            sum = (sum >> 1) ^ (sum & 1 ? EMPTY_FINGERPRINT : 0);
        remainders[byte] = sum;
    }
}

uint64_t fingerprint_of_bytes(Slice bytes)
{
    uint64_t sum = EMPTY_FINGERPRINT;
    for (size_t i = 0; i < bytes.size; i++)
        sum = (sum >> 8) ^ remainders[(uint8_t)(sum ^ bytes.data[i])];
    return sum;
}

// NOLINTBEGIN(misc-no-recursion): jansson bounds the depth

static bool put_canonical(const json_t *schema, const char *enclosing, Buffer *out);

static bool put_symbol(const json_t *symbol, const char *enclosing G_GNUC_UNUSED, Buffer *out)
{
    if (!schema_name_valid(schema_string(symbol), false))
        return false;
    buffer_printf(out, "\"%s\"", schema_string(symbol));
    return true;
}

static bool put_field(const json_t *field, const char *enclosing, Buffer *out)
{
    buffer_append_text(out, "{\"name\":");
    bool valid = put_symbol(json_object_get(field, "name"), enclosing, out);
    buffer_append_text(out, ",\"type\":");
    valid = valid && put_canonical(json_object_get(field, "type"), enclosing, out);
    buffer_append_byte(out, '}');
    return valid;
}

static bool put_list(const json_t *list, bool (*put)(const json_t *, const char *, Buffer *),
                     const char *enclosing, Buffer *out)
{
    buffer_append_byte(out, '[');
    for (size_t i = 0; i < json_array_size(list); i++) {
        buffer_append_text(out, i > 0 ? "," : "");
        if (!put(json_array_get(list, i), enclosing, out))
            return false;
    }
    buffer_append_byte(out, ']');
    return json_is_array(list);
}

static bool put_definition(const json_t *schema, const char *type, const char *enclosing, Buffer *out)
{
    g_autofree char *name = schema_definition_name(schema, enclosing);
    if (name == NULL)
        return false;
    buffer_printf(out, "{\"name\":\"%s\",\"type\":\"%s\",", name, type);
    bool valid = false;
    if (g_str_equal(type, "record")) {
        buffer_append_text(out, "\"fields\":");
        valid = put_list(json_object_get(schema, "fields"), put_field, name, out);
    } else if (g_str_equal(type, "enum")) {
        buffer_append_text(out, "\"symbols\":");
        valid = put_list(json_object_get(schema, "symbols"), put_symbol, name, out);
    } else {
        const json_t *size = json_object_get(schema, "size");
        buffer_printf(out, "\"size\":%" JSON_INTEGER_FORMAT, json_integer_value(size));
        valid = json_is_integer(size);
    }
    buffer_append_byte(out, '}');
    return valid;
}

static bool put_collection(const json_t *schema, const char *type, const char *enclosing, Buffer *out)
{
    const char *member = g_str_equal(type, "array") ? "items" : "values";
    buffer_printf(out, "{\"type\":\"%s\",\"%s\":", type, member);
    bool valid = put_canonical(json_object_get(schema, member), enclosing, out);
    buffer_append_byte(out, '}');
    return valid;
}

static bool put_canonical(const json_t *schema, const char *enclosing, Buffer *out)
{
    if (json_is_array(schema))
        return put_list(schema, put_canonical, enclosing, out);
    const char *type = json_is_object(schema) ? schema_member(schema, "type") : schema_string(schema);
    if (!schema_name_valid(type, true))
        return false;
    if (g_str_equal(type, "record") || g_str_equal(type, "enum") || g_str_equal(type, "fixed"))
        return put_definition(schema, type, enclosing, out);
    if (g_str_equal(type, "array") || g_str_equal(type, "map"))
        return put_collection(schema, type, enclosing, out);
    g_autofree char *name = schema_reference_name(type, schema_primitive(type) ? "" : enclosing);
    buffer_printf(out, "\"%s\"", name);
    return true;
}

// NOLINTEND(misc-no-recursion)

bool fingerprint_of_schema(const char *schema, uint64_t *fingerprint, Error **error)
{
    json_auto_t *json = json_loads(schema, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
    g_auto(Buffer) canonical = {0};
    if (!put_canonical(json, "", &canonical))
        return error_raise(error, ERROR_USAGE, "invalid_schema", "the text is not an Avro schema");
    *fingerprint = fingerprint_of_bytes(buffer_slice(&canonical));
    return true;
}

void single_object_put_header(Buffer *out, uint64_t fingerprint)
{
    uint64_t little = GUINT64_TO_LE(fingerprint);
    buffer_append(out, slice_of(marker, sizeof marker));
    buffer_append(out, slice_of(&little, sizeof little));
}

bool single_object_split(Slice message, uint64_t *fingerprint, Slice *body)
{
    if (message.size < SINGLE_OBJECT_HEADER_BYTES || memcmp(message.data, marker, sizeof marker) != 0)
        return false;
    uint64_t little = 0;
    memcpy(&little, message.data + sizeof marker, sizeof little);
    *fingerprint = GUINT64_FROM_LE(little);
    *body = slice_of(message.data + SINGLE_OBJECT_HEADER_BYTES, message.size - SINGLE_OBJECT_HEADER_BYTES);
    return true;
}
