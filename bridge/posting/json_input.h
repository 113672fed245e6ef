/* Reads postings in JSON. */
#pragma once

#include "posting/change.h"
#include "posting/members.h"

typedef struct JsonInput JsonInput;

JsonInput *json_input_new(const Application *application, Strangers *strangers);
void json_input_free(JsonInput *input);
/* The datasources go by these names instead, which it borrows. */
void json_input_rename(JsonInput *input, const GPtrArray *names);
/* As posting_reader_admit. */
void json_input_admit(JsonInput *input, const GPtrArray *datasources);

/* Starts on a posting. `head` borrows from `input` until the next one. */
bool json_input_head(JsonInput *input, Slice posting, Head *head, Error **error);
/* The same for an object that is laid out already, and that outlives the reading of it. */
bool json_input_enter(JsonInput *input, const Token *object, Head *head, Error **error);
/* Reads the rest, datasource by datasource in the application's order. */
bool json_input_changes(JsonInput *input, ChangeSink sink, void *context, Error **error);
/* Judges nothing but the syntax and `document`, which may be absent. */
bool json_input_document(JsonInput *input, Slice posting, Slice *document, Error **error);
