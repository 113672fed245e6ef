#include "posting/json_input.h"

#include "base/calendar.h"
#include "codec/field_error.h"
#include "codec/value.h"
#include "posting/json_image.h"
#include "posting/schema.h"

enum {
    MEMBER_CHANGES = HEAD_FIELDS,
    POSTING_MEMBERS,
};

struct JsonInput {
    const Application *application;
    Tokenizer *tokenizer;
    Strangers *strangers;
    Structure *head;
    Slice posting_names[POSTING_MEMBERS];
    Slice side_names[SIDES];
    Members datasources; /* the application's, then removed ones */
    Slice *datasource_names;
    JsonImage **converters; /* one per datasource */
    const Token **arrays;   /* one per name */
    const Token *changes;
    Slice *images[SIDES];
    Buffer scratch[SIDES];
};

JsonInput *json_input_new(const Application *application, Strangers *strangers)
{
    size_t count = application->datasources->len;
    JsonInput *input = g_new(JsonInput, 1);
    *input = (JsonInput){
        .application = application,
        .tokenizer = tokenizer_new(),
        .strangers = strangers,
        .head = posting_head_structure(),
        .posting_names[MEMBER_CHANGES] = slice_of_text("changes"),
        .side_names = {slice_of_text(side_name(SIDE_BEFORE)), slice_of_text(side_name(SIDE_AFTER))},
        .datasource_names = g_new(Slice, count),
        .converters = g_new(JsonImage *, count),
        .arrays = g_new(const Token *, count),
        .images = {image_new(application), image_new(application)},
    };
    for (size_t i = 0; i < HEAD_FIELDS; i++)
        input->posting_names[i] = structure_fields(input->head)[i].name;
    for (size_t slot = 0; slot < count; slot++) {
        input->datasource_names[slot] = slice_of_text(datasource_at(application, slot)->name);
        input->converters[slot] = json_image_new(datasource_at(application, slot), input->strangers);
    }
    input->datasources = (Members){input->datasource_names, count, "changes.", input->strangers};
    return input;
}

void json_input_free(JsonInput *input)
{
    for (size_t slot = 0; slot < input->application->datasources->len; slot++)
        json_image_free(input->converters[slot]);
    for (Side side = 0; side < SIDES; side++) {
        g_free(input->images[side]);
        buffer_release(&input->scratch[side]);
    }
    tokenizer_free(input->tokenizer);
    structure_free(input->head);
    g_free(input->datasource_names);
    g_free((void *)input->converters);
    g_free((void *)input->arrays);
    g_free(input);
}

void json_input_rename(JsonInput *input, const GPtrArray *names)
{
    for (guint slot = 0; slot < names->len; slot++)
        input->datasource_names[slot] = slice_of_text(names->pdata[slot]);
}

void json_input_admit(JsonInput *input, const GPtrArray *datasources)
{
    for (guint i = 0; i < datasources->len; i++) {
        const Datasource *earlier = datasources->pdata[i];
        int slot = datasource_slot(input->application, earlier->name);
        if (slot >= 0)
            json_image_admit(input->converters[slot], earlier->structure);
        else
            members_extend(&input->datasources, &input->datasource_names, &input->arrays,
                           slice_of_text(earlier->name));
    }
}

/* Many clocks print nanoseconds. This is no business value, so they are dropped rather than refused. */
static bool read_posted_at(JsonInput *input, const Token *token, Head *head, Error **error)
{
    const Field *field = &structure_fields(input->head)[HEAD_POSTED_AT];
    head->dated = !token_is_absent(token);
    if (!head->dated)
        return true;
    if (token->kind == TOKEN_STRING) {
        CalendarResult result =
            calendar_parse_timestamp(token_text(token), field->type.places, false, &head->posted_at_us);
        if (result == CALENDAR_OK || result == CALENDAR_TOO_FINE)
            return true;
    }
    Buffer *scratch = &input->scratch[SIDE_BEFORE];
    scratch_clear(scratch);
    if (!value_from_token(field, token, false, scratch, error))
        return error_in_field(error, slice_of_text("posted_at"));
    Cursor value;
    value_open(field, buffer_slice(scratch), &value);
    head->posted_at_us = cursor_long(&value);
    return true;
}

bool json_input_head(JsonInput *input, Slice posting, Head *head, Error **error)
{
    const Token *object = token_parse(input->tokenizer, posting, error);
    return object != NULL && json_input_enter(input, object, head, error);
}

bool json_input_enter(JsonInput *input, const Token *object, Head *head, Error **error)
{
    const Token *tokens[POSTING_MEMBERS];
    Members members = {input->posting_names, POSTING_MEMBERS, "", input->strangers};
    if (!members_match(&members, object, tokens, error))
        return false;
    input->changes = tokens[MEMBER_CHANGES];
    return token_identifier(tokens[HEAD_DOCUMENT], "document", &head->document, error) &&
           read_posted_at(input, tokens[HEAD_POSTED_AT], head, error) &&
           token_identifier(tokens[HEAD_ID], "id", &head->id, error);
}

bool json_input_document(JsonInput *input, Slice posting, Slice *document, Error **error)
{
    const Token *object = token_parse(input->tokenizer, posting, error);
    const Token *token = NULL;
    /* With a first stranger already there, passing the other members allocates nothing. */
    Strangers ignored = {.policy = UNKNOWN_FIELDS_IGNORE, .first = ""};
    Members members = {&input->posting_names[HEAD_DOCUMENT], 1, "", &ignored};
    return object != NULL && members_match(&members, object, &token, error) &&
           token_identifier(token, "document", document, error);
}

static bool read_image(JsonInput *input, const Token *token, Change *change, Side side, Error **error)
{
    change->images[side] = token_is_absent(token) ? NULL : input->images[side];
    if (token_is_absent(token))
        return true;
    if (token->kind != TOKEN_OBJECT) {
        token_unexpected(token, "an object", error);
        error_prefix(error, "%s", side_name(side));
        return change_blame_member(change, error);
    }
    return json_image_read(input->converters[change->slot], token, side, input->images[side],
                           &input->scratch[side], error) ||
           change_blame_field(change, side, error);
}

static bool read_change(JsonInput *input, const Token *token, Change *change, Error **error)
{
    if (token->kind != TOKEN_OBJECT) {
        token_unexpected(token, "an object", error);
        return change_blame(change, error);
    }
    const Token *images[SIDES];
    Members members = {input->side_names, SIDES, "", input->strangers};
    if (!members_match(&members, token, images, error))
        return change_blame_member(change, error);
    return read_image(input, images[SIDE_BEFORE], change, SIDE_BEFORE, error) &&
           read_image(input, images[SIDE_AFTER], change, SIDE_AFTER, error);
}

static bool read_array(JsonInput *input, uint32_t slot, ChangeSink sink, void *context, Error **error)
{
    const Token *array = input->arrays[slot];
    Change change = {.datasource = datasource_at(input->application, slot), .slot = slot};
    if (token_is_absent(array))
        return true;
    if (array->kind != TOKEN_ARRAY) {
        token_unexpected(array, "an array", error);
        error_add_fact(error, fact_text("datasource", change.datasource->name));
        return error_prefix(error, "changes.%s", change.datasource->name);
    }
    for (const Token *token = array + 1; token < token_next(array); token = token_next(token), change.index++)
        if (!read_change(input, token, &change, error) || !sink(context, &change, error))
            return false;
    return true;
}

bool json_input_changes(JsonInput *input, ChangeSink sink, void *context, Error **error)
{
    if (input->changes == NULL)
        return error_raise(error, ERROR_FAILED, "value_missing", "{field}: is missing",
                           fact_text("field", "changes"));
    if (input->changes->kind != TOKEN_OBJECT) {
        token_unexpected(input->changes, "an object", error);
        return error_in_field(error, slice_of_text("changes"));
    }
    if (!members_match(&input->datasources, input->changes, input->arrays, error))
        return changes_blame_member(error);
    for (uint32_t slot = 0; slot < input->application->datasources->len; slot++)
        if (!read_array(input, slot, sink, context, error))
            return false;
    return true;
}
