#include "journal/pointer.h"

#include <inttypes.h>

#include "base/limits.h"
#include "codec/fingerprint.h"

#define TEXT_FAMILY "dq"
#define TEXT_PREFIX TEXT_FAMILY "1."
#define EPOCH_SIGN '#'
/* Beyond any lane's reach, and so low that sums over lanes and datasources cannot overflow. */
#define LUW_NUMBER_MAX ((int64_t)1 << 48)

static void edge_wire(Wire *wire, void *record)
{
    Edge *edge = record;
    wire_long(wire, &edge->luw);
    wire_long(wire, &edge->tid);
    wire_long(wire, &edge->end);
    if (edge->luw < 0 || edge->luw > LUW_NUMBER_MAX || edge->end < 0)
        cursor_break(&wire->in);
}

static const WireItem edge_item = {sizeof(Edge), edge_wire, g_free};

/* An epoch other than 0 follows the topic's id, so a pointer has one layout in all records and texts. */
static void topic_wire(Wire *wire, Pointer *pointer)
{
    if (wire->out != NULL && pointer->epoch > 0) {
        g_autofree char *text =
            g_strdup_printf("%s%c%" PRId64, pointer->topic_id, EPOCH_SIGN, pointer->epoch);
        wire_text(wire, &text);
        return;
    }
    wire_text(wire, &pointer->topic_id);
    if (wire->out != NULL || pointer->topic_id == NULL)
        return;
    char *sign = strrchr(pointer->topic_id, EPOCH_SIGN);
    if (sign != NULL && g_ascii_string_to_signed(sign + 1, 10, 1, INT32_MAX, &pointer->epoch, NULL))
        *sign = '\0';
}

static void fields_wire(Wire *wire, void *record)
{
    Pointer *pointer = record;
    wire_text(wire, &pointer->datasource);
    topic_wire(wire, pointer);
    wire_list(wire, &pointer->edges, &edge_item);
    if (pointer->edges->len > LANES_MAX)
        cursor_break(&wire->in);
}

const WireItem pointer_item = {sizeof(Pointer), fields_wire, (GDestroyNotify)pointer_free};

void pointer_wire(Wire *wire, Pointer **pointer)
{
    if (*pointer == NULL)
        *pointer = g_new0(Pointer, 1);
    fields_wire(wire, *pointer);
}

Pointer *pointer_new(const char *datasource, const char *topic_id)
{
    Pointer *pointer = g_new(Pointer, 1);
    *pointer = (Pointer){.datasource = g_strdup(datasource),
                         .topic_id = g_strdup(topic_id),
                         .edges = wire_list_new(&edge_item)};
    return pointer;
}

Pointer *pointer_copy(const Pointer *pointer)
{
    Pointer *copy = pointer_new(pointer->datasource, pointer->topic_id);
    copy->epoch = pointer->epoch;
    for (int32_t lane = 0; lane < (int32_t)pointer->edges->len; lane++)
        pointer_set_edge(copy, lane, pointer_edge(pointer, lane));
    return copy;
}

void pointer_free(Pointer *pointer)
{
    if (pointer == NULL)
        return;
    g_free(pointer->datasource);
    g_free(pointer->topic_id);
    g_ptr_array_unref(pointer->edges);
    g_free(pointer);
}

void pointer_assign(Pointer **place, const Pointer *pointer)
{
    Pointer *copy = pointer_copy(pointer);
    pointer_free(*place);
    *place = copy;
}

Edge pointer_edge(const Pointer *pointer, int32_t lane)
{
    return (guint)lane < pointer->edges->len ? *(const Edge *)pointer->edges->pdata[lane] : EDGE_AT_START;
}

void pointer_set_edge(Pointer *pointer, int32_t lane, Edge edge)
{
    while (pointer->edges->len <= (guint)lane)
        g_ptr_array_add(pointer->edges, g_memdup2(&EDGE_AT_START, sizeof(Edge)));
    *(Edge *)pointer->edges->pdata[lane] = edge;
}

void pointer_raise(Pointer *pointer, const Pointer *other)
{
    for (int32_t lane = 0; lane < (int32_t)other->edges->len; lane++) {
        if (pointer_edge(other, lane).luw > pointer_edge(pointer, lane).luw)
            pointer_set_edge(pointer, lane, pointer_edge(other, lane));
    }
}

int64_t pointer_luws_between(const Pointer *from, const Pointer *to)
{
    int64_t luws = 0;
    for (int32_t lane = 0; lane < (int32_t)to->edges->len; lane++)
        luws += MAX(pointer_edge(to, lane).luw - pointer_edge(from, lane).luw, 0);
    return luws;
}

bool pointer_same_place(const Pointer *a, const Pointer *b)
{
    return pointer_luws_between(a, b) == 0 && pointer_luws_between(b, a) == 0;
}

const Pointer *pointers_find(const GPtrArray *pointers, const char *datasource)
{
    for (guint i = 0; i < pointers->len; i++) {
        const Pointer *pointer = pointers->pdata[i];
        if (g_str_equal(pointer->datasource, datasource))
            return pointer;
    }
    return NULL;
}

/* The bridge's name and the pointers in Avro, then a checksum, in base64 with the alphabet of URLs. */
static char *seal(Buffer *bytes)
{
    uint32_t checksum = GUINT32_TO_LE((uint32_t)fingerprint_of_bytes(buffer_slice(bytes)));
    buffer_append(bytes, slice_of(&checksum, sizeof checksum));
    g_autofree char *base64 = g_base64_encode(bytes->data, bytes->size);
    base64[strcspn(base64, "=")] = '\0';
    return g_strconcat(TEXT_PREFIX, g_strdelimit(g_strdelimit(base64, "+", '-'), "/", '_'), NULL);
}

char *pointers_text(const char *name, const GPtrArray *pointers)
{
    g_auto(Buffer) bytes = {0};
    binary_put_bytes(&bytes, slice_of_text(name));
    wire_list(&(Wire){.out = &bytes}, (GPtrArray **)&pointers, &pointer_item);
    return seal(&bytes);
}

bool pointers_text_like(const char *text)
{
    return g_str_has_prefix(text, TEXT_FAMILY);
}

/* Whether it is whole shows when the result is written again. */
static GPtrArray *decode(const char *text, char **name)
{
    g_autofree char *base64 = g_strconcat(text + strlen(TEXT_PREFIX), "==", NULL);
    gsize size = 0;
    g_autofree guchar *bytes = g_base64_decode(g_strdelimit(g_strdelimit(base64, "-", '+'), "_", '/'), &size);
    Wire wire = {.in = cursor_of(slice_of(bytes, size))};
    GPtrArray *pointers = NULL;
    wire_text(&wire, name);
    wire_list(&wire, &pointers, &pointer_item);
    if (wire.in.broken)
        g_clear_pointer(&pointers, g_ptr_array_unref);
    return pointers;
}

GPtrArray *pointers_parse(const char *name, const char *text, Error **error)
{
    g_autofree char *stripped = g_strstrip(g_strdup(text));
    g_autofree char *owner = NULL;
    g_autoptr(GPtrArray) pointers = g_str_has_prefix(stripped, TEXT_PREFIX) ? decode(stripped, &owner) : NULL;
    g_autofree char *again = pointers ? pointers_text(owner, pointers) : NULL;
    if (owner == NULL || g_strcmp0(again, stripped) != 0) {
        error_raise(error, ERROR_USAGE, "invalid_pointer",
                    "\"{value}\" is not a pointer of this deltaq, or it is cut short or changed",
                    fact_slice("value", slice_of(text, strnlen(text, 40))));
        error_hint(error, "pass a request's `pointer` as it is; `deltaq requests --json` lists them");
        return NULL;
    }
    if (!g_str_equal(owner, name)) {
        error_raise(error, ERROR_REFUSED, "pointer_of_other_bridge",
                    "the pointer is foreign: it belongs to the bridge {owner}, not to {bridge}",
                    fact_text("owner", owner), fact_text("bridge", name));
        return NULL;
    }
    return g_steal_pointer(&pointers);
}
