/* Losses: what `lanes accept` would give up. The facts of a lane's problem list them under "losses", each as
 * {"code", "facts"}. */
#pragma once

#include "base/error.h"

/* Among the facts of a problem if accepting one of its losses may double or drop data. */
#define FACT_NEEDS_FORCE "needs_force"

/* Adds `loss` to the problem, or makes it the problem if there is none. */
void stop_losses_add(Error **problem, const Error *loss);
bool stop_losses_have(const json_t *facts, const Error *loss);
bool stop_losses_exist(const json_t *facts);
bool stop_losses_need_force(const json_t *facts);
