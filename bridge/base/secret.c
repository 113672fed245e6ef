#include "base/secret.h"

#include <glib.h>

#include "base/limits.h"

static GMutex lock;
static GSList *secrets; /* the longest first, since it may contain another */

static int longer_first(const void *a, const void *b)
{
    return (strlen(a) < strlen(b)) - (strlen(a) > strlen(b));
}

void secret_add(const char *secret)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&lock);
    if (strlen(secret) >= SECRET_CHARS_MIN && !g_slist_find_custom(secrets, secret, (GCompareFunc)g_strcmp0))
        secrets = g_slist_insert_sorted(secrets, g_strdup(secret), longer_first);
}

char *secret_hide(const char *text)
{
    if (text == NULL)
        return NULL;
    GString *hidden = g_string_new(text);
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&lock);
    for (const GSList *secret = secrets; secret != NULL; secret = secret->next)
        g_string_replace(hidden, secret->data, "...", 0);
    return g_string_free(hidden, FALSE);
}
