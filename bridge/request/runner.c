/* A runner's text is BYTE/PLACE,PLACE,/NAME. It locks that byte, chosen at random, in each of those places.
 * The locks are shared and advisory, so they hinder nobody, and they leave no file behind. */
#include "request/runner.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdbool.h>
#include <sys/stat.h>
#include <unistd.h>

#include "codec/fingerprint.h"

#define BOOT_ID_PATH "/proc/sys/kernel/random/boot_id"

enum {
    PART_BYTE,
    PART_PLACES,
    PART_NAME,
    PART_COUNT,
};

enum {
    PLACE_COUNT = 3,
};

/* A file that other processes may see too. */
typedef struct {
    int descriptor;
    char id[sizeof "0123456789abcdef,"]; /* no other file has it, on any machine, while this one is open */
} Place;

/* Containers of one machine seldom share a folder, but nearly always one of these two namespaces. */
static bool open_place(size_t index, Place *place)
{
    const char *const paths[PLACE_COUNT] = {"/proc/self/ns/user", "/proc/self/ns/time", g_get_tmp_dir()};
    g_autofree char *boot = NULL;
    if (!g_file_get_contents(BOOT_ID_PATH, &boot, NULL, NULL))
        return false;
    place->descriptor = open(paths[index], O_RDONLY | O_CLOEXEC);
    if (place->descriptor < 0)
        return false;
    struct stat status;
    if (fstat(place->descriptor, &status) != 0) {
        close(place->descriptor);
        return false;
    }
    g_autofree char *identity =
        g_strdup_printf("%s %ju %ju", boot, (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
    g_snprintf(place->id, sizeof place->id, "%016" PRIx64 ",", fingerprint_of_bytes(slice_of_text(identity)));
    return true;
}

static struct flock lock_of(short type, int64_t byte)
{
    return (struct flock){.l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
}

Runner *runner_new(void)
{
    int64_t byte = (int64_t)(g_random_int() >> 2) << 32;
    byte |= g_random_int();
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%016" PRIx64 "/", (uint64_t)byte);
    GArray *locks = g_array_new(false, false, sizeof(int));
    for (size_t i = 0; i < PLACE_COUNT; i++) {
        Place place;
        if (!open_place(i, &place))
            continue;
        struct flock lock = lock_of(F_RDLCK, byte);
        if (fcntl(place.descriptor, F_OFD_SETLK, &lock) == 0) {
            g_array_append_val(locks, place.descriptor);
            g_string_append(text, place.id);
        } else {
            close(place.descriptor);
        }
    }
    g_string_append_printf(text, "/process %d on %s", getpid(), g_get_host_name());
    Runner *runner = g_new(Runner, 1);
    *runner = (Runner){.text = g_string_free(text, false), .locks = locks};
    return runner;
}

void runner_free(Runner *runner)
{
    if (runner == NULL)
        return;
    for (guint i = 0; i < runner->locks->len; i++)
        close(g_array_index(runner->locks, int, i));
    g_array_unref(runner->locks);
    g_free(runner->text);
    g_free(runner);
}

static RunnerState state_in(const Place *place, int64_t byte)
{
    struct flock lock = lock_of(F_WRLCK, byte);
    if (fcntl(place->descriptor, F_OFD_GETLK, &lock) != 0)
        return RUNNER_OUT_OF_SIGHT;
    return lock.l_type == F_UNLCK ? RUNNER_DEAD : RUNNER_LIVES;
}

RunnerState runner_state(const char *text)
{
    g_auto(GStrv) parts = g_strsplit(text, "/", PART_COUNT);
    guint64 byte = 0;
    if (g_strv_length(parts) != PART_COUNT ||
        !g_ascii_string_to_unsigned(parts[PART_BYTE], 16, 0, INT64_MAX - 1, &byte, NULL))
        return RUNNER_OUT_OF_SIGHT;
    RunnerState state = RUNNER_OUT_OF_SIGHT;
    for (size_t i = 0; state != RUNNER_LIVES && i < PLACE_COUNT; i++) {
        Place place;
        if (!open_place(i, &place))
            continue;
        RunnerState here =
            strstr(parts[PART_PLACES], place.id) ? state_in(&place, (int64_t)byte) : RUNNER_OUT_OF_SIGHT;
        if (here != RUNNER_OUT_OF_SIGHT)
            state = here;
        close(place.descriptor);
    }
    return state;
}

const char *runner_name(const char *text)
{
    const char *last = strrchr(text, '/');
    return last ? last + 1 : text;
}
