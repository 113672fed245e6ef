#include "store/temp_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#define PREFIX ".deltaq-temporary-"
#define LOCK_FILE ".lock"

enum {
    WALK_DESCRIPTORS = 8,
};

static int remove_entry(const char *path, G_GNUC_UNUSED const struct stat *status, G_GNUC_UNUSED int kind,
                        G_GNUC_UNUSED struct FTW *place)
{
    remove(path);
    return 0;
}

static int open_folder(const char *path)
{
    return open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

static int open_lock_file(int folder, int flags)
{
    return openat(folder, LOCK_FILE, flags | O_RDWR | O_NOFOLLOW | O_CLOEXEC, S_IRUSR | S_IWUSR);
}

/* Where nothing can be locked, makers go on without a lock, and each removes only its own folder. */
static bool is_free(int descriptor, bool own)
{
    return flock(descriptor, LOCK_EX | LOCK_NB) == 0 || (own && errno != EWOULDBLOCK);
}

static bool is_lock_file_free(int folder, bool own)
{
    int file = open_lock_file(folder, 0);
    if (file < 0)
        return own || errno == ENOENT;
    bool available = is_free(file, own);
    close(file);
    return available;
}

static void remove_if_unused(const char *path, bool own)
{
    int folder = open_folder(path);
    if (folder < 0)
        return;
    struct stat status;
    bool unused = is_free(folder, own) && is_lock_file_free(folder, own);
    if (unused && lstat(path, &status) == 0 && (own || status.st_uid == geteuid()))
        nftw(path, remove_entry, WALK_DESCRIPTORS, FTW_DEPTH | FTW_PHYS);
    close(folder);
}

static void sweep(const char *parent)
{
    g_autoptr(GDir) entries = g_dir_open(parent, 0, NULL);
    for (const char *name; entries != NULL && (name = g_dir_read_name(entries)) != NULL;) {
        if (!g_pattern_match_simple(PREFIX "??????", name))
            continue;
        g_autofree char *path = g_build_filename(parent, name, NULL);
        remove_if_unused(path, false);
    }
}

/* False, with errno set, if the folder is not there any more, or its disk is full. */
static bool take_locks(TempFolder *folder, const char *path)
{
    folder->lock = open_folder(path);
    if (folder->lock < 0)
        return false;
    flock(folder->lock, LOCK_EX);
    folder->lock_file = open_lock_file(folder->lock, O_CREAT);
    if (folder->lock_file < 0) {
        close(folder->lock);
        return false;
    }
    flock(folder->lock_file, LOCK_EX);
    return true;
}

TempFolder *temp_folder_new(const char *parent, Error **error)
{
    sweep(parent);
    g_autofree char *absolute = realpath(parent, NULL);
    while (absolute != NULL) {
        g_autofree char *path = g_build_filename(absolute, PREFIX "XXXXXX", NULL);
        if (mkdtemp(path) == NULL)
            break;
        TempFolder folder = {0};
        if (take_locks(&folder, path)) {
            folder.path = g_steal_pointer(&path);
            return g_memdup2(&folder, sizeof folder);
        }
        if (errno != ENOENT) /* else another process swept it before it was locked */
            break;
    }
    error_raise(error, ERROR_FAILED, "file_unwritable", "cannot make a temporary folder in {path}: {reason}",
                fact_text("path", parent), fact_text("reason", g_strerror(errno)));
    error_hint(error, "check that the folder exists, that this user may write it, and its disk's free space");
    return NULL;
}

void temp_folder_free(TempFolder *folder)
{
    if (folder == NULL)
        return;
    close(folder->lock_file);
    close(folder->lock);
    remove_if_unused(folder->path, true);
    g_free(folder->path);
    g_free(folder);
}
