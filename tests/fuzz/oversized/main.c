/* Each hostile input is read in a process of its own, under caps on memory and CPU time. */
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "oversized.h"
#include "unit.h"

#if defined(__has_feature)
#define CLANG_SANITIZES (__has_feature(address_sanitizer) || __has_feature(thread_sanitizer))
#else
#define CLANG_SANITIZES 0
#endif
#if CLANG_SANITIZES || defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define SANITIZED true
#else
#define SANITIZED false
#endif

/* Beyond what the libraries take, and with the input itself. The default `memory` is the same. */
#define MEMORY_BYTES_MAX (256 * MIB)
/* A safety net: work that grows with the square of these inputs takes minutes. */
#define CPU_SECONDS_MAX (SANITIZED ? 30 : 10)

void put(Buffer *out, const char *text, int64_t times)
{
    g_autofree char *quoted = g_strdelimit(g_strdup(text), "'", '"');
    size_t start = out->size, size = strlen(quoted) * (size_t)times;
    buffer_reserve(out, size);
    buffer_append(out, slice_of(quoted, MIN(size, strlen(quoted))));
    for (size_t done; (done = out->size - start) < size;)
        buffer_append(out, slice_of(out->data + start, MIN(done, size - done)));
}

void put_numbered(Buffer *out, const char *before, const char *after, int64_t times)
{
    g_autofree char *first = g_strdelimit(g_strdup(before), "'", '"');
    g_autofree char *last = g_strdelimit(g_strdup(after), "'", '"');
    for (int64_t i = 0; i < times; i++)
        buffer_printf(out, "%s%" G_GINT64_FORMAT "%s", first, i, last);
}

static void set_limit(int resource, rlim_t most)
{
    g_assert_true(setrlimit(resource, &(struct rlimit){most, most}) == 0);
}

static void cap_memory(void)
{
    g_autofree char *pages = NULL;
    g_assert_true(g_file_get_contents("/proc/self/statm", &pages, NULL, NULL));
    set_limit(RLIMIT_AS, g_ascii_strtoull(pages, NULL, 10) * (rlim_t)getpagesize() + MEMORY_BYTES_MAX);
}

static int try_in_child(const Hostile *hostile)
{
    /* cmocka would catch these, and go on with the next test in this process. */
    signal(SIGSEGV, SIG_DFL);
    signal(SIGBUS, SIG_DFL);
    set_limit(RLIMIT_CORE, 0);
    set_limit(RLIMIT_CPU, CPU_SECONDS_MAX);
    /* A sanitizer reserves its address space at the start, so a cap on that would hold nothing back. */
    if (!SANITIZED)
        cap_memory();
    g_autoptr(Error) error = NULL;
    bool read = hostile->read(&error);
    if (read ? hostile->refusal == NULL
             : hostile->refusal != NULL && strstr(error->message, hostile->refusal))
        return 0;
    fprintf(stderr, "expected \"%s\", but it gave \"%.300s\"\n", hostile->refusal ? hostile->refusal : "",
            read ? "" : error->message);
    return 1;
}

static void stays_within_the_caps(void **state)
{
    fflush(NULL);
    pid_t child = fork();
    if (child == 0)
        _exit(try_in_child(*state));
    int status = 0;
    struct rusage usage;
    assert_int_equal(wait4(child, &status, 0, &usage), child);
    print_message("%ld MiB, %.2f s of CPU\n", usage.ru_maxrss / 1024,
                  (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
                      (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6);
    if (WIFSIGNALED(status))
        fail_msg("it ended with: %s", strsignal(WTERMSIG(status)));
    assert_int_equal(WEXITSTATUS(status), 0);
}

static bool take_twice_the_cap(Error **error)
{
    g_autofree void *memory = g_try_malloc(2 * MEMORY_BYTES_MAX);
    return memory != NULL || error_raise(error, ERROR_FAILED, "out_of_memory", "out of memory");
}

static void add_tests(GArray *tests, const Hostile *hostile)
{
    for (; hostile->name != NULL; hostile++) {
        struct CMUnitTest test = {hostile->name, stays_within_the_caps, .initial_state = (void *)hostile};
        g_array_append_val(tests, test);
    }
}

int main(void)
{
    static const Hostile control[] = {HOSTILE(take_twice_the_cap, "out of memory"), {0}};
    g_autoptr(GArray) tests = g_array_new(false, false, sizeof(struct CMUnitTest));
    if (!SANITIZED)
        add_tests(tests, control);
    add_tests(tests, hostile_texts);
    add_tests(tests, hostile_avro);
    site_datasource();
    return _cmocka_run_group_tests("oversized", (const void *)tests->data, tests->len, NULL, NULL);
}
