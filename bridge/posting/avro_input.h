/* Reads postings of changes in Avro. */
#pragma once

#include "posting/change.h"
#include "posting/members.h"

typedef struct AvroInput AvroInput;

AvroInput *avro_input_new(const Application *application, Encoding encoding, Strangers *strangers);
void avro_input_free(AvroInput *input);
/* As posting_reader_admit. */
void avro_input_admit(AvroInput *input, const GPtrArray *datasources);

/* Starts on a posting, which must outlive the reading of it. */
bool avro_input_head(AvroInput *input, const Message *message, Head *head, Error **error);
/* Reads the rest. */
bool avro_input_changes(AvroInput *input, ChangeSink sink, void *context, Error **error);
