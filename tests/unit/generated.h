/* Keeps the generated part of a manual page equal to the tables that it comes from. */
#pragma once

#include "unit.h"

#define GENERATED_MARK "<!-- The rest is generated: UPDATE_DOCS=1 ctest --test-dir BUILD -R manual -->\n"

/* With UPDATE_DOCS set, writes the page instead. */
static inline void assert_generated(const char *path, const char *expected)
{
    g_autofree char *page = NULL;
    assert_true(g_file_get_contents(path, &page, NULL, NULL));
    assert_contains(page, GENERATED_MARK);
    char *part = strstr(page, GENERATED_MARK) + strlen(GENERATED_MARK);
    if (strcmp(part, expected) == 0)
        return;
    if (g_getenv("UPDATE_DOCS") == NULL)
        fail_msg("%s is out of date; run this test with UPDATE_DOCS=1", path);
    *part = '\0';
    g_autofree char *updated = g_strconcat(page, expected, NULL);
    assert_true(g_file_set_contents(path, updated, -1, NULL));
}
