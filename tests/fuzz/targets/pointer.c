/* A pointer or a TID as text. No mutation would get past a pointer's checksum, so the input is also sealed as
 * one. */
#include "journal/pointer.h"

#include "codec/fingerprint.h"
#include "fuzz.h"
#include "luw/package.h"

#define BRIDGE "shop"

static char *sealed(Slice content)
{
    g_auto(Buffer) bytes = {0};
    uint32_t checksum = GUINT32_TO_LE((uint32_t)fingerprint_of_bytes(content));
    buffer_append(&bytes, content);
    buffer_append(&bytes, slice_of(&checksum, sizeof checksum));
    g_autofree char *base64 = g_base64_encode(bytes.data, bytes.size);
    base64[strcspn(base64, "=")] = '\0';
    return g_strconcat("dq1.", g_strdelimit(g_strdelimit(base64, "+", '-'), "/", '_'), NULL);
}

static void check_order(const Pointer *pointer, const Pointer *other)
{
    g_autoptr(Pointer) raised = pointer_copy(pointer);
    g_assert(pointer_luws_between(pointer, raised) == 0);
    pointer_raise(raised, other);
    g_assert(pointer_luws_between(raised, other) == 0 && pointer_luws_between(raised, pointer) == 0);
    g_assert(pointer_luws_between(pointer, raised) == pointer_luws_between(pointer, other));
}

static void check_pointers(char *text)
{
    Error *error = NULL;
    g_autoptr(GPtrArray) pointers = pointers_parse(BRIDGE, text, &error);
    if (!explained(pointers != NULL, &error))
        return;
    g_autofree char *again = pointers_text(BRIDGE, pointers);
    g_assert_cmpstr(again, ==, g_strstrip(text));
    for (guint i = 0; i < pointers->len; i++)
        check_order(pointers->pdata[i], pointers->pdata[(i + 1) % pointers->len]);
}

static void check_tid(const char *text)
{
    Error *error = NULL;
    Tid tid = {0}, again = {0};
    if (!explained(tid_parse(text, &tid, &error), &error))
        return;
    g_autofree char *written = g_strdup_printf(TID_FORMAT, TID_ARGS(tid));
    g_assert_true(tid_parse(written, &again, NULL) && again.lane == tid.lane && again.offset == tid.offset);
}

static void run(Slice input)
{
    g_autofree char *text = text_from(input), *whole = sealed(input);
    check_tid(text);
    check_pointers(text);
    check_pointers(whole);
}

static void seed(InputSink sink)
{
    g_autoptr(GPtrArray) pointers = wire_list_new(&pointer_item);
    g_ptr_array_add(pointers, pointer_new("head", "q1Sh-9_ISia_zwGINzRvyQ"));
    g_ptr_array_add(pointers, pointer_new("item", ""));
    pointer_set_edge(pointers->pdata[1], 2, (Edge){7, 300, 305});
    g_autofree char *text = pointers_text(BRIDGE, pointers);
    g_auto(Buffer) content = {0};
    binary_put_bytes(&content, slice_of_text(BRIDGE));
    wire_list(&(Wire){.out = &content}, &pointers, &pointer_item);
    g_autofree char *by_us = sealed(buffer_slice(&content));
    g_assert_cmpstr(by_us, ==, text);
    sink(slice_of_text(text));
    sink(buffer_slice(&content));
    sink(slice_of_text("3:40"));
}

const Target pointer_target = {"pointer", run, seed};
