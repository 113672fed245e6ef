/* The applications of site/deltaq.yaml, and what must hold for the rows that any reader gives them. */
#pragma once

#include "fuzz.h"
#include "luw/row_sink.h"
#include "posting/posting.h"

#define SITE_FOLDER "tests/fuzz/site"

/* Stands in for librdkafka, which would load the libraries that some properties name. */
bool site_check_property(const char *name, const char *value, Error **error);
const Application *site_application(const char *name);
/* c, s, d and z are changes, strict, documents and debezium; any other gives NULL. */
const Application *site_application_by_letter(uint8_t letter);
/* The one with a field of every type. */
const Datasource *site_datasource(void);
/* An earlier version of it, whose rows need converting. The caller frees it, as the next. */
Datasource *site_earlier_datasource(void);
char *site_file(const char *name);

/* The values are valid, and their JSON reads back as values with the same JSON. */
void check_values(const Structure *structure, const Slice *values);
/* The bytes are exactly so many such rows. */
void check_rows(const Structure *structure, int64_t rows, Slice bytes);
void check_posting(const Application *application, const Posting *posting);

/* Checks each row that it gets. It owns nothing. */
typedef struct {
    RowSink sink;
    const Structure *structure;
} CheckingSink;

CheckingSink checking_sink(const Structure *structure);
