#include "luw/package_rows.h"

#include <inttypes.h>

static bool blame(const Package *package, Error **error)
{
    return error_prefix(error, "the package at offset %" PRId64, package->offset);
}

/* Their values were checked before they were written, and Kafka's checksum has covered them since. */
static bool put_whole_rows(const Package *package, RowSink *sink, Error **error)
{
    Cursor rows = cursor_of(package->container.bytes), sizes = cursor_of(package->sizes);
    for (int64_t left = package->container.rows; left > 0; left--) {
        Slice row = cursor_fixed(&rows, (size_t)cursor_long(&sizes));
        if (G_UNLIKELY(row.size == 0 || (left == 1 && cursor_left(&rows) > 0))) {
            error_raise(error, ERROR_INCONSISTENT, "package_sizes_differ",
                        "its rows do not have the sizes that it lists");
            return blame(package, error);
        }
        if (!row_sink_put_whole(sink, row, (Slice){0}, error))
            return false;
    }
    return true;
}

bool package_put_rows(const Package *package, Resolver *resolver, RowSink *sink, Error **error)
{
    if (!resolver_use(resolver, package->container.schema, error))
        return blame(package, error);
    if (package->sizes.data != NULL && sink->put_whole != NULL && resolver_is_idle(resolver))
        return put_whole_rows(package, sink, error);
    Cursor rows = cursor_of(package->container.bytes);
    for (int64_t row = 0; row < package->container.rows; row++) {
        const Slice *values = resolver_read(resolver, &rows, error);
        if (values == NULL)
            return blame(package, error);
        if (!row_sink_put(sink, values, error))
            return false;
    }
    return true;
}
