/* A layout as Avro bytes, empty for the application's own, then a chunk of staged postings. */
#include "journal/layout.h"
#include "lane/staged.h"
#include "posting/change.h"
#include "sample.h"
#include "site.h"

static bool give_layout(void *context, G_GNUC_UNUSED uint64_t id, Buffer *layout, G_GNUC_UNUSED Error **error)
{
    const Slice *given = context;
    buffer_append(layout, *given);
    if (given->size == 0)
        layout_put(layout, site_application("changes"));
    return true;
}

static void convert(Layouts *layouts, RowGroup group)
{
    Error *error = NULL;
    int slot = NO_SLOT;
    const uint8_t *stored = group.bytes.data;
    if (!explained(layouts_find(layouts, 1, group.datasource, &slot, &error), &error) || slot == NO_SLOT ||
        !explained(layouts_convert(layouts, &group, &error), &error))
        return;
    /* Rows that need no conversion are passed on unread. */
    if (group.bytes.data != stored)
        check_rows(datasource_at(site_application("changes"), (size_t)slot)->structure, group.rows,
                   group.bytes);
}

static bool same_optional(Slice a, Slice b)
{
    return a.data == NULL || b.data == NULL ? a.data == b.data : slice_equal(a, b);
}

static void check_same_head(const Staged *a, const Staged *b)
{
    g_assert(a->kind == b->kind && a->offset == b->offset && a->timestamp_ms == b->timestamp_ms);
    g_assert(a->posted_at_us == b->posted_at_us && a->staged_at_us == b->staged_at_us);
    g_assert(a->unknown_fields == b->unknown_fields && a->group_count == b->group_count);
    g_assert(same_optional(a->key, b->key) && same_optional(a->id, b->id));
}

static void check_posting_body(const Staged *staged, Layouts *layouts)
{
    Cursor body = cursor_of(staged->body);
    State state = staged->kind == STAGED_STATE ? staged_get_state(&body) : (State){0};
    state_table(state.name);
    state_document(state.name);
    state_is_older(&state, state.former);
    g_autoptr(GArray) groups = g_array_new(false, false, sizeof(RowGroup));
    for (int64_t i = 0; i < staged->group_count && !body.broken; i++) {
        RowGroup group = staged_get_group(&body);
        g_array_append_val(groups, group);
        convert(layouts, group);
    }
    if (body.broken)
        return;
    g_auto(Buffer) chunk = {0};
    staged_put(&chunk, staged, &(Posting){.groups = (const void *)groups->data, .state = &state});
    Cursor written = cursor_of(buffer_slice(&chunk));
    Staged again = staged_get(&written);
    g_assert(!written.broken && cursor_left(&written) == 0 && again.body.size <= staged->body.size);
    check_same_head(staged, &again);
}

/* The message, and its headers. */
static GArray *read_rejected(const Staged *staged, Slice *reason, Message *message)
{
    Slice encoded;
    staged_get_rejection(staged->body, reason, &encoded);
    *message = (Message){.offset = staged->offset, .timestamp_ms = staged->timestamp_ms};
    return staged_get_headers(staged_get_message(encoded, &message->key, &message->value));
}

static void check_rejected(const Staged *staged)
{
    Slice reason;
    Message message, again;
    g_autoptr(GArray) headers = read_rejected(staged, &reason, &message);
    g_autofree char *text = text_from(reason);
    g_auto(Buffer) chunk = {0};
    Cause cause = staged_get_cause(staged);
    json_decref(cause_facts(&cause));
    g_autoptr(Error) error = NULL;
    error_raise(&error, ERROR_FAILED, "any", "{value}", fact_text("value", text));
    staged_put_rejection(&chunk, RECORD_FORMAT_NEWEST, &message, headers, error);
    Cursor written = cursor_of(buffer_slice(&chunk));
    Staged restaged = staged_get(&written);
    g_autoptr(GArray) headers_again = read_rejected(&restaged, &reason, &again);
    g_assert(same_optional(message.key, again.key) && same_optional(message.value, again.value));
    g_assert(headers->len == headers_again->len &&
             g_utf8_validate_len((char *)reason.data, reason.size, NULL));
}

static void run(Slice input)
{
    Cursor chunk = cursor_of(input);
    Slice layout = cursor_bytes(&chunk);
    g_autoptr(Layouts) layouts = layouts_new(site_application("changes"), give_layout, &layout);
    while (cursor_left(&chunk) > 0) {
        Staged staged = staged_get(&chunk);
        if (chunk.broken)
            return;
        g_assert(staged.kind <= STAGED_END);
        if (staged.kind == STAGED_REJECTED)
            check_rejected(&staged);
        else if (staged.kind == STAGED_END)
            staged_get_end(&staged);
        else
            check_posting_body(&staged, layouts);
    }
}

static void seed_with(InputSink sink, const Datasource *datasource, Slice layout)
{
    g_auto(Buffer) input = {0}, rows = {0};
    binary_put_bytes(&input, layout);
    sample_put(structure_text(datasource->structure), 0, &rows);
    sample_put(structure_text(datasource->structure), 1, &rows);
    Message message = {
        .offset = 7, .timestamp_ms = 5, .key = slice_of_text("k"), .value = slice_of_text("{")};
    State state = {STATE_ROWS, slice_of_text("row/every/7"), .version = slice_of_text("1")};
    Posting posting = {.groups = &(RowGroup){0, 2, buffer_slice(&rows)}, .state = &state};
    const StagedKind kinds[] = {STAGED_ROWS, STAGED_STATE, STAGED_CONFIRMED};
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        Staged head = staged_of(&message, kinds[i]);
        head.group_count = kinds[i] != STAGED_CONFIRMED;
        staged_put(&input, &head, &posting);
    }
    g_autoptr(GArray) headers = g_array_new(false, false, sizeof(MessageHeader));
    g_array_append_vals(headers, (MessageHeader[]){{"a", slice_of_text("b")}, {"c", {0}}}, 2);
    g_autoptr(Error) reason = NULL;
    error_raise(&reason, ERROR_FAILED, "value_missing", "changes.every[0].after.{field}: is missing",
                fact_text("field", "id"));
    for (RecordFormat format = RECORD_FORMAT_1; format <= RECORD_FORMAT_NEWEST; format++)
        staged_put_rejection(&input, format, &message, headers, reason);
    staged_put_end(&input, &message, &(TransactionEnd){slice_of_text("571"), 2, 9});
    sink(buffer_slice(&input));
}

static void seed(InputSink sink)
{
    seed_with(sink, site_datasource(), (Slice){0});
    g_autoptr(Application) earlier = application_new("changes");
    g_ptr_array_add(earlier->datasources, site_earlier_datasource());
    g_auto(Buffer) layout = {0};
    layout_put(&layout, earlier);
    seed_with(sink, datasource_at(earlier, 0), buffer_slice(&layout));
}

const Target chunk_target = {"chunk", run, seed};
