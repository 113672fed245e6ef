/* The inside of a PostingReader. */
#pragma once

#include "posting/avro_input.h"
#include "posting/debezium_input.h"
#include "posting/document_input.h"
#include "posting/json_input.h"
#include "posting/rows.h"

struct PostingReader {
    const Application *application;
    Strangers strangers;
    JsonInput *json; /* for changes; with the next too, if they come in Avro */
    AvroInput *avro;
    DocumentInput *documents;
    DebeziumInput *debezium;
    Rows *rows;
};
