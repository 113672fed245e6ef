/* Files that a test writes, in a folder that goes when the test ends. */
#pragma once

#include <glib/gstdio.h>

#include "unit.h"

/* A cmocka setup: the state is the folder's path. */
static inline int scratch_setup(void **state)
{
    *state = g_dir_make_tmp("deltaq-test-XXXXXX", NULL);
    return *state == NULL;
}

static inline int scratch_teardown(void **state)
{
    g_autofree char *folder = *state;
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *name = g_dir_read_name(entries); name != NULL; name = g_dir_read_name(entries)) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        g_remove(path);
    }
    return g_rmdir(folder);
}

/* Returns the file's path, which the caller frees. */
static inline char *scratch_write(void **state, const char *name, const char *text)
{
    char *path = g_build_filename(*state, name, NULL);
    assert_true(g_file_set_contents(path, text, -1, NULL));
    return path;
}

#define scratch_test(test) cmocka_unit_test_setup_teardown(test, scratch_setup, scratch_teardown)
