/* Names in the commands that we suggest, which people paste into a shell. */
#pragma once

/* The text as one word. Unless it is plain, it is written as $'...' with hexadecimal escapes, so that it
 * also has no backquote or control character to mislead what shows it. The caller frees it. */
char *shell_word(const char *text);
