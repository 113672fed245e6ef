/* Numbers as one file spells them: 1.234,50- or +1,234.50 or (1 234.50). */
#pragma once

#include "codec/field.h"

/* The marks are '.' or ','; 0 is none. */
typedef struct {
    char given;     /* the decimal mark that the user named */
    char usual;     /* the one that goes with the file's delimiter */
    bool trusted;   /* whether the usual one holds even if no number shows it */
    char shown;     /* by a number that can be read in one way only */
    char grouping;  /* what such a number had between its thousands */
    Error *doubt;   /* about the first number that was read by the usual mark while none was shown */
    bool new_doubt; /* the caller may say where that number is, and then clears this */
} Numerals;

/* Rewrites `text` as value_from_text reads it, in `scratch` if it must. What is no number is left alone. */
bool numerals_read(Numerals *numerals, const ValueType *type, Slice *text, Buffer *scratch, Error **error);
/* After the last number: fails if the file never settled the doubt. */
bool numerals_finish(Numerals *numerals, Error **error);
