#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "request/spool_parts.h"

/* Shell scripts choose the descriptors below it for themselves. */
#define FIRST_LOCK 10

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(posix_spawnattr_t, posix_spawnattr_destroy)
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(posix_spawn_file_actions_t, posix_spawn_file_actions_destroy)

static char **with_variable(char **environment, const char *name, const char *value)
{
    return value ? g_environ_setenv(environment, name, value, true) : g_environ_unsetenv(environment, name);
}

static char **environment_of(const SinkOptions *options, const Load *load)
{
    char **environment = g_get_environ();
    for (guint i = 0; options->secret_variables != NULL && i < options->secret_variables->len; i++)
        environment = g_environ_unsetenv(environment, options->secret_variables->pdata[i]);
    environment = with_variable(environment, "DELTAQ_REQUEST", load->request);
    environment = with_variable(environment, "DELTAQ_POINTER", load->pointer);
    return with_variable(environment, "DELTAQ_DIR", load->folder);
}

static void plan_signals(posix_spawnattr_t *attributes)
{
    sigset_t signals;
    posix_spawnattr_init(attributes);
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(attributes, &signals);
    posix_spawnattr_setflags(attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
}

/* Leaves the locks, from FIRST_LOCK on, and no other descriptor beyond the standard ones. They go by way of
 * higher numbers, since one may be where another is to be. */
static void plan_locks(posix_spawn_file_actions_t *actions, const GArray *locks)
{
    int count = (int)locks->len, spare = FIRST_LOCK + count;
    for (int i = 0; i < count; i++)
        spare = MAX(spare, g_array_index(locks, int, i) + 1);
    for (int i = 0; i < count; i++)
        posix_spawn_file_actions_adddup2(actions, g_array_index(locks, int, i), spare + i);
    for (int i = 0; i < count; i++)
        posix_spawn_file_actions_adddup2(actions, spare + i, FIRST_LOCK + i);
    for (int descriptor = STDERR_FILENO + 1; descriptor < FIRST_LOCK; descriptor++)
        posix_spawn_file_actions_addclose(actions, descriptor);
    posix_spawn_file_actions_addclosefrom_np(actions, FIRST_LOCK + count);
}

static void plan_descriptors(posix_spawn_file_actions_t *actions, const Load *load, bool keep_stdout)
{
    posix_spawn_file_actions_init(actions);
    posix_spawn_file_actions_adddup2(actions, load->input, STDIN_FILENO);
    if (keep_stdout)
        posix_spawn_file_actions_adddup2(actions, STDERR_FILENO, STDOUT_FILENO);
    plan_locks(actions, load->locks);
}

static bool await(pid_t loader, Error **error)
{
    int status = 0;
    while (waitpid(loader, &status, 0) < 0) {
        if (errno != EINTR)
            return error_raise(error, ERROR_FAILED, "loader_lost", "cannot wait for the loader: {reason}",
                               fact_text("reason", g_strerror(errno)));
    }
    if (WIFSIGNALED(status))
        error_raise(
            error, ERROR_FAILED, "loader_killed", "the loader was ended by signal {signal} ({signal_name})",
            fact_number("signal", WTERMSIG(status)), fact_text("signal_name", g_strsignal(WTERMSIG(status))));
    else if (WEXITSTATUS(status) != 0)
        error_raise(error, ERROR_FAILED, "loader_failed", "the loader exited with status {status}",
                    fact_number("status", WEXITSTATUS(status)));
    else
        return true;
    return error_hint(error, "what it printed may give the cause");
}

bool loader_run(const SinkOptions *options, const Load *load, Error **error)
{
    g_auto(GStrv) environment = environment_of(options, load);
    g_auto(posix_spawnattr_t) attributes;
    g_auto(posix_spawn_file_actions_t) actions;
    plan_signals(&attributes);
    plan_descriptors(&actions, load, options->keep_stdout);
    /* If whoever started us ignored it, the loader's exit status would be thrown away. */
    signal(SIGCHLD, SIG_DFL);
    char *arguments[] = {"sh", "-c", (char *)options->exec, NULL};
    g_autoptr(Reading) reading = reading_watch(load);
    pid_t loader = 0;
    int cause = posix_spawn(&loader, "/bin/sh", &actions, &attributes, arguments, environment);
    if (cause != 0)
        return error_raise(error, ERROR_FAILED, "loader_not_started", "cannot start the loader: {reason}",
                           fact_text("reason", g_strerror(cause)));
    return await(loader, error) && reading_check(reading, error);
}
