/* The rows of a package, in today's structure. */
#pragma once

#include "codec/resolver.h"
#include "luw/package.h"
#include "luw/row_sink.h"

bool package_put_rows(const Package *package, Resolver *resolver, RowSink *sink, Error **error);
