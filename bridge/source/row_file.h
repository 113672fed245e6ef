/* A file of a datasource's rows, as people and programs really save it: CSV, JSON Lines or an Avro container.
 */
#pragma once

#include "luw/row_sink.h"
#include "model/datasource.h"

/* Each is as the user typed it, or NULL. */
typedef struct {
    const char *format;     /* csv, jsonl or avro; else by the file's ending, else CSV */
    const char *encoding;   /* of a text file; else UTF-8 */
    const char *delimiter;  /* else what the header shows */
    const char *decimal;    /* point or comma */
    const char *date_order; /* dmy or mdy, for dates such as 03/04/2026 */
} RowFileOptions;

/* Puts each row, as values of the extract structure, to `sink`, and does not finish it. "-" is standard
 * input. A bad row ends the reading, with an error that names the file, the line and the field. */
bool row_file_read(const Datasource *datasource, const char *path, const RowFileOptions *options,
                   RowSink *sink, Error **error);
