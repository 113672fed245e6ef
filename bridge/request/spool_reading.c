/* Whether a loader has read its input. It shares the position in its standard input with us. In a file that
 * it opens itself, as /dev/stdin or in its folder, the position is its own: then only the opening shows. */
#include <fcntl.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include "request/spool_parts.h"

/* To move a file is to take it whole. */
#define TAKEN (IN_OPEN | IN_MOVE_SELF)

enum {
    EVENTS_BYTES = 4096,
};

struct Reading {
    const Load *load;
    int notices;        /* inotify's descriptor, or -1 */
    GHashTable *unread; /* a watch's number to its SpooledFile; without those that cannot be watched */
    guint watched;      /* how many it had at first */
};

static void take_notices(Reading *reading)
{
    _Alignas(struct inotify_event) char events[EVENTS_BYTES];
    for (ssize_t size; (size = read(reading->notices, events, sizeof events)) > 0;) {
        for (size_t at = 0; at < (size_t)size;) {
            struct inotify_event event;
            memcpy(&event, events + at, sizeof event);
            if ((event.mask & TAKEN) != 0)
                g_hash_table_remove(reading->unread, GINT_TO_POINTER(event.wd));
            at += sizeof event + event.len;
        }
    }
}

static int watch(Reading *reading, const SpooledFile *file)
{
    int number = inotify_add_watch(reading->notices, file->path, TAKEN | IN_ONESHOT);
    if (number >= 0)
        g_hash_table_insert(reading->unread, GINT_TO_POINTER(number), (void *)file);
    return number;
}

/* Not every file system gives notice, and silence must mean that the file was left alone. */
static bool gives_notice(Reading *reading, const SpooledFile *file)
{
    int number = watch(reading, file);
    int trial = open(file->path, O_RDONLY | O_CLOEXEC);
    if (trial >= 0)
        close(trial);
    take_notices(reading);
    return number >= 0 && !g_hash_table_remove(reading->unread, GINT_TO_POINTER(number));
}

Reading *reading_watch(const Load *load)
{
    Reading *reading = g_new(Reading, 1);
    *reading = (Reading){.load = load,
                         .notices = inotify_init1(IN_NONBLOCK | IN_CLOEXEC),
                         .unread = g_hash_table_new(NULL, NULL)};
    for (guint i = 0; reading->notices >= 0 && i < load->files->len; i++) {
        const SpooledFile *file = load->files->pdata[i];
        if (file->rows > 0 && gives_notice(reading, file))
            watch(reading, file);
    }
    reading->watched = g_hash_table_size(reading->unread);
    return reading;
}

void reading_free(Reading *reading)
{
    if (reading->notices >= 0)
        close(reading->notices);
    g_hash_table_unref(reading->unread);
    g_free(reading);
}

/* The loader has linked the file, or taken the whole folder away. */
static bool is_kept_elsewhere(const SpooledFile *file, const char *folder)
{
    struct stat status;
    return stat(file->path, &status) == 0 ? status.st_nlink > 1 : access(folder, F_OK) != 0;
}

static bool check_folder(const Reading *reading, Error **error)
{
    g_autoptr(GList) unread = g_hash_table_get_values(reading->unread);
    for (const GList *each = unread; each != NULL; each = each->next) {
        const SpooledFile *file = each->data;
        if (is_kept_elsewhere(file, reading->load->folder))
            continue;
        g_autofree char *name = g_path_get_basename(file->path);
        error_raise(error, ERROR_FAILED, "input_unread",
                    "the loader exited with 0, but did not read its input: it never opened {file} in "
                    "$DELTAQ_DIR, which has rows",
                    fact_text("file", name));
        return error_hint(error,
                          "a loader must read every file; if it wants one datasource, request only that");
    }
    return true;
}

static bool check_standard_input(const Reading *reading, Error **error)
{
    const Load *load = reading->load;
    const SpooledFile *file = load->files->pdata[0];
    struct stat status;
    off_t position = lseek(load->input, 0, SEEK_CUR);
    if (file->rows == 0 || fstat(load->input, &status) != 0 || position >= status.st_size)
        return true;
    bool opened_itself = reading->watched > 0 ? g_hash_table_size(reading->unread) == 0 : position == 0;
    if (opened_itself)
        return true;
    error_raise(error, ERROR_FAILED, "input_unread",
                "the loader exited with 0, but did not read its input to the end: only {read} of "
                "{bytes} bytes",
                fact_number("read", position), fact_number("bytes", status.st_size));
    return error_hint(error,
                      "a loader must read all rows; put `cat |` before one that maps or seeks its input");
}

bool reading_check(Reading *reading, Error **error)
{
    if (reading->notices >= 0)
        take_notices(reading);
    return reading->load->folder ? check_folder(reading, error) : check_standard_input(reading, error);
}
