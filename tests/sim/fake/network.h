/* Between the port and the fake cluster. On each way, time passes and the weather may strike. */
#pragma once

#include "base/error.h"
#include "world/weather.h"

/* False if the request did not reach the cluster. */
bool network_send(Exposure exposure, Error **error);
/* False if the caller does not learn that it was carried out. */
bool network_answer(Exposure exposure, Error **error);
/* For a call that is served from memory: it fails only if the process is dead. */
bool network_alive(Error **error);
