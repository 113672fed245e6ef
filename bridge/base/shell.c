#include "base/shell.h"

#include <glib.h>

#define PLAIN G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-:/"

char *shell_word(const char *text)
{
    if (text[0] != '\0' && text[strspn(text, PLAIN)] == '\0')
        return g_strdup(text);
    GString *word = g_string_new("$'");
    for (; *text != '\0'; text++)
        g_string_append_printf(word, strchr(PLAIN, *text) ? "%c" : "\\x%02x", (unsigned char)*text);
    return g_string_free(g_string_append_c(word, '\''), FALSE);
}
