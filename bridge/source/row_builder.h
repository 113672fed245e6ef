/* Makes rows of the named values in a text file: what CSV and JSON Lines share. */
#pragma once

#include "codec/token.h"
#include "source/row_file.h"

typedef struct RowBuilder RowBuilder;

/* `file` is for messages. All is borrowed. Fails on a wrong option. */
RowBuilder *row_builder_new(const Datasource *datasource, const char *file, const RowFileOptions *options,
                            RowSink *sink, Error **error);
void row_builder_free(RowBuilder *builder);
/* The delimiter of a CSV file says which decimal mark to expect. */
void row_builder_set_delimiter(RowBuilder *builder, char delimiter);

/* The field that a name means, whatever its case and the blanks round it; or -1. */
int row_builder_find(const RowBuilder *builder, Slice name);
/* Notes a name that means no field, for the warning. */
void row_builder_ignore(RowBuilder *builder, Slice name);

/* A row is begun, given values in any order, and put. Errors name the file, the line and the field. */
void row_builder_begin(RowBuilder *builder, int64_t line);
/* An absent `text` is an empty cell. An empty one differs from that only in a text field. */
bool row_builder_add_text(RowBuilder *builder, int field, Slice text, Error **error);
bool row_builder_add_token(RowBuilder *builder, int field, const Token *token, Error **error);
/* Fields with no value take their defaults. */
bool row_builder_put(RowBuilder *builder, Error **error);

/* After the last row. Logs the warning, and fails if the file left its numbers ambiguous. */
bool row_builder_finish(RowBuilder *builder, Error **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RowBuilder, row_builder_free)
