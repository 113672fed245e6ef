#include "journal/record.h"

#include "codec/fingerprint.h"

#define NO_FORMAT ((RecordFormat)0)

static const uint64_t *fingerprints_of(RecordType *type)
{
    if (g_once_init_enter(&type->compiled)) {
        for (RecordFormat format = RECORD_FORMAT_1; format <= RECORD_FORMAT_NEWEST; format++) {
            const char *schema = record_schema(type, format);
            bool valid = schema == NULL || fingerprint_of_schema(schema, &type->fingerprints[format], NULL);
            g_assert(valid);
        }
        g_once_init_leave(&type->compiled, 1);
    }
    return type->fingerprints;
}

const char *record_schema(const RecordType *type, RecordFormat format)
{
    while (format > RECORD_FORMAT_1 && type->schemas[format] == NULL)
        format--;
    return type->schemas[format];
}

void record_encode(RecordType *type, RecordFormat format, const void *record, Buffer *out)
{
    g_assert(record_schema(type, format) != NULL);
    out->size = 0;
    single_object_put_header(out, fingerprints_of(type)[format]);
    type->wire(&(Wire){.out = out, .format = format}, (void *)record);
}

/* The first format that has this schema. */
static RecordFormat format_of(RecordType *type, uint64_t fingerprint)
{
    for (RecordFormat format = RECORD_FORMAT_1; format <= RECORD_FORMAT_NEWEST; format++) {
        if (type->schemas[format] != NULL && fingerprints_of(type)[format] == fingerprint)
            return format;
    }
    return NO_FORMAT;
}

bool record_is(RecordType *type, Slice bytes)
{
    uint64_t fingerprint;
    Slice body;
    return single_object_split(bytes, &fingerprint, &body) && format_of(type, fingerprint) != NO_FORMAT;
}

bool record_decode(RecordType *type, Slice bytes, void *record, Error **error)
{
    uint64_t fingerprint;
    Slice body;
    if (!single_object_split(bytes, &fingerprint, &body))
        return error_raise(error, ERROR_INCONSISTENT, "record_foreign",
                           "the {record} record was not written by deltaq", fact_text("record", type->name));
    Wire wire = {.in = cursor_of(body), .format = format_of(type, fingerprint)};
    if (wire.format == NO_FORMAT) {
        error_raise(error, ERROR_REFUSED, CODE_RECORD_NEWER,
                    "the {record} record has a format that this deltaq does not know",
                    fact_text("record", type->name));
        return error_hint(error, "run the newer deltaq that wrote it");
    }
    type->wire(&wire, record);
    if (wire.in.broken || cursor_left(&wire.in) > 0)
        return error_raise(error, ERROR_INCONSISTENT, "record_damaged", "the {record} record is damaged",
                           fact_text("record", type->name));
    return true;
}
