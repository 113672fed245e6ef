/* Private to this folder: making a new generation current, which is how both `finish` and `refresh` end. */
#pragma once

#include "setup/setup.h"

/* Folds the newer deltas into `loaded`, or if that is NULL into the current generation. It is refused if the
 * catalog no longer agrees with `setup`. */
bool succession_run(const SetupJob *job, const Setup *setup, const Generation *loaded, Error **error);
