/* The readers behind row_file_read. Their errors name the file. */
#pragma once

#include "source/input.h"
#include "source/row_builder.h"

/* `delimiter` is the option as it was typed, or NULL. */
bool csv_rows_read(Input *input, const Structure *structure, const char *delimiter, RowBuilder *builder,
                   Error **error);
bool json_rows_read(Input *input, RowBuilder *builder, Error **error);
bool avro_rows_read(Input *input, const Structure *structure, RowSink *sink, Error **error);
