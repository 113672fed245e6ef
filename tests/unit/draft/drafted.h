/* A draft of samples that are written as text, with all that a test asks of it. */
#pragma once

#include "draft/save.h"
#include "unit.h"

typedef struct {
    DraftOptions options;
    Samples *samples;
    Draft *draft; /* NULL after an error, as the rest */
    DraftTrial *trial;
    char *yaml;
    Error *error;
} Drafted;

/* As if from the topic "orders". Each line of `lines` is a value, or a key, a tab and a value. */
Drafted *drafted_verbatim(const char *lines, const char *document);
/* The same, with ' for ". */
Drafted *drafted_with(const char *lines, const char *document);
/* Also asserts that every sample fits. */
Drafted *drafted(const char *lines);
void drafted_free(Drafted *result);

void assert_all_fit(const Drafted *result);
/* `type` is as in the schema, with ' for ", and without the union with null. */
void assert_type(const Drafted *result, guint sketch, const char *field, const char *type);

#define DECIMAL(precision, scale)                                                                            \
    "{'type': 'bytes', 'logicalType': 'decimal', 'precision': " #precision ", 'scale': " #scale "}"
#define LOGICAL(type, name) "{'type': '" type "', 'logicalType': '" name "'}"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Drafted, drafted_free)
