#include "world/trace.h"

#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "world/scheduler.h"

static char replay[128];
static bool told_aloud;
static uint64_t digest;

/* So that an assertion or a bad pointer in the bridge can be replayed too. */
static void name_the_seed(int cause)
{
    G_GNUC_UNUSED ssize_t written = write(STDERR_FILENO, replay, strlen(replay));
    raise(cause);
}

void trace_begin(uint64_t seed, bool aloud)
{
    g_snprintf(replay, sizeof replay, "seed %" PRIu64 " fails; to watch it: --seeds %" PRIu64 " --trace\n",
               seed, seed);
    told_aloud = aloud;
    digest = 0;
    struct sigaction once = {.sa_handler = name_the_seed, .sa_flags = SA_RESETHAND};
    sigaction(SIGABRT, &once, NULL);
    sigaction(SIGTRAP, &once, NULL);
#ifndef __SANITIZE_ADDRESS__
    sigaction(SIGSEGV, &once, NULL);
#endif
}

G_GNUC_PRINTF(2, 0) static void tell(const char *kind, const char *format, va_list arguments)
{
    fprintf(stderr, "%11.6f %-14s %s%s", (double)clock_now() / SECOND_US,
            thread_current() ? process_current()->name : "", kind, kind[0] != '\0' ? ": " : "");
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
}

void trace(const char *format, ...)
{
    if (!told_aloud)
        return;
    va_list arguments;
    va_start(arguments, format);
    tell("", format, arguments);
    va_end(arguments);
}

void trace_digest_add(Slice bytes)
{
    digest = (digest ^ (uint64_t)clock_now()) * 0x100000001b3;
    for (size_t i = 0; i < bytes.size; i += sizeof digest) {
        uint64_t word = 0;
        memcpy(&word, bytes.data + i, MIN(sizeof word, bytes.size - i));
        digest = (digest ^ digest >> 32 ^ word) * 0x100000001b3;
    }
}

uint64_t trace_digest(void)
{
    return digest;
}

GTree *happenings(void)
{
    static GTree *counts;
    if (counts == NULL)
        counts = g_tree_new((GCompareFunc)strcmp);
    return counts;
}

void happened(const char *what)
{
    trace("* %s", what);
    size_t count = GPOINTER_TO_SIZE(g_tree_lookup(happenings(), what));
    g_tree_insert(happenings(), (char *)what, GSIZE_TO_POINTER(count + 1));
}

void violation(const char *kind, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *label = g_strconcat("violation: ", kind, NULL);
    tell(label, format, arguments);
    va_end(arguments);
    fputs(replay, stderr);
    _exit(EXIT_FAILURE);
}

/* NOLINTBEGIN(bugprone-reserved-identifier) */
#define TELL_LOG(level)                                                                                      \
    G_GNUC_PRINTF(1, 2) void __wrap_log_##level(const char *format, ...)                                     \
    {                                                                                                        \
        va_list arguments;                                                                                   \
        va_start(arguments, format);                                                                         \
        if (told_aloud)                                                                                      \
            tell(#level, format, arguments);                                                                 \
        va_end(arguments);                                                                                   \
    }

TELL_LOG(info)
TELL_LOG(warning)

void __wrap_log_error(const Error *error)
{
    trace("error: %s", error->message);
}
/* NOLINTEND(bugprone-reserved-identifier) */
