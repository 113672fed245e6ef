#include "store/temp_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#define PREFIX ".deltaq-temporary-"

enum {
    WALK_DESCRIPTORS = 8,
};

static int remove_entry(const char *path, G_GNUC_UNUSED const struct stat *status, G_GNUC_UNUSED int kind,
                        G_GNUC_UNUSED struct FTW *place)
{
    remove(path);
    return 0;
}

static void remove_and_unlock(const char *path, int lock)
{
    nftw(path, remove_entry, WALK_DESCRIPTORS, FTW_DEPTH | FTW_PHYS);
    close(lock);
}

/* The locked descriptor of a folder that is this user's and is still there; else -1, with errno set. */
static int take_lock(const char *path, bool wait)
{
    int lock = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (lock < 0)
        return -1;
    struct stat status;
    /* Where folders cannot be locked, their makers go on without a lock, and nobody sweeps. */
    bool locked = flock(lock, wait ? LOCK_EX : LOCK_EX | LOCK_NB) == 0;
    if (lstat(path, &status) == 0 && (wait || (locked && status.st_uid == geteuid())))
        return lock;
    close(lock);
    return -1;
}

static void sweep(const char *parent)
{
    g_autoptr(GDir) entries = g_dir_open(parent, 0, NULL);
    for (const char *name; entries != NULL && (name = g_dir_read_name(entries)) != NULL;) {
        if (!g_pattern_match_simple(PREFIX "??????", name))
            continue;
        g_autofree char *path = g_build_filename(parent, name, NULL);
        int lock = take_lock(path, false);
        if (lock >= 0)
            remove_and_unlock(path, lock);
    }
}

TempFolder *temp_folder_new(const char *parent, Error **error)
{
    sweep(parent);
    g_autofree char *absolute = realpath(parent, NULL);
    while (absolute != NULL) {
        g_autofree char *path = g_build_filename(absolute, PREFIX "XXXXXX", NULL);
        if (mkdtemp(path) == NULL)
            break;
        TempFolder folder = {.lock = take_lock(path, true)};
        if (folder.lock >= 0) {
            folder.path = g_steal_pointer(&path);
            return g_memdup2(&folder, sizeof folder);
        }
        if (errno != ENOENT) /* else another process swept it before it was locked */
            break;
    }
    error_set(error, ERROR_FAILED, "cannot make a temporary folder in %s: %s", parent, g_strerror(errno));
    error_hint(error, "check that the folder exists, that this user may write it, and its disk's free space");
    return NULL;
}

void temp_folder_free(TempFolder *folder)
{
    if (folder == NULL)
        return;
    remove_and_unlock(folder->path, folder->lock);
    g_free(folder->path);
    g_free(folder);
}
