/* Why a posting is held, without any of its contents. */
#pragma once

#include "journal/held.h"
#include "model/application.h"

/* A stored reason may quote values and keys. This one is made only of our own phrases and of names from the
 * configuration, so a reason that is not known here loses detail, and leaks nothing. The caller frees it. */
char *reason_without_values(const Application *application, HoldState state, Slice reason);
