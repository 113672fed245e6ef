#include "luw/luw_reader.h"

#include <inttypes.h>

#include "base/log.h"

struct LuwReader {
    Scan scan;
    Package package; /* the current one; at first, as if it ended the LUW before */
    int64_t last;
    LuwSoFar luw;
    Buffer schema;
    Structure *structure;
    bool warned;
};

LuwReader *luw_reader_new(Scan scan, int64_t after, int64_t last)
{
    LuwReader *reader = g_new(LuwReader, 1);
    *reader = (LuwReader){.scan = scan, .package = {.offset = scan.left.start, .luw = after}, .last = last};
    return reader;
}

void luw_reader_free(LuwReader *reader)
{
    if (reader == NULL)
        return;
    buffer_release(&reader->schema);
    structure_free(reader->structure);
    g_free(reader);
}

static bool fail(const LuwReader *reader, const char *what, Error **error)
{
    return error_raise(error, ERROR_INCONSISTENT, "luw_damaged",
                       "LUW {luw} at offset {offset} of {topic} partition {lane} {fault}",
                       fact_number("luw", reader->package.luw), fact_number("offset", reader->package.offset),
                       fact_text("topic", reader->scan.topic), fact_number("lane", reader->scan.partition),
                       fact_text("fault", what));
}

static bool follow_on(LuwReader *reader, const Package *next, Error **error)
{
    Package last = reader->package;
    bool between_luws = package_is_last(&last);
    if (!between_luws && (next->luw != last.luw || next->number != last.number + 1))
        return fail(reader, "is torn: its next package is missing", error);
    reader->package = *next;
    if (between_luws && next->number != 1)
        return fail(reader, "is torn: its first package is missing", error);
    if (between_luws && next->luw != last.luw + 1)
        return fail(reader, "does not follow the LUW before it in number", error);
    if (between_luws)
        reader->luw = (LuwSoFar){.tid = {reader->scan.partition, next->offset}};
    reader->luw.packages++;
    reader->luw.rows += next->container.rows;
    reader->luw.bytes += (int64_t)next->bytes;
    return !package_is_last(next) || next->luw_rows == reader->luw.rows ||
           fail(reader, "has other rows than its total says", error);
}

/* Skipping loses nothing: if a package were missing, the numbers would show it. */
static bool next_of_ours(LuwReader *reader, const Fetched **fetched, Error **error)
{
    while (scan_next(&reader->scan, fetched, error)) {
        if (*fetched == NULL || !package_is_foreign(*fetched))
            return true;
        if (!reader->warned)
            log_warning("skipping messages that deltaq did not write, from offset %" PRId64
                        " of %s partition %d; `deltaq diagnose` lists them",
                        (*fetched)->message.offset, reader->scan.topic, reader->scan.partition);
        reader->warned = true;
    }
    return false;
}

bool luw_reader_next(LuwReader *reader, const Package **package, Error **error)
{
    *package = NULL;
    const Fetched *fetched;
    if (!next_of_ours(reader, &fetched, error))
        return false;
    if (fetched == NULL && !package_is_last(&reader->package))
        return fail(reader, "is torn: its last package is missing", error);
    if (fetched == NULL)
        return reader->package.luw >= reader->last ||
               fail(reader, "is not followed by the LUWs that should be there", error);
    Package next;
    if (!package_parse(fetched, &next, error) || !follow_on(reader, &next, error))
        return false;
    *package = &reader->package;
    return true;
}

const LuwSoFar *luw_reader_luw(const LuwReader *reader)
{
    return &reader->luw;
}

const Structure *luw_reader_structure(LuwReader *reader, Error **error)
{
    Slice schema = reader->package.container.schema;
    if (reader->structure != NULL && slice_equal(schema, buffer_slice(&reader->schema)))
        return reader->structure;
    Structure *structure = structure_parse(schema, NULL);
    if (structure == NULL) {
        fail(reader, "has a schema that cannot be read", error);
        return NULL;
    }
    structure_free(reader->structure);
    reader->structure = structure;
    reader->schema.size = 0;
    buffer_append(&reader->schema, schema);
    return structure;
}
