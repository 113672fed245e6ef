#include "monitor/reason.h"

static const struct {
    const char *code;
    const char *phrase;
} phrases[] = {
    {"invalid_json", "is not valid JSON"},
    {"wrong_type", "has the wrong type"},
    {"unknown_field", "has an unknown field"},
    {"value_missing", "is missing"},
    {"given_twice", "is given twice"},
    {"null_value", "is null, but the field is not nullable"},
    {"too_many_places", "has too many decimal places"},
    {"too_many_digits", "has too many digits"},
    {"out_of_range", "is out of range"},
    {"not_an_integer", "is not an integer"},
    {"not_a_decimal", "is not a decimal"},
    {"not_a_number", "is not a number"},
    {"not_a_boolean", "is not true or false"},
    {"not_a_symbol", "is not a symbol of the enum"},
    {"not_a_uuid", "is not a UUID"},
    {"not_base64", "is not base64"},
    {"not_bytes", "is not bytes that fit the field"},
    {"invalid_time", "is not a valid date, time or duration"},
    {"time_too_fine", "has finer digits than its type holds"},
    {"time_has_offset", "has an offset, which its type cannot hold"},
    {"cannot_negate", "cannot be negated"},
    {"same_key", "has two rows with the same key"},
    {"no_image", "has neither a before nor an after image"},
    {"tombstone", "is a tombstone"},
    {"no_key", "has no Kafka key"},
    {"ambiguous_key", "has a Kafka key of several fields"},
    {"invalid_id", "has an id that is empty or too long"},
    {"invalid_signal", "is no valid confirmation or end of a transaction"},
    {"invalid_utf8", "is not valid UTF-8"},
    {"unknown_framing", "is not in the configured encoding"},
    {"unknown_schema", "has an unknown schema"},
    {"unreadable_schema", "has a schema that cannot be read"},
    {"malformed_avro", "is cut short or malformed"},
    {"too_large", "is too large"},
    {"inconvertible", "cannot be converted to the present structure"},
    {"not_a_change_event", "is no change event of Debezium's"},
    {"unknown_topic", "is from a topic that no datasource has"},
    {"no_row_key", "does not give its row's key"},
    {"key_left_out", "is part of the key, and Debezium left it out"},
    {"unknown_time_unit", "is a time with no unit"},
    {"unknown_decimal_encoding", "is a decimal in an unknown encoding"},
    {"unknown_scale", "is a decimal of unknown scale"},
    {"document_in_other_lane", "has a document that also came to another lane"},
    {"posting_overtaken", "was overtaken by a later posting of its document"},
    {"tombstone_names_nothing", "is a tombstone whose key names no document"},
    {CODE_VALUE_LEFT_OUT, "lacks a value that Debezium left out, and has no stored image"},
    {CODE_TRUNCATE_OUT_OF_TURN, "is a truncate whose place among the rows is unknown"},
};

static const char *const by_state[] = {
    [HOLD_REJECTED] = "does not fit the configuration",
    [HOLD_UNCONFIRMED] = "waits for its confirmation",
    [HOLD_OVERDUE] = "was not confirmed in time",
    [HOLD_FAILED] = "has a confirmation that says it failed",
    [HOLD_UNDERIVED] = "has rows that cannot be worked out",
    [HOLD_TRANSACTION] = "waits for the rest of its source transaction",
    [HOLD_BEHIND] = "waits behind an earlier posting of its document",
};

static const char *phrase_of(const HeldPosting *posting)
{
    for (size_t i = 0; i < G_N_ELEMENTS(phrases); i++) {
        if (cause_is(&posting->cause, phrases[i].code))
            return phrases[i].phrase;
    }
    return by_state[posting->state];
}

/* A field's name may come from the posting's own schema. */
static bool is_configured(const Application *application, const char *name)
{
    bool found = g_strv_contains((const char *[]){"document", "id", "posted_at", "changes", NULL}, name);
    for (guint i = 0; !found && i < application->datasources->len; i++) {
        const Datasource *datasource = application->datasources->pdata[i];
        found = g_str_equal(datasource->name, name) || structure_find(datasource->structure, name) >= 0;
    }
    return found;
}

char *reason_without_values(const Application *application, const HeldPosting *posting)
{
    const Slice places[] = {posting->cause.field, posting->cause.datasource};
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        g_autofree char *name = slice_dup(places[i]);
        if (places[i].size > 0 && is_configured(application, name))
            return g_strdup_printf("%s: %s", name, phrase_of(posting));
    }
    return g_strdup(phrase_of(posting));
}
