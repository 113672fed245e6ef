#include "messages.h"

#include <inttypes.h>

#define SOURCE_MS INT64_C(1800000000000)

static void put_fields(GString *text, int document, int slot, Row row, bool spoiled)
{
    g_string_append_printf(
        text, "\"doc\":%d,\"item\":%d,\"region\":%" PRId64 ",\"stamp\":%" PRId64 ",\"amount\":%" PRId64 "%s",
        document, slot, row.region, row.stamp, row.amount, spoiled ? ".5" : "");
}

static void put_row(GString *text, int document, int slot, Row row, bool spoiled)
{
    put_fields(g_string_append_c(text, '{'), document, slot, row, spoiled);
    g_string_append_c(text, '}');
}

void message_put_row(GString *text, int document, int slot, Row row)
{
    put_row(text, document, slot, row, false);
    g_string_append_c(text, '\n');
}

static void put_separator(GString *text)
{
    if (strchr("[{", text->str[text->len - 1]) == NULL)
        g_string_append_c(text, ',');
}

static void put_image(GString *text, const char *name, int document, int slot, Row row, bool spoiled)
{
    if (row.stamp == 0)
        return;
    put_separator(text);
    g_string_append_printf(text, "\"%s\":", name);
    put_row(text, document, slot, row, spoiled);
}

static void put_changes(GString *text, const Posting *posting, int spoiled_slot)
{
    g_string_append_printf(text, "{\"id\":%d,\"changes\":{\"head\":[", posting->number);
    for (int slot = 0; slot < SLOTS; slot++) {
        if (slot == 1)
            g_string_append(text, "],\"item\":[");
        if ((posting->changed & 1U << slot) == 0)
            continue;
        int from = posting->swapped && (slot == 1 || slot == 2) ? 3 - slot : slot;
        put_separator(text);
        g_string_append_c(text, '{');
        put_image(text, "before", posting->document, from, posting->before.slots[from], false);
        put_image(text, "after", posting->document, slot, posting->after.slots[slot], slot == spoiled_slot);
        g_string_append_c(text, '}');
    }
    g_string_append(text, "]}}");
}

static void put_document(GString *text, const Posting *posting, int spoiled_slot)
{
    g_string_append_printf(text, "{\"id\":%d,\"version\":%d,", posting->number, posting->number);
    put_fields(text, posting->document, 0, posting->after.slots[0], spoiled_slot == 0);
    g_string_append(text, ",\"items\":[");
    for (int slot = 1; slot < SLOTS; slot++) {
        if (posting->after.slots[slot].stamp != 0) {
            put_separator(text);
            put_row(text, posting->document, slot, posting->after.slots[slot], slot == spoiled_slot);
        }
    }
    g_string_append(text, "]}");
}

static void put_event(GString *text, const Posting *posting, int slot, int spoiled_slot)
{
    Row before = posting->before.slots[slot], after = posting->after.slots[slot];
    int position = posting->number * 10 + slot;
    g_string_append_printf(text,
                           "{\"op\":\"%c\",\"source\":{\"ts_ms\":%" PRId64
                           ",\"schema\":\"public\",\"table\":\"%s\",\"lsn\":%d}",
                           after.stamp == 0    ? 'd'
                           : before.stamp == 0 ? 'c'
                                               : 'u',
                           SOURCE_MS + posting->number, table_names[table_of(slot)], position);
    if (plan.source_transactions)
        g_string_append_printf(text, ",\"transaction\":{\"id\":\"%d:%d\",\"total_order\":%d}",
                               posting->number, position,
                               __builtin_popcount(posting->changed & ((2U << slot) - 1)));
    if (after.stamp == 0)
        g_string_append_printf(text, ",\"after\":null,\"before\":{\"doc\":%d,\"item\":%d}", posting->document,
                               slot);
    put_image(text, "after", posting->document, slot, after, slot == spoiled_slot);
    g_string_append_c(text, '}');
}

char *message_key(const Posting *posting, int slot)
{
    return plan.input == INPUT_DEBEZIUM ? g_strdup_printf("{\"doc\":%d,\"item\":%d}", posting->document, slot)
                                        : g_strdup_printf("%d", posting->document);
}

char *message_value(const Posting *posting, int slot, bool as_sent)
{
    if (plan.input == INPUT_DOCUMENTS && posting->after.slots[0].stamp == 0)
        return NULL;
    GString *text = g_string_new(NULL);
    int spoiled_slot = as_sent ? posting->spoiled_slot : -1;
    if (plan.input == INPUT_CHANGES)
        put_changes(text, posting, spoiled_slot);
    else if (plan.input == INPUT_DOCUMENTS)
        put_document(text, posting, spoiled_slot);
    else
        put_event(text, posting, slot, spoiled_slot);
    return g_string_free(text, false);
}

char *message_transaction_end(const Posting *posting)
{
    int events = __builtin_popcount(posting->changed);
    g_autofree char *items =
        g_strdup_printf(",{\"data_collection\":\"public.item\",\"event_count\":%d}", events - 1);
    return g_strdup_printf(
        "{\"status\":\"END\",\"id\":\"%d:%d\",\"ts_ms\":%" PRId64 ",\"event_count\":%d,"
        "\"data_collections\":[{\"data_collection\":\"public.head\",\"event_count\":1}%s]}",
        posting->number, posting->number * 10 + SLOTS, SOURCE_MS + posting->number, events,
        events > 1 ? items : "");
}

char *message_confirmation(const Posting *posting, bool ok)
{
    return g_strdup_printf("{\"confirms\":%d,\"status\":\"%s\"}", posting->number, ok ? "ok" : "failed");
}
