#include "lane/held_list.h"

#include "base/limits.h"
#include "codec/row.h"
#include "journal/event.h"
#include "journal/kinds.h"
#include "journal/layout.h"
#include "journal/layout_records.h"
#include "journal/topic_plan.h"
#include "kafka/scan.h"
#include "lane/staged.h"
#include "posting/decoder.h"

struct HeldList {
    int32_t lane;
    bool contents;
    GTree *records; /* key to GBytes; the keys of holds sort by their numbers */
    GTreeNode *next;
    LayoutRecords *layouts;
    Buffer body;   /* of the last posting, if that has pieces */
    Decoder *avro; /* NULL for an application that takes JSON */
};

static int compare_keys(const void *a, const void *b, G_GNUC_UNUSED void *unused)
{
    return strcmp(a, b);
}

static bool take_record(HeldList *list, const HeldFilter *filter, const Message *message, Error **error)
{
    if (!journal_check_record(message->key, message->value, error))
        return false;
    g_autofree char *key = slice_dup(message->key);
    bool is_hold = key != NULL && g_str_has_prefix(key, HELD_KEY);
    if (list->contents)
        layout_records_take(list->layouts, message->key, message->value);
    if (!is_hold && !(list->contents && slice_has_prefix(message->key, PIECE_KEY)))
        return true;
    Slice value = message->value;
    g_auto(Buffer) brief = {0};
    if (is_hold && value.data != NULL) {
        HeldPosting posting = {0};
        if (!record_decode(&held_type, value, &posting, error))
            return false;
        posting.body.size = list->contents ? posting.body.size : 0;
        record_encode(&held_type, RECORD_FORMAT_NEWEST, &posting, &brief);
        value = held_filter_matches(filter, &posting) ? buffer_slice(&brief) : (Slice){0};
    }
    if (value.data == NULL)
        g_tree_remove(list->records, key);
    else
        g_tree_replace(list->records, g_steal_pointer(&key), g_bytes_new(value.data, value.size));
    return true;
}

HeldList *held_list_read(const Bridge *bridge, const Application *application, int32_t lane,
                         const HeldFilter *filter, bool contents, Error **error)
{
    g_autoptr(HeldList) list = g_new(HeldList, 1);
    *list = (HeldList){.lane = lane,
                       .contents = contents,
                       .records = g_tree_new_full(compare_keys, NULL, g_free, (GDestroyNotify)g_bytes_unref),
                       .layouts = layout_records_new()};
    if (application->encoding != ENCODING_JSON)
        list->avro = decoder_new(application, application->encoding, PART_VALUE);
    g_autofree char *topic = topic_state(bridge->config, application);
    OffsetRange stable;
    if (!kafka_reader_stable_offsets(bridge->reader, topic, lane, &stable, error))
        return NULL;
    Scan scan = scan_of_latest(bridge->reader, topic, lane, stable);
    for (const Fetched *record; scan_next(&scan, &record, error);) {
        if (record == NULL) {
            list->next = g_tree_lower_bound(list->records, HELD_KEY);
            return g_steal_pointer(&list);
        }
        if (!take_record(list, filter, &record->message, error))
            break;
    }
    return NULL;
}

void held_list_free(HeldList *list)
{
    if (list == NULL)
        return;
    g_tree_unref(list->records);
    layout_records_free(list->layouts);
    buffer_release(&list->body);
    g_clear_pointer(&list->avro, decoder_free);
    g_free(list);
}

static void join_pieces(HeldList *list, HeldPosting *posting)
{
    list->body.size = 0;
    buffer_append(&list->body, posting->body);
    for (int64_t piece = 1; piece <= posting->pieces; piece++) {
        GBytes *bytes = g_tree_lookup(list->records, held_piece_key(posting->number, piece).text);
        buffer_append(&list->body, slice_of_bytes(bytes));
    }
    posting->body = buffer_slice(&list->body);
}

bool held_list_next(HeldList *list, HeldPosting *posting)
{
    if (list->next == NULL || !g_str_has_prefix(g_tree_node_key(list->next), HELD_KEY))
        return false;
    *posting = (HeldPosting){0};
    record_decode(&held_type, slice_of_bytes(g_tree_node_value(list->next)), posting, NULL);
    if (list->contents && posting->pieces > 0)
        join_pieces(list, posting);
    list->next = g_tree_node_next(list->next);
    return true;
}

static json_t *text_json(Slice bytes)
{
    if (bytes.data == NULL)
        return json_null();
    g_autofree char *text = g_utf8_make_valid((const char *)bytes.data, (gssize)bytes.size);
    return json_string(text);
}

/* Each record repeats its fields' names, so this can be far more than the Avro has. */
static int64_t text_bytes(const Token *value)
{
    int64_t bytes = 0;
    for (const Token *token = value; token < token_next(value); token++)
        bytes += token->kind < TOKEN_ARRAY ? token->size : 0;
    return bytes;
}

/* As text, so that no number is rounded. It is left out if the Avro cannot be read. */
static void add_decoded(json_t *object, Decoder *decoder, Slice value, Cursor header_bytes)
{
    g_autoptr(GArray) headers = staged_get_headers(header_bytes);
    Message message = {
        .value = value, .headers = (MessageHeader *)headers->data, .header_count = headers->len};
    const Token *token = value.size <= POSTING_BYTES_MAX ? decoder_read(decoder, &message, NULL) : NULL;
    if (token == NULL || text_bytes(token) > POSTING_BYTES_MAX)
        return;
    g_auto(Buffer) json = {0};
    token_put_json(token, &json);
    json_object_set_new(object, "value_json", text_json(buffer_slice(&json)));
}

static void add_value(const HeldList *list, json_t *object, Slice message)
{
    Slice key, value;
    Cursor headers = staged_get_message(message, &key, &value);
    if (list->avro != NULL && value.data != NULL)
        add_decoded(object, list->avro, value, headers);
    if (value.data == NULL || g_utf8_validate_len((const char *)value.data, value.size, NULL)) {
        json_object_set_new(object, "value", text_json(value));
        return;
    }
    g_autofree char *base64 = g_base64_encode(value.data, value.size);
    json_object_set_new(object, "value_base64", json_string(base64));
}

static void add_group(json_t *by_datasource, Slice layout, const RowGroup *group, bool stated)
{
    Slice name = {0};
    g_autoptr(Structure) structure = layout_structure(layout, group->datasource, stated, &name);
    if (structure == NULL)
        return;
    g_autofree char *datasource = slice_dup(name);
    g_autofree Slice *values = g_new(Slice, structure_field_count(structure));
    if (json_object_get(by_datasource, datasource) == NULL)
        json_object_set_new(by_datasource, datasource, json_array());
    for (Cursor rows = cursor_of(group->bytes);
         cursor_left(&rows) > 0 && row_split(structure, &rows, values, NULL);) {
        g_auto(Buffer) text = {0};
        buffer_append_byte(&text, '{');
        row_put_json_members(structure, values, &text);
        buffer_append_byte(&text, '}');
        json_array_append_new(json_object_get(by_datasource, datasource),
                              json_loadb((const char *)text.data, text.size, JSON_ALLOW_NUL, NULL));
    }
}

static void add_contents(const HeldList *list, const HeldPosting *posting, json_t *object)
{
    if (posting->state == HOLD_REJECTED) {
        add_value(list, object, posting->body);
        return;
    }
    Slice layout = layout_records_find(list->layouts, (uint64_t)posting->layout);
    json_t *rows = json_object();
    Cursor groups = cursor_of(posting->body);
    if (posting->stated)
        staged_get_state(&groups);
    while (cursor_left(&groups) > 0) {
        RowGroup group = staged_get_group(&groups);
        add_group(rows, layout, &group, posting->stated);
    }
    json_object_set_new(object, "rows", rows);
}

json_t *held_list_json(const HeldList *list, const HeldPosting *posting)
{
    json_t *object =
        json_pack("{so si si sI ss so so so so so}", "document", text_json(held_document(posting)), "lane",
                  list->lane, "partition", posting->partition, "offset", (json_int_t)posting->offset, "state",
                  hold_state_name(posting->state), "code", text_json(posting->cause.code), "facts",
                  cause_facts(&posting->cause), "reason", text_json(posting->reason), "id",
                  text_json(posting->id), "held_at", instant_json(posting->held_at_us));
    if (list->contents)
        add_contents(list, posting, object);
    return object;
}
