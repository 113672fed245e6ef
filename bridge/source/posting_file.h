/* A JSON Lines file of postings. */
#pragma once

#include "source/outbox.h"

/* Checks every line, and gives the postings in the application's encoding. "-" is standard input. An error
 * names the line. Postings that the bridge will reject are kept, and one warning is logged for them all. */
Outbox *posting_file_read(const Application *application, const char *path, Error **error);
