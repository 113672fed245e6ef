#include "luw/package_rows.h"

#include <inttypes.h>

static bool blame(const Package *package, Error **error)
{
    return error_prefix(error, "the package at offset %" PRId64, package->offset);
}

bool package_put_rows(const Package *package, Resolver *resolver, RowSink *sink, Error **error)
{
    if (!resolver_use(resolver, package->container.schema, error))
        return blame(package, error);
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
