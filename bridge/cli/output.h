/* What `request` and `replay` share: the options that choose a view and a sink. */
#pragma once

#include "cli/command.h"
#include "request/sink.h"

/* clang-format off */
#define OUTPUT_OPTIONS \
    {"out", OPTION_TEXT, "PATH", NULL, "write this file, or folder for an application, whole or not at all; - is standard output"}, \
    {"exec", OPTION_TEXT, "COMMAND", NULL, "run this shell command, with the rows on its standard input or in $DELTAQ_DIR"}, \
    {"topic", OPTION_TEXT, "TOPIC", NULL, "write one message per row; " DATASOURCE_PLACEHOLDER " stands for each datasource's name"}, \
    {"format", OPTION_TEXT, "jsonl|csv|avro|avro-confluent", NULL, "by default it follows the file's ending, else jsonl; avro-confluent is for --topic"}, \
    {"spreadsheet", OPTION_FLAG, NULL, NULL, "make CSV safe to open in a spreadsheet: no text can become a formula"}, \
    {"as", OPTION_TEXT, "images|latest|net", NULL, "all rows (the default); each changed key's last row; or sums of the key figures"}, \
    {"by", OPTION_TEXT, "FIELDS", NULL, "what --as net sums by, with commas between; by default all other fields"}
/* clang-format on */

/* `datasources` is how many the target has, or 0 if the target is one datasource itself. */
bool output_options(const Invocation *call, guint datasources, ViewKind otherwise, ViewOptions *view,
                    SinkOptions *sink, Error **error);
/* Where a summary for people goes. */
FILE *output_summary_stream(const SinkOptions *sink);
