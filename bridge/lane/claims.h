/* Private to this folder: keeps each document in one lane. */
#pragma once

#include "lane/tenure.h"

typedef struct Claims Claims;

void claims_free(Claims *claims);
/* From now on the lane claims each document before it publishes it. */
bool claims_start(Tenure *tenure, Error **error);
