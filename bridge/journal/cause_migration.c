/* From a reason of format 1 to its cause. Such a reason is a place and then a sentence:
 *
 *     changes.items[0].after.price: "1.234" is not a decimal number
 *     items[2]: price: is missing, and the field has no default
 *
 * The patterns are the sentences as format 1 stored them, so they stay when a message is reworded. */
#include "journal/cause.h"

/* A star stands for any text. The first pattern that matches the whole sentence counts. A sentence that
 * starts with a quoted value is known by its end, and any other by its start, so no value can pass for one.
 */
static const struct {
    const char *pattern;
    const char *code;
} sentences[] = {
    {"is an unknown field", "unknown_field"},
    {"invalid JSON: *", "invalid_json"},
    {"expected *, found *", "wrong_type"},
    {"is null, but the field is not nullable", "null_value"},
    {"is missing, so this is no change event of Debezium's*", "not_a_change_event"},
    {"is missing, and the message's key is not valid UTF-8", "invalid_utf8"},
    {"is missing*", "value_missing"},
    {"is given twice", "given_twice"},
    {"has the same key *", "same_key"},
    {"has neither a before nor an after image", "no_image"},
    {"the key figure * cannot be negated as *", "cannot_negate"},
    {"the product has more than * digits", "too_many_digits"},
    {"the message is a tombstone*", "tombstone"},
    {"the message has no key*", "no_key"},
    {"the message's key is empty", "no_key"},
    {"the message's key has several fields*", "ambiguous_key"},
    {"the message's key is not valid UTF-8", "invalid_utf8"},
    {"the text is not valid UTF-8", "invalid_utf8"},
    {"the bytes are not valid UTF-8*", "invalid_utf8"},
    {"the text is not a UUID", "not_a_uuid"},
    {"the bytes are not a decimal*", "not_a_decimal"},
    {"the byte * is not a boolean", "not_a_boolean"},

    {"unknown framing: *", "unknown_framing"},
    {"the header *: unknown framing: *", "unknown_framing"},
    {"unknown schema fingerprint *", "unknown_schema"},
    {"the schema registry does not know *", "unknown_schema"},
    {"the schema id * is larger than any *", "unknown_schema"},
    {"the schema * cannot be read: *", "unreadable_schema"},
    {"the schema refers to more than *", "unreadable_schema"},
    {"the schema id * is larger than * bytes", "unreadable_schema"},
    {"the schema id * is of the type *, not Avro", "unreadable_schema"},
    {"version * of the subject *", "unreadable_schema"},
    {"the data is cut short or malformed", "malformed_avro"},
    {"the union has no branch *", "malformed_avro"},
    {"the length *", "malformed_avro"},
    {"a block's count is *, more than *", "too_large"},
    {"a block's *", "malformed_avro"},

    {"the posting has * bytes, more than *", "too_large"},
    {"the posting's rows take more than *", "too_large"},
    {"the document's rows take more than *", "too_large"},
    {"the confirmation has * bytes", "too_large"},
    {"the row takes * bytes, more than *", "too_large"},
    {"the rows read more than *", "too_large"},
    {"makes the row take more than *", "too_large"},
    {"the data has more than *", "too_large"},
    {"the data takes more than *", "too_large"},
    {"the data nests deeper than *", "too_large"},
    {"has more than * bytes", "invalid_id"},
    {"must have 1 to * bytes", "invalid_id"},
    {"must be *", "invalid_signal"},
    {"one has no name", "invalid_signal"},

    {"Debezium left the value out as unchanged, but the row has no stored image", CODE_VALUE_LEFT_OUT},
    {"is part of the key, but Debezium left it out*", "key_left_out"},
    {"neither `before` nor the message's key has *", "no_row_key"},
    {"no datasource has the topic *", "unknown_topic"},
    {"the table was truncated, *", CODE_TRUNCATE_OUT_OF_TURN},
    {"field *: * cannot be converted exactly to *", "inconvertible"},
    {"field *: the enum loses the symbol *", "inconvertible"},
    {"field *: is not in these rows, and has no default", "inconvertible"},

    {"* is missing, and the field has no default", "value_missing"},
    {"* is not an integer", "not_an_integer"},
    {"* is not a decimal number", "not_a_decimal"},
    {"* is not a number", "not_a_number"},
    {"* is no number, by the message's schema", "not_a_number"},
    {"* is not true or false", "not_a_boolean"},
    {"* is not a symbol of the enum", "not_a_symbol"},
    {"* is not a UUID", "not_a_uuid"},
    {"* is not base64", "not_base64"},
    {"* is not null", "wrong_type"},
    {"* is not bytes: it has a character above U+00FF", "not_bytes"},
    {"* is not bytes, by the message's schema; use `binary.handling.mode=bytes`", "not_bytes"},
    {"* has too many bits for a number", "out_of_range"},
    {"* is not a decimal of up to 38 digits", "not_a_decimal"},
    {"* has more than * decimal places", "too_many_places"},
    {"* has more than * digits before the decimal point", "too_many_digits"},
    {"* set the application's `decimals` to base64 or string", "unknown_decimal_encoding"},
    {"* give the column a decimal field with its own scale", "unknown_scale"},
    {"* list the field under the datasource's `time_units`, with ms, us or ns", "unknown_time_unit"},
    {"* is not within a day; a field of type long would take the number", "out_of_range"},
    {"* left over after the posting", "malformed_avro"},
    {"* has finer digits than * holds", "time_too_fine"},
    {"* has an offset, which * cannot hold", "time_has_offset"},
    {"* is not a valid * like *", "invalid_time"},
    {"* is out of range for *", "out_of_range"},
    {"* by the message's schema, but the field is a *", "wrong_type"},
    {"* has * bytes, more than *", "too_large"},
    {"* has * bytes, not *", "not_bytes"},
};

static Slice after(Slice text, size_t bytes)
{
    return slice_of(text.data + bytes, text.size - bytes);
}

static bool matches(const char *pattern, Slice text)
{
    size_t size = strcspn(pattern, "*");
    if (text.size < size || memcmp(text.data, pattern, size) != 0)
        return false;
    while (pattern[size] == '*') {
        text = after(text, size);
        pattern += size + 1;
        size = strcspn(pattern, "*");
        if (pattern[size] == '\0')
            return text.size >= size && memcmp(text.data + text.size - size, pattern, size) == 0;
        const uint8_t *found = memmem(text.data, text.size, pattern, size);
        if (found == NULL)
            return false;
        text = after(text, (size_t)(found - text.data));
    }
    return text.size == size;
}

/* NULL if the text is none of the sentences. With `by_start`, only those count that start with our words. */
static const char *code_of(Slice text, bool by_start)
{
    for (size_t i = 0; i < G_N_ELEMENTS(sentences); i++) {
        if (by_start && sentences[i].pattern[0] == '*')
            break;
        if (matches(sentences[i].pattern, text))
            return sentences[i].code;
    }
    return NULL;
}

/* The text up to the first of these characters. */
static Slice until(Slice text, const char *characters)
{
    size_t size = 0;
    while (size < text.size && strchr(characters, text.data[size]) == NULL)
        size++;
    return slice_of(text.data, size);
}

static bool spells(Slice text, const char *word)
{
    return slice_equal(text, slice_of_text(word));
}

/* A place like changes.DATASOURCE[INDEX].SIDE.FIELD, which may end after any of these. */
static void read_change_place(Slice place, Cause *cause)
{
    Slice rest = after(place, strlen("changes."));
    cause->datasource = until(rest, ".[");
    for (int dots = 0; dots < 2; dots++)
        rest = after(rest, MIN(until(rest, ".").size + 1, rest.size));
    cause->field = rest;
}

/* Of a path in Avro data, like items[0].price. */
static Slice last_name(Slice place)
{
    const uint8_t *dot = memrchr(place.data, '.', place.size);
    return dot ? after(place, (size_t)(dot + 1 - place.data)) : place;
}

/* The first place that is no row, side or key is the field; a later one is its path in the document. */
static void read_place(Slice place, Cause *cause)
{
    bool outer = place.data[place.size - 1] == ']' || spells(place, "before") || spells(place, "after") ||
                 spells(place, "the message's key");
    if (slice_has_prefix(place, "changes."))
        read_change_place(place, cause);
    else if (!outer && cause->field.size == 0)
        cause->field = last_name(place);
}

/* The place with which the text starts, or nothing. An unknown name is the user's, and may be any text. */
static Slice first_place(Slice text)
{
    const uint8_t *colon = memmem(text.data, text.size, ": ", 2);
    if (colon == NULL || text.data[0] == '"')
        return (Slice){0};
    return slice_of(text.data, (size_t)(colon - text.data));
}

/* The unknown name is no field, and right after "changes." it is no datasource either. */
static void drop_unknown_name(Slice reason, Cause *cause)
{
    cause->field = (Slice){0};
    if (!matches("changes.*[*].*", reason))
        cause->datasource = (Slice){0};
}

Cause cause_migrate(Slice reason)
{
    Cause cause = {.code = slice_of_text("unrecognized")};
    if (reason.size == 0)
        return cause;
    Slice text = reason;
    const char *code;
    while ((code = code_of(text, true)) == NULL) {
        Slice place = first_place(text);
        if (place.size == 0) {
            code = code_of(text, false);
            break;
        }
        read_place(place, &cause);
        text = after(text, place.size + strlen(": "));
    }
    if (code == NULL)
        return cause;
    cause.code = slice_of_text(code);
    if (cause_is(&cause, "unknown_field"))
        drop_unknown_name(reason, &cause);
    if (cause_is(&cause, "inconvertible")) {
        cause.datasource = cause.field;
        cause.field = until(after(text, strlen("field ")), ":");
    }
    return cause;
}
