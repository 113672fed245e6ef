/* Makes a datasource's rows, and their names, of the payloads of its table's topic. */
#pragma once

#include "posting/debezium_message.h"
#include "posting/members.h"

typedef struct DebeziumTable DebeziumTable;

DebeziumTable *debezium_table_new(const Application *application, const Datasource *datasource,
                                  Strangers *strangers);
void debezium_table_free(DebeziumTable *table);

/* `image` is an object within the payload. These replace what their buffers hold. */

/* `unavailable` is that of a State. */
bool debezium_table_row(DebeziumTable *table, const Payload *payload, const Token *image, Buffer *row,
                        Buffer *name, Buffer *unavailable, Error **error);
/* Leaves `name` empty if the image is NULL, or lacks a column of the key. */
bool debezium_table_name(DebeziumTable *table, const Payload *payload, const Token *image, Buffer *name,
                         Error **error);
