/* Why a posting is held, without any of its contents. */
#pragma once

#include "journal/held.h"
#include "model/application.h"

/* A stored reason and its facts may quote values and keys. This text is made only of our own phrase for the
 * code and of a name from the configuration, so an unknown code loses detail, and leaks nothing. The caller
 * frees it. */
char *reason_without_values(const Application *application, const HeldPosting *posting);
