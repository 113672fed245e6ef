/* The secrets that this process knows. We never quote one, but another system's answer may repeat one. Any
 * thread may call. The caller frees each text that it gets. */
#pragma once

void secret_add(const char *secret);
/* For the words of a broker, a driver or a library, before they become part of an error: from there they may
 * reach Kafka. A copy with "..." for each secret however short, for one that the text breaks off in, and for
 * whatever looks like a login, since a driver has passwords of its own. */
char *secret_quote(const char *words);
/* For a whole line of a log or a page; NULL for NULL. It leaves secrets shorter than SECRET_CHARS_MIN, which
 * could be any of our own words. */
char *secret_hide(const char *text);
