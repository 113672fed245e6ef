/* Rows from an Avro object container file. */
#include <inttypes.h>

#include "base/limits.h"
#include "base/progress.h"
#include "codec/resolver.h"
#include "source/avro_blocks.h"
#include "source/row_formats.h"

typedef struct {
    Resolver *resolver;
    size_t field_count;
    RowSink *sink;
    int64_t rows_done;
} Pass;

static bool put_row(const Pass *pass, Cursor *cursor, Error **error)
{
    const Slice *values = resolver_read(pass->resolver, cursor, error);
    if (values == NULL)
        return false;
    size_t row_bytes = 0;
    for (size_t i = 0; i < pass->field_count; i++)
        row_bytes += values[i].size;
    if (row_bytes > ROW_BYTES_MAX)
        return error_raise(error, ERROR_FAILED, "row_too_large", "it is larger than {limit} bytes",
                           fact_number("limit", ROW_BYTES_MAX));
    pass->sink->place = pass->rows_done + 1;
    return row_sink_put(pass->sink, values, error);
}

static bool put_block(Pass *pass, int64_t rows, Slice bytes, Error **error)
{
    Cursor cursor = cursor_of(bytes);
    for (; rows > 0; rows--, pass->rows_done++) {
        if (!put_row(pass, &cursor, error))
            return false;
    }
    return cursor_left(&cursor) == 0 ||
           error_raise(error, ERROR_FAILED, "container_damaged", "a block has more bytes than its rows");
}

static bool put_blocks(Pass *pass, AvroBlocks *blocks, Error **error)
{
    g_auto(Progress) progress = progress_begin("rows read", 0);
    int64_t rows = 0;
    Slice bytes;
    while (avro_blocks_next(blocks, &rows, &bytes, error)) {
        if (bytes.data == NULL)
            return true;
        if (!put_block(pass, rows, bytes, error))
            break;
        progress_update(&progress, pass->rows_done);
    }
    return error_prefix(error, "row %" PRId64, pass->rows_done + 1);
}

bool avro_rows_read(Input *input, const Structure *structure, RowSink *sink, Error **error)
{
    g_auto(AvroBlocks) blocks = {.input = input};
    g_autoptr(Resolver) resolver = resolver_new(structure);
    Pass pass = {.resolver = resolver, .field_count = structure_field_count(structure), .sink = sink};
    if (avro_blocks_open(&blocks, error) && resolver_use(resolver, slice_of_text(blocks.schema), error) &&
        put_blocks(&pass, &blocks, error))
        return true;
    /* To the resolver a misfit is a fault of the bridge's own data; here it is a bad file. */
    if (error != NULL)
        (*error)->kind = ERROR_FAILED;
    return error_prefix(error, "%s", input_name(input));
}
