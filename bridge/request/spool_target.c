/* What `--out` names, and how it is replaced in one step without harm to anything of the user's. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/limits.h"
#include "request/spool_parts.h"

/* The first row or the header names `_request` within this, even if every byte before it is escaped. */
#define OPENING_BYTES_MAX (8 * ROW_BYTES_MAX)

static bool refuse(const char *path, const char *problem, const char *hint, Error **error)
{
    error_raise(error, ERROR_USAGE, "file_unwritable", "cannot write {path}: {reason}",
                fact_text("path", path), fact_text("reason", problem));
    return error_hint(error, "%s", hint);
}

static bool is_file_format(const char *ending)
{
    return g_strv_contains(format_names, ending) && !g_str_equal(ending, format_names[FORMAT_AVRO_CONFLUENT]);
}

static bool is_request_file(const char *path)
{
    const char *dot = strrchr(path, '.');
    struct stat status;
    if (dot == NULL || !is_file_format(dot + 1) || lstat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    if (status.st_size == 0)
        return g_str_equal(dot + 1, format_names[FORMAT_JSONL]);
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, false, NULL);
    const char *mark = g_str_equal(dot + 1, format_names[FORMAT_CSV]) ? ",_request," : "\"_request\"";
    return file != NULL && memmem(g_mapped_file_get_contents(file),
                                  MIN(g_mapped_file_get_length(file), OPENING_BYTES_MAX), mark, strlen(mark));
}

/* Whether `spooled` has a file for the same datasource, in any format. */
static bool is_superseded(const char *name, const char *spooled)
{
    for (const char *const *ending = format_names; *ending != NULL; ending++) {
        g_autofree char *path =
            g_strdup_printf("%s/%.*s.%s", spooled, (int)(strrchr(name, '.') - name), name, *ending);
        if (access(path, F_OK) == 0)
            return true;
    }
    return false;
}

/* `spooled` is NULL until the rows are there. */
static bool check_replaceable(const char *folder, const char *spooled, Error **error)
{
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    if (entries == NULL)
        return spool_write_failed(folder, error);
    for (const char *name; (name = g_dir_read_name(entries)) != NULL;) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        if (!is_request_file(path) || (spooled != NULL && !is_superseded(name, spooled))) {
            g_autofree char *problem =
                g_strdup_printf("it holds %s, which this request must not replace", name);
            return refuse(folder, problem, "the folder is replaced as a whole, so name a new or empty one",
                          error);
        }
    }
    return true;
}

static bool find_new(Target *target, const char *out, Error **error)
{
    if (g_file_test(out, G_FILE_TEST_IS_SYMLINK))
        return refuse(out, "it is a link to nothing", "mend or remove the link", error);
    if (target->kind == TARGET_FILE && g_str_has_suffix(out, "/"))
        return refuse(out, "it names a folder", "one datasource gives one file: name that", error);
    target->path = g_strdup(out);
    for (size_t size = strlen(out); size > 1 && out[size - 1] == '/'; size--)
        target->path[size - 1] = '\0';
    target->home = g_path_get_dirname(target->path);
    return true;
}

static bool find_existing(Target *target, const char *out, const struct stat *status, Error **error)
{
    if (target->kind == TARGET_FILE && S_ISDIR(status->st_mode))
        return refuse(out, "it is a folder", "one datasource gives one file: name that", error);
    if (target->kind == TARGET_FOLDER && !S_ISDIR(status->st_mode))
        return refuse(out, "it is not a folder", "an application gives a folder of files: name that", error);
    if (!S_ISREG(status->st_mode) && !S_ISDIR(status->st_mode)) {
        target->kind = TARGET_STREAM;
        target->home = g_strdup(g_get_tmp_dir());
        return access(out, W_OK) == 0 || spool_write_failed(out, error);
    }
    if ((target->path = realpath(out, NULL)) == NULL)
        return spool_write_failed(out, error);
    target->home = g_path_get_dirname(target->path);
    target->access = (int)(status->st_mode & ACCESSPERMS);
    if (target->kind == TARGET_FILE)
        return true;
    struct stat home;
    if (stat(target->home, &home) == 0 && home.st_dev != status->st_dev)
        return refuse(out, "it is a mount point, which cannot be replaced", "name a folder inside it", error);
    return check_replaceable(target->path, NULL, error);
}

bool target_find(Target *target, const SinkOptions *options, Error **error)
{
    *target = (Target){.kind = options->folder ? TARGET_FOLDER : TARGET_FILE, .access = -1};
    if (options->exec != NULL || g_str_equal(options->out, "-")) {
        target->kind = options->exec ? TARGET_LOADER : TARGET_STREAM;
        target->home = g_strdup(g_get_tmp_dir());
        return true;
    }
    struct stat status;
    if (stat(options->out, &status) == 0)
        return find_existing(target, options->out, &status, error);
    return errno == ENOENT ? find_new(target, options->out, error) : spool_write_failed(options->out, error);
}

static bool sync_folder(const char *path, Error **error)
{
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return errno == EACCES || spool_write_failed(path, error); /* a drop box may be written, not read */
    bool synced = fsync(folder) == 0 || spool_write_failed(path, error);
    close(folder);
    return synced;
}

static bool exchange(const char *folder, const char *spooled, Error **error)
{
    if (!check_replaceable(folder, spooled, error))
        return false;
    if (renameat2(AT_FDCWD, spooled, AT_FDCWD, folder, RENAME_EXCHANGE) == 0)
        return true;
    if (errno != EINVAL)
        return spool_write_failed(folder, error);
    return refuse(folder, "its file system cannot replace a folder in one step", "remove the folder first",
                  error);
}

bool target_replace(const Target *target, const char *spooled, Error **error)
{
    if (target->kind == TARGET_FOLDER && !sync_folder(spooled, error))
        return false;
    if (target->access >= 0)
        chmod(spooled, (mode_t)target->access); /* not every file system has permissions */
    if (rename(spooled, target->path) != 0) {
        if (target->kind != TARGET_FOLDER || (errno != ENOTEMPTY && errno != EEXIST))
            return spool_write_failed(target->path, error);
        if (!exchange(target->path, spooled, error))
            return false;
    }
    return sync_folder(target->home, error);
}
