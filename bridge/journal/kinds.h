/* The kinds of record in a lane's journal, which their keys tell apart. Whoever reads a journal checks each
 * record here: one that a newer release wrote could change any result, so no reader may pass over it. */
#pragma once

#include "journal/record.h"

/* Fails with CODE_RECORD_NEWER for a key of an unknown kind, or a value of an unknown format. An absent value
 * deletes, and passes. */
bool journal_check_record(Slice key, Slice value, Error **error);
