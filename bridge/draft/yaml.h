/* Writing YAML in which any text stays text. All of it must be UTF-8. */
#pragma once

#include <glib.h>

/* Quoted if need be, and with no variable in it that the configuration would expand. The caller frees it. */
char *yaml_value(const char *text);
char *yaml_key(const char *text);

/* `depth` counts levels of indentation. */
void yaml_put(GString *out, int depth, const char *key, const char *value);
/* Its values are the caller's to quote. */
void yaml_line(GString *out, int depth, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* Wrapped over as many lines as it needs. */
void yaml_comment(GString *out, int depth, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* With a question mark for whatever a terminal or YAML would not show as a character. */
char *yaml_printable(const char *text);
