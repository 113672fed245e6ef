#include "base/suggest.h"

#define COMPARED_CHARS_MAX 48
#define LISTED_NAMES_MAX 30

/* Insertions, deletions, changes and swaps of neighbours, in any case. */
static size_t edit_distance(const char *a, const char *b)
{
    size_t a_size = strnlen(a, COMPARED_CHARS_MAX), b_size = strnlen(b, COMPARED_CHARS_MAX);
    size_t cost[COMPARED_CHARS_MAX + 1][COMPARED_CHARS_MAX + 1] = {0};
    for (size_t i = 0; i <= COMPARED_CHARS_MAX; i++)
        cost[i][0] = cost[0][i] = i;
    for (size_t i = 1; i <= a_size; i++) {
        for (size_t j = 1; j <= b_size; j++) {
            size_t changed = cost[i - 1][j - 1] + (g_ascii_tolower(a[i - 1]) != g_ascii_tolower(b[j - 1]));
            cost[i][j] = MIN(changed, MIN(cost[i - 1][j], cost[i][j - 1]) + 1);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                cost[i][j] = MIN(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    }
    return cost[a_size][b_size];
}

static const char *nearest(const char *wrong, const GPtrArray *names)
{
    const char *best = NULL;
    size_t too_far = CLAMP(strlen(wrong) / 3, 1, 3) + 1;
    for (unsigned i = 0; i < names->len; i++) {
        size_t distance = edit_distance(wrong, names->pdata[i]);
        if (distance < too_far) {
            too_far = distance;
            best = names->pdata[i];
        }
    }
    return best;
}

bool error_suggest(Error **error, const char *wrong, const GPtrArray *names)
{
    const char *meant = nearest(wrong, names);
    if (meant != NULL)
        return error_hint(error, "did you mean '%s'?", meant);
    g_autoptr(GString) list = g_string_new(NULL);
    for (unsigned i = 0; i < MIN(names->len, LISTED_NAMES_MAX); i++)
        g_string_append_printf(list, "%s%s", i > 0 ? ", " : "", (const char *)names->pdata[i]);
    return error_hint(error, "choose from: %s%s", list->str, names->len > LISTED_NAMES_MAX ? ", ..." : "");
}
