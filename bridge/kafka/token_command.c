#include "kafka/token_command.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/instant.h"
#include "base/limits.h"
#include "base/secret.h"

/* A command that prints more has not printed a token. */
#define OUTPUT_BYTES_MAX (64 * KIB)
/* Of a token that does not tell. AWS gives its own 15 minutes. */
#define ASSUMED_LIFETIME_US (5 * MINUTE_US)
/* A token that claims to last longer is renewed as if it did not. */
#define LIFETIME_MAX_US DAY_US
#define COMPLAINT_CHARS_MAX 300
#define POLL_MS 10

#define OUTPUT_HINT                                                                                          \
    "it must print just the token, or a JSON object with \"access_token\" and perhaps \"expires_in\""

typedef struct {
    GPid pid;
    struct pollfd pipes[2]; /* standard output and error; -1 once closed */
    GString *printed[2];
    int status;
} Child;

static void child_clear(Child *child)
{
    for (size_t i = 0; i < G_N_ELEMENTS(child->pipes); i++) {
        if (child->pipes[i].fd >= 0)
            close(child->pipes[i].fd);
        g_string_free(child->printed[i], true);
    }
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Child, child_clear)

/* In a group of its own, all that it starts can be killed with it. Our threads block signals. */
static void prepare_child(G_GNUC_UNUSED void *unused)
{
    setpgid(0, 0);
    signal(SIGPIPE, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

static bool start(Child *child, const char *command, Error **error)
{
    /* If our parent ignored it, there would be no exit status to wait for. */
    signal(SIGCHLD, SIG_DFL);
    char *arguments[] = {"/bin/sh", "-c", (char *)command, NULL};
    g_autoptr(GError) failure = NULL;
    if (!g_spawn_async_with_pipes(NULL, arguments, NULL, G_SPAWN_DO_NOT_REAP_CHILD, prepare_child, NULL,
                                  &child->pid, NULL, &child->pipes[0].fd, &child->pipes[1].fd, &failure))
        return error_raise(error, ERROR_DENIED, "token_command_failed",
                           "cannot start the token command: {reason}", fact_text("reason", failure->message));
    for (size_t i = 0; i < G_N_ELEMENTS(child->pipes); i++)
        fcntl(child->pipes[i].fd, F_SETFL, O_NONBLOCK);
    return true;
}

/* One read takes all that a pipe holds. What is beyond the limit is dropped. */
static void read_pipes(Child *child)
{
    g_autofree char *bytes = g_malloc(OUTPUT_BYTES_MAX);
    for (size_t i = 0; i < G_N_ELEMENTS(child->pipes); i++) {
        struct pollfd *pipe = &child->pipes[i];
        ssize_t count = pipe->fd < 0 ? -1 : read(pipe->fd, bytes, OUTPUT_BYTES_MAX);
        if (count > 0 && child->printed[i]->len <= OUTPUT_BYTES_MAX)
            g_string_append_len(child->printed[i], bytes, count);
        if (count == 0) {
            close(pipe->fd);
            pipe->fd = -1;
        }
    }
}

/* For the command's end, not that of its pipes: it may leave an agent running that has them too. */
static bool await_end(Child *child, int64_t timeout_ms, const atomic_bool *interrupted, Error **error)
{
    int64_t deadline_us = g_get_monotonic_time() + timeout_ms * MILLISECOND_US;
    while (!*interrupted && g_get_monotonic_time() < deadline_us) {
        poll(child->pipes, G_N_ELEMENTS(child->pipes), POLL_MS);
        bool ended = waitpid(child->pid, &child->status, WNOHANG) != 0;
        read_pipes(child);
        if (ended)
            return true;
    }
    kill(-child->pid, SIGKILL);
    while (waitpid(child->pid, NULL, 0) < 0 && errno == EINTR)
        continue;
    if (*interrupted)
        return error_raise(error, ERROR_UNAVAILABLE, "interrupted",
                           "interrupted while waiting for the token command");
    error_raise(error, ERROR_DENIED, "token_command_timed_out",
                "the token command did not end within {timeout_ms} ms",
                fact_number("timeout_ms", timeout_ms));
    return error_hint(error, "it gets no input and no terminal; if it is only slow, raise kafka.%s",
                      TOKEN_TIMEOUT_PROPERTY);
}

/* The last line of its standard error, without what it printed as its result, or any word as long as a token.
 */
static char *complaint_of(const Child *child)
{
    g_autoptr(GString) said = g_string_new(g_strchomp(child->printed[1]->str));
    const char *result = g_strstrip(child->printed[0]->str);
    if (result[0] != '\0')
        g_string_replace(said, result, "...", 0);
    const char *newline = strrchr(said->str, '\n');
    g_autofree char *quoted = secret_quote(newline ? newline + 1 : said->str);
    g_autofree char *line = g_utf8_make_valid(quoted, -1);
    g_autoptr(GRegex) long_word = g_regex_new("[[:alnum:]._~+=-]{32,}|[[:alnum:]/+=]{40,}", 0, 0, NULL);
    g_autofree char *masked = g_regex_replace_literal(long_word, line, -1, 0, "...", 0, NULL);
    if (masked == NULL || masked[0] == '\0')
        return g_strdup("it gives no reason");
    return g_utf8_substring(masked, 0, MIN(g_utf8_strlen(masked, -1), COMPLAINT_CHARS_MAX));
}

static bool check_status(const Child *child, Error **error)
{
    int status = WIFEXITED(child->status) ? WEXITSTATUS(child->status) : 128 + WTERMSIG(child->status);
    if (status == 0)
        return true;
    g_autofree char *complaint = complaint_of(child);
    error_raise(error, ERROR_DENIED, "token_command_failed",
                "the token command ended with status {status}: {reason}", fact_number("status", status),
                fact_text("reason", complaint));
    return error_hint(error, "try kafka.%s in a shell, as the same user", TOKEN_COMMAND_PROPERTY);
}

/* The "exp" of a JSON Web Token, in seconds since 1970. The broker checks the signature. */
static bool read_expiry(const char *token, double *seconds)
{
    g_auto(GStrv) parts = g_strsplit(token, ".", -1);
    if (g_strv_length(parts) != 3)
        return false;
    g_autoptr(GString) base64 = g_string_new(g_strdelimit(g_strdelimit(parts[1], "-", '+'), "_", '/'));
    while (base64->len % 4 != 0)
        g_string_append_c(base64, '=');
    gsize size;
    g_autofree guchar *text = g_base64_decode(base64->str, &size);
    json_auto_t *claims = json_loadb((const char *)text, size, 0, NULL);
    *seconds = json_number_value(json_object_get(claims, "exp"));
    return *seconds > 0;
}

/* The earlier of what the answer and the token say. `answer` may be NULL. */
static int64_t expiry_of(const json_t *answer, const char *token, int64_t began_us)
{
    const json_t *expires_in = json_object_get(answer, "expires_in");
    double lifetime_us = LIFETIME_MAX_US;
    double expiry_seconds;
    if (read_expiry(token, &expiry_seconds))
        lifetime_us = MIN(lifetime_us, expiry_seconds * SECOND_US - (double)began_us);
    else if (!json_is_number(expires_in))
        lifetime_us = ASSUMED_LIFETIME_US;
    if (json_is_number(expires_in))
        lifetime_us = MIN(lifetime_us, json_number_value(expires_in) * SECOND_US);
    return began_us + (int64_t)MAX(lifetime_us, 0);
}

static bool read_token(GString *output, int64_t began_us, BearerToken *token, Error **error)
{
    bool whole = output->len <= OUTPUT_BYTES_MAX && strlen(output->str) == output->len;
    const char *value = g_strstrip(output->str);
    json_auto_t *answer = NULL;
    if (value[0] == '{') {
        answer = json_loads(value, 0, NULL);
        value = json_string_value(json_object_get(answer, "access_token"));
    }
    if (!whole || value == NULL ||
        !g_regex_match_simple("^[!-~]+$", value, G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY, 0)) {
        error_raise(error, ERROR_DENIED, "token_missing", "the token command printed no token");
        return error_hint(error, OUTPUT_HINT);
    }
    int64_t expires_at_us = expiry_of(answer, value, began_us);
    if (expires_at_us <= g_get_real_time()) {
        error_raise(error, ERROR_DENIED, "token_expired",
                    "the token command printed a token that has expired");
        return error_hint(error, "check this machine's clock, and where the command gets its token");
    }
    *token = (BearerToken){.value = g_strdup(value), .expires_at_us = expires_at_us};
    return true;
}

bool token_command_run(const char *command, int64_t timeout_ms, const atomic_bool *interrupted,
                       BearerToken *token, Error **error)
{
    int64_t began_us = g_get_real_time();
    g_auto(Child) child = {.pipes = {{.fd = -1, .events = POLLIN}, {.fd = -1, .events = POLLIN}},
                           .printed = {g_string_new(NULL), g_string_new(NULL)}};
    if (!start(&child, command, error) || !await_end(&child, timeout_ms, interrupted, error) ||
        !check_status(&child, error))
        return false;
    return read_token(child.printed[0], began_us, token, error);
}
