/* The message's timestamp as an Avro long, then a line for each header, then the value. */
#include "luw/package_rows.h"
#include "posting/change.h"
#include "sample.h"
#include "site.h"

static const char *const header_names[] = {HEADER_LUW,       HEADER_PACKAGE, HEADER_RUN,
                                           HEADER_DOCUMENTS, HEADER_ROWS,    HEADER_SIZES};

enum {
    HEADERS = G_N_ELEMENTS(header_names)
};

typedef struct {
    CheckingSink checking;
    size_t whole_bytes;
} WholeSink;

static bool put_whole(RowSink *sink, Slice row, G_GNUC_UNUSED Slice added, G_GNUC_UNUSED Error **error)
{
    ((WholeSink *)sink)->whole_bytes += row.size;
    return true;
}

static void read_rows(const Package *package, const Datasource *datasource)
{
    g_autoptr(Resolver) resolver = resolver_new(datasource->row_structure);
    WholeSink whole = {checking_sink(datasource->row_structure), 0};
    RowSink *sink = &whole.checking.sink;
    sink->put_whole = put_whole;
    Error *error = NULL;
    if (!explained(package_put_rows(package, resolver, sink, &error), &error))
        return;
    g_assert(sink->rows == package->container.rows);
    g_assert(whole.whole_bytes == 0 || whole.whole_bytes == package->container.bytes.size);
}

static void put_container(Buffer *out, const char *schema, int64_t rows, Slice bytes)
{
    container_put_header(out, schema);
    container_put_block_start(out, rows, bytes.size);
    buffer_append(out, bytes);
    container_put_block_end(out);
}

static void check_round_trip(const Container *container)
{
    g_autofree char *schema = text_from(container->schema);
    g_auto(Buffer) file = {0};
    put_container(&file, schema, container->rows, container->bytes);
    Container again;
    g_assert_true(container_parse(buffer_slice(&file), &again, NULL));
    g_assert(again.rows == container->rows && slice_equal(again.bytes, container->bytes));
}

static void run(Slice input)
{
    Cursor cursor = cursor_of(input);
    MessageHeader headers[HEADERS];
    Message message = {"delta", .timestamp_ms = cursor_long(&cursor), .headers = headers};
    g_autoptr(GPtrArray) parts = parts_of(cursor_fixed(&cursor, cursor_left(&cursor)), '\n', HEADERS + 1);
    for (guint i = 0; i < HEADERS; i++) {
        if (part_at(parts, i).size > 0)
            headers[message.header_count++] = (MessageHeader){header_names[i], part_at(parts, i)};
    }
    message.value = part_at(parts, HEADERS);
    Package package;
    Error *error = NULL;
    if (!explained(package_of_message(&message, &package, &error), &error))
        return;
    g_assert(package.luw > 0 && package.number > 0);
    check_round_trip(&package.container);
    /* The number of the LUW picks the reader's datasource. */
    read_rows(&package, datasource_at(site_application("changes"), (size_t)package.luw % 2));
}

static void seed_with(InputSink sink, int luw, const char *schema, bool sized)
{
    g_auto(Buffer) input = {0}, rows = {0}, sizes = {0};
    for (unsigned variant = 0; variant < 2; variant++) {
        size_t start = rows.size;
        sample_put(schema, variant, &rows);
        binary_put_long(&sizes, (int64_t)(rows.size - start));
    }
    binary_put_long(&input, 1291191960000);
    buffer_printf(&input, "%d\n1\n3\n1\n2\n%.*s\n", luw, sized ? (int)sizes.size : 0,
                  (const char *)sizes.data);
    put_container(&input, schema, 2, buffer_slice(&rows));
    sink(buffer_slice(&input));
}

static void seed(InputSink sink)
{
    for (int luw = 1; luw <= 2; luw++) {
        const char *schema =
            structure_text(datasource_at(site_application("changes"), luw % 2)->row_structure);
        seed_with(sink, luw, schema, false);
        seed_with(sink, luw, schema, true);
    }
    g_autoptr(Datasource) earlier = site_earlier_datasource();
    seed_with(sink, 2, structure_text(earlier->row_structure), false);
}

const Target package_target = {"package", run, seed};
