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
    char *path;       /* of the file or folder within that; NULL while the file has no name */
    GPtrArray *files; /* of SpooledFile */
    GArray *locks;    /* of int, for a loader */
};

static void spooled_file_free(void *file)
{
    g_free(((SpooledFile *)file)->path);
    g_free(file);
}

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
    *spool = (Spool){.options = *options,
                     .file = -1,
                     .files = g_ptr_array_new_with_free_func(spooled_file_free),
                     .locks = g_array_new(false, false, sizeof(int))};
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
    g_ptr_array_unref(spool->files);
    g_array_unref(spool->locks);
    g_free(spool);
}

static char *path_of_descriptor(int descriptor)
{
    return g_strdup_printf("/proc/self/fd/%d", descriptor);
}

RowSink *spool_sink(Spool *spool, const char *datasource, const Shape *shape, Error **error)
{
    SpooledFile *file = g_new0(SpooledFile, 1);
    g_ptr_array_add(spool->files, file);
    int descriptor = -1;
    if (spool->options.folder) {
        file->path =
            g_strdup_printf("%s/%s.%s", spool->path, datasource, format_names[spool->options.format]);
        descriptor = open(file->path, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, DEFFILEMODE);
    } else {
        file->path = path_of_descriptor(spool->file);
        descriptor = fcntl(spool->file, F_DUPFD_CLOEXEC, 0);
    }
    if (descriptor < 0) {
        spool_write_failed(spool->place, error);
        return NULL;
    }
    RowFormat format = {spool->options.format, spool->options.spreadsheet, shape->structure};
    return spool_file_new(descriptor, spool->place, format, is_durable(spool), &file->rows);
}

void spool_share_locks(Spool *spool, const GArray *locks)
{
    g_array_append_vals(spool->locks, locks->data, locks->len);
}

/* A link cannot replace a file, so it takes a rename too. */
static bool name_file(Spool *spool, Error **error)
{
    g_autofree char *self = path_of_descriptor(spool->file);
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
    Load load = {.request = request, .pointer = pointer, .files = spool->files, .locks = spool->locks};
    if (spool->temporary != NULL)
        g_array_append_val(spool->locks, spool->temporary->lock);
    if (spool->options.folder) {
        g_assert(spool->temporary != NULL);
        load.folder = spool->path;
        /* As standard input, this lock lasts even in a loader that closes all other descriptors. */
        load.input = spool->temporary->lock_file;
        g_array_append_val(spool->locks, load.input);
    } else {
        load.input = spool->file;
        lseek(spool->file, 0, SEEK_SET);
    }
    return loader_run(&spool->options, &load, error);
}
