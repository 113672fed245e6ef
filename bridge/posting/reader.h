/* The inside of a PostingReader. */
#pragma once

#include "posting/avro_input.h"
#include "posting/debezium_input.h"
#include "posting/document_input.h"
#include "posting/json_input.h"
#include "posting/rows.h"

struct PostingReader {
    const Application *application;
    uint64_t fingerprint;
    Strangers strangers;
    JsonInput *json; /* all but one of these four are NULL */
    AvroInput *avro;
    DocumentInput *documents;
    DebeziumInput *debezium;
    Rows *rows;
};
