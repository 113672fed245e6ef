#include "codec/wire.h"

void wire_long(Wire *wire, int64_t *value)
{
    if (wire->out != NULL)
        binary_put_long(wire->out, *value);
    else
        *value = cursor_long(&wire->in);
}

void wire_int(Wire *wire, int32_t *value, int32_t max)
{
    int64_t wide = *value;
    wire_long(wire, &wide);
    if (wide < 0 || wide > max)
        cursor_break(&wire->in);
    else
        *value = (int32_t)wide;
}

void wire_bool(Wire *wire, bool *value)
{
    if (wire->out != NULL) {
        buffer_append_byte(wire->out, *value);
        return;
    }
    Slice byte = cursor_fixed(&wire->in, 1);
    *value = byte.size == 1 && byte.data[0] != 0;
}

void wire_bytes(Wire *wire, Slice *bytes)
{
    if (wire->out != NULL)
        binary_put_bytes(wire->out, *bytes);
    else
        *bytes = cursor_bytes(&wire->in);
}

static bool wire_present(Wire *wire, bool present)
{
    int32_t branch = present;
    wire_int(wire, &branch, 1);
    return branch == 1;
}

void wire_optional_bytes(Wire *wire, Slice *bytes)
{
    if (wire_present(wire, bytes->data != NULL))
        wire_bytes(wire, bytes);
}

void wire_text(Wire *wire, char **text)
{
    Slice bytes = slice_of_text(*text);
    wire_bytes(wire, &bytes);
    if (wire->out == NULL)
        *text = g_utf8_make_valid((const char *)bytes.data, (gssize)bytes.size);
}

void wire_optional_text(Wire *wire, char **text)
{
    if (wire_present(wire, *text != NULL))
        wire_text(wire, text);
}

GPtrArray *wire_list_new(const WireItem *item)
{
    return g_ptr_array_new_with_free_func(item->free);
}

/* `slot` is the place of an item in the list. */
static void wire_slot(Wire *wire, void **slot, const WireItem *item)
{
    if (item->wire == NULL) {
        wire_text(wire, (char **)slot);
        return;
    }
    if (*slot == NULL)
        *slot = g_malloc0(item->size);
    item->wire(wire, *slot);
}

void wire_list(Wire *wire, GPtrArray **list, const WireItem *item)
{
    if (*list == NULL)
        *list = wire_list_new(item);
    GPtrArray *items = *list;
    if (wire->out != NULL) {
        if (items->len > 0)
            binary_put_long(wire->out, items->len);
        for (guint i = 0; i < items->len; i++)
            wire_slot(wire, &items->pdata[i], item);
        binary_put_long(wire->out, 0);
        return;
    }
    for (int64_t count; (count = cursor_long(&wire->in)) != 0;) {
        if (count < 0)
            cursor_break(&wire->in);
        for (; count > 0 && !wire->in.broken; count--) {
            g_ptr_array_add(items, NULL);
            wire_slot(wire, &items->pdata[items->len - 1], item);
        }
    }
}

void wire_texts(Wire *wire, GPtrArray **texts)
{
    static const WireItem text = {.free = g_free};
    wire_list(wire, texts, &text);
}
