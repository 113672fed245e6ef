#include "source/row_file.h"

#include "codec/format.h"
#include "source/row_formats.h"

static int find_format(const char *name)
{
    for (int i = 0; i <= FORMAT_AVRO; i++) {
        if (g_ascii_strcasecmp(name, format_names[i]) == 0)
            return i;
    }
    bool json = g_ascii_strcasecmp(name, "ndjson") == 0 || g_ascii_strcasecmp(name, "json") == 0;
    return json ? FORMAT_JSONL : -1;
}

static bool choose_format(const char *path, const RowFileOptions *options, Format *format, Error **error)
{
    const char *dot = strrchr(path, '.');
    const char *ending = dot ? dot + 1 : "";
    int found = find_format(options->format ? options->format : ending);
    if (found < 0 && options->format != NULL)
        return error_raise(error, ERROR_USAGE, "invalid_option",
                           "--format takes csv, jsonl or avro, not '{value}'",
                           fact_text("value", options->format));
    *format = found < 0 ? FORMAT_CSV : (Format)found;
    return true;
}

bool row_file_read(const Datasource *datasource, const char *path, const RowFileOptions *options,
                   RowSink *sink, Error **error)
{
    Format format = FORMAT_CSV;
    if (!choose_format(path, options, &format, error))
        return false;
    g_autoptr(Input) input = input_open(path, format == FORMAT_AVRO ? NULL : options->encoding, error);
    if (input == NULL)
        return false;
    if (format == FORMAT_AVRO)
        return avro_rows_read(input, datasource->structure, sink, error);
    g_autoptr(RowBuilder) builder = row_builder_new(datasource, input_name(input), options, sink, error);
    if (builder == NULL)
        return false;
    bool done = format == FORMAT_CSV
                    ? csv_rows_read(input, datasource->structure, options->delimiter, builder, error)
                    : json_rows_read(input, builder, error);
    return done && row_builder_finish(builder, error);
}
