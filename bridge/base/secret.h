/* The secrets that this process knows. We never quote one, but a broker, a registry or a driver may, so logs
 * and the monitor pass their texts through here. Any thread may call. */
#pragma once

/* One that is shorter than SECRET_CHARS_MIN is ignored. */
void secret_add(const char *secret);
/* A copy with "..." for each secret; NULL for NULL. The caller frees it. */
char *secret_hide(const char *text);
