/* A JSON Lines file of postings. */
#pragma once

#include "source/outbox.h"

/* Checks every line, and gives the postings in the application's encoding. "-" is standard input. An error
 * names the line. Postings that the bridge will reject are kept, and one warning is logged for them all. */
Outbox *posting_file_read(const Application *application, const char *path, Error **error);

/* Sends them in one transaction. */
bool posting_file_post(const Config *config, Kafka *kafka, const Application *application, Outbox *postings,
                       Error **error);

/* A file that is one JSON posting, on any number of lines, and that the application takes. Sets `value` to
 * it. */
bool posting_file_read_one(const Application *application, const char *path, Buffer *value, Error **error);

/* Fails for an application whose postings cannot come from a file. */
bool posting_file_check_input(const Application *application, Error **error);
