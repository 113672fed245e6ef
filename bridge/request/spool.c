/* Rows wait on the disk where they will end, so that a rename delivers them: one file has no name until then,
 * and a folder of files lies in a temporary folder. */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "request/spool_parts.h"
#include "store/temp_folder.h"

struct Spool {
    SinkOptions options;
    Target target;
    char *place; /* for messages */
    int file;    /* -1 for a folder */
    TempFolder *temporary;
    char *path; /* of the file or folder within that; NULL while the file has no name */
};

static bool is_durable(const Spool *spool)
{
    return spool->target.kind == TARGET_FILE || spool->target.kind == TARGET_FOLDER;
}

static bool choose_path(Spool *spool, Error **error)
{
    spool->temporary = temp_folder_new(spool->target.home, error);
    if (spool->temporary != NULL)
        spool->path = g_build_filename(spool->temporary->path, "rows", NULL);
    return spool->temporary != NULL;
}

static bool make_folder(Spool *spool, Error **error)
{
    return choose_path(spool, error) &&
           (mkdir(spool->path, ACCESSPERMS) == 0 || spool_write_failed(spool->place, error));
}

static bool make_file(Spool *spool, Error **error)
{
    if (access(spool->target.home, W_OK | X_OK) != 0)
        return spool_write_failed(spool->place, error);
    spool->file = open(spool->target.home, O_TMPFILE | O_RDWR | O_CLOEXEC, DEFFILEMODE);
    if (spool->file >= 0)
        return true;
    /* NFS, for one, has no files without a name. */
    if (!choose_path(spool, error))
        return false;
    spool->file = open(spool->path, O_CREAT | O_RDWR | O_CLOEXEC, DEFFILEMODE);
    return spool->file >= 0 || spool_write_failed(spool->place, error);
}

Spool *spool_new(const SinkOptions *options, Error **error)
{
    g_autoptr(Spool) spool = g_new(Spool, 1);
    *spool = (Spool){.options = *options, .file = -1};
    if (!target_find(&spool->target, options, error))
        return NULL;
    spool->place = is_durable(spool) ? g_strdup(options->out)
                                     : g_strdup_printf("a temporary file in %s", spool->target.home);
    bool made = options->folder ? make_folder(spool, error) : make_file(spool, error);
    return made ? g_steal_pointer(&spool) : NULL;
}

void spool_free(Spool *spool)
{
    if (spool == NULL)
        return;
    if (spool->file >= 0)
        close(spool->file);
    temp_folder_free(spool->temporary);
    g_free(spool->target.path);
    g_free(spool->target.home);
    g_free(spool->place);
    g_free(spool->path);
    g_free(spool);
}

static int open_file(const Spool *spool, const char *datasource)
{
    if (!spool->options.folder)
        return fcntl(spool->file, F_DUPFD_CLOEXEC, 0);
    g_autofree char *path =
        g_strdup_printf("%s/%s.%s", spool->path, datasource, format_names[spool->options.format]);
    return open(path, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, DEFFILEMODE);
}

RowSink *spool_sink(Spool *spool, const char *datasource, const Shape *shape, Error **error)
{
    int descriptor = open_file(spool, datasource);
    if (descriptor < 0) {
        spool_write_failed(spool->place, error);
        return NULL;
    }
    RowFormat format = {spool->options.format, spool->options.spreadsheet, shape->structure};
    return spool_file_new(descriptor, spool->place, format, is_durable(spool));
}

/* A link cannot replace a file, so it takes a rename too. */
static bool name_file(Spool *spool, Error **error)
{
    g_autofree char *self = g_strdup_printf("/proc/self/fd/%d", spool->file);
    return choose_path(spool, error) &&
           (linkat(AT_FDCWD, self, AT_FDCWD, spool->path, AT_SYMLINK_FOLLOW) == 0 ||
            spool_write_failed(spool->place, error));
}

bool spool_deliver(Spool *spool, const char *request, const char *pointer, Error **error)
{
    if (is_durable(spool))
        return (spool->path != NULL || name_file(spool, error)) &&
               target_replace(&spool->target, spool->path, error);
    if (spool->target.kind == TARGET_STREAM)
        return spool_file_copy(spool->file, spool->options.out, error);
    Load load = {request, pointer, spool->options.folder ? spool->path : NULL, spool->file};
    if (load.folder == NULL)
        lseek(spool->file, 0, SEEK_SET);
    return loader_run(&spool->options, &load, error);
}
