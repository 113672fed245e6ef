/* What costs more to know: why postings are held, and each datasource's diagnosis. */
#pragma once

#include "monitor/gatherer.h"

/* Gives {"holds", "diagnoses"}. */
extern const Subject inspection_subject;
