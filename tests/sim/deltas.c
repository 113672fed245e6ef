/* Reads packages without the bridge's readers, and keeps their rows for good. */
#include <inttypes.h>

#include "checker.h"
#include "codec/binary.h"
#include "fake/cluster.h"
#include "world/trace.h"

#define DELTA_PREFIX "sim.delta."
#define SYNC_BYTES 16

typedef struct {
    Line line;
    Table table;
    int32_t lane;
    int64_t luw;
    int transaction;
} Published;

typedef struct {
    int64_t packages; /* of the LUW that is not yet whole; else 0 */
    int64_t rows;
    int64_t next_offset;
} Unfinished;

static struct {
    Cut cut;
    Unfinished unfinished[TABLES][SIM_LANES_MAX];
    GArray *published;
    int transactions;
} deltas;

void deltas_open(void)
{
    memset(&deltas, 0, sizeof deltas);
    deltas.published = g_array_new(false, false, sizeof(Published));
}

void deltas_free(void)
{
    g_array_unref(deltas.published);
}

/* -1 if it has none. */
static int64_t header_of(const Message *message, const char *name)
{
    for (size_t i = 0; i < message->header_count; i++) {
        if (g_str_equal(message->headers[i].name, name)) {
            g_autofree char *text =
                g_strndup((const char *)message->headers[i].value.data, message->headers[i].value.size);
            return g_ascii_strtoll(text, NULL, 10);
        }
    }
    return -1;
}

static void take_row(Cursor *file, Published published)
{
    int64_t fields[5];
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        fields[i] = cursor_long(file);
    published.line = line_of((RecordMode)cursor_long(file), fields);
    cursor_bytes(file); /* _document */
    cursor_long(file);  /* _posted_at */
    int32_t partition = (int32_t)cursor_long(file);
    int64_t offset = cursor_long(file);
    if (file->broken || table_of(published.line.slot) != published.table)
        violation("torn", "a package of %s does not hold its rows", table_names[published.table]);
    trace("publishes %s/%d LUW %" PRId64 ": %s %d/%d of posting %" PRId64 ", from %d@%" PRId64,
          table_names[published.table], published.lane, published.luw, record_mode_name(published.line.mode),
          published.line.document, published.line.slot, published.line.row.stamp, partition, offset);
    postings_check_row(&published.line, partition, offset);
    g_array_append_val(deltas.published, published);
}

static int64_t take_rows(Slice package, Published place)
{
    Cursor file = cursor_of(package);
    cursor_fixed(&file, strlen("Obj\x01"));
    for (int64_t texts = 2 * cursor_long(&file); texts > 0; texts--)
        cursor_bytes(&file);
    cursor_long(&file);
    int64_t total = 0;
    for (cursor_fixed(&file, SYNC_BYTES); cursor_left(&file) > 0; cursor_fixed(&file, SYNC_BYTES)) {
        int64_t rows = cursor_long(&file);
        cursor_long(&file);
        for (total += rows; rows > 0; rows--)
            take_row(&file, place);
    }
    return total;
}

static void take_package(const Message *message)
{
    Table table = g_str_has_suffix(message->topic, table_names[HEAD]) ? HEAD : ITEM;
    int64_t *last = &deltas.cut.luws[table][message->partition];
    Unfinished *unfinished = &deltas.unfinished[table][message->partition];
    int64_t luw = header_of(message, "deltaq.luw"), rows = header_of(message, "deltaq.rows");
    if (luw != *last + 1)
        violation(luw <= *last ? "doubled" : "lost", "LUW %" PRId64 " of %s lane %d follows %" PRId64, luw,
                  message->topic, message->partition, *last);
    if (header_of(message, "deltaq.package") != ++unfinished->packages ||
        (unfinished->packages > 1 && message->offset != unfinished->next_offset))
        violation("torn", "the packages of LUW %" PRId64 " of %s are not adjacent", luw, message->topic);
    unfinished->next_offset = message->offset + 1;
    unfinished->rows += take_rows(message->value, (Published){.table = table,
                                                              .lane = message->partition,
                                                              .luw = luw,
                                                              .transaction = deltas.transactions});
    if (rows < 0)
        return;
    if (rows != unfinished->rows)
        violation("torn", "LUW %" PRId64 " of %s has other rows than it counts", luw, message->topic);
    *unfinished = (Unfinished){0};
    *last = luw;
    happened("a published LUW");
}

void deltas_check(const GPtrArray *entries, bool transactional)
{
    bool has_packages = false, has_checkpoint = false;
    for (guint i = 0; i < entries->len; i++) {
        const Message *message = &((const Entry *)entries->pdata[i])->message;
        has_checkpoint |= slice_equal(message->key, slice_of_text("checkpoint"));
        if (g_str_has_prefix(message->topic, DELTA_PREFIX)) {
            has_packages = true;
            take_package(message);
        }
    }
    if (!has_packages)
        return;
    deltas.transactions++;
    static const Unfinished none[TABLES][SIM_LANES_MAX];
    if (!transactional || !has_checkpoint || memcmp(deltas.unfinished, none, sizeof none) != 0)
        violation("torn", "packages are visible without the rest of their batch");
    postings_check_whole();
}

Cut deltas_cut(void)
{
    return deltas.cut;
}

static bool is_within(const Cut *cut, const Published *published)
{
    return published->luw <= cut->luws[published->table][published->lane];
}

Books deltas_books_at(const Cut *cut)
{
    Books books = {0};
    for (int document = 0; document < plan.documents; document++) {
        for (int slot = 0; !plan_derives() && slot < SLOTS; slot++)
            books_enter(&books, &(Line){MODE_NEW, document, slot, source_legacy(document)->slots[slot]});
    }
    const Published *first = (const Published *)deltas.published->data;
    for (guint i = 0; i < deltas.published->len; i++) {
        const Published *next = &first[i];
        if (i > 0 && next->transaction == next[-1].transaction &&
            is_within(cut, next) != is_within(cut, next - 1))
            violation("torn", "a request's cut goes through the batch of LUW %" PRId64 " of %s", next->luw,
                      table_names[next->table]);
        if (is_within(cut, next))
            books_enter(&books, &next->line);
    }
    return books;
}
