/* What ThreadSanitizer cannot see for itself. GLib waits on bare futexes, so each of its locks and queues
 * that the bridge uses is announced here. */
#include <glib.h>
#include <pthread.h>
#include <sanitizer/tsan_interface.h>

// NOLINTBEGIN(bugprone-reserved-identifier): the linker and the sanitizer choose these names

const char *__tsan_default_options(void)
{
    return "halt_on_error=1:exitcode=99:second_deadlock_stack=1";
}

/* The libraries are not instrumented, so their atomics are invisible: librdkafka's counts of references, and
 * RocksDB's lists without locks. */
const char *__tsan_default_suppressions(void)
{
    return "race:^rd_*destroy\n"
           "race:rwlock_destroy\n"
           "race:librocksdb.so\n";
}

#define WRAP(result, name, ...)                                                                              \
    result __real_##name(__VA_ARGS__);                                                                       \
    result __wrap_##name(__VA_ARGS__)

WRAP(void, g_mutex_lock, GMutex *mutex)
{
    __real_g_mutex_lock(mutex);
    __tsan_acquire(mutex);
}

WRAP(void, g_mutex_unlock, GMutex *mutex)
{
    __tsan_release(mutex);
    __real_g_mutex_unlock(mutex);
}

WRAP(void, g_cond_wait, GCond *condition, GMutex *mutex)
{
    __tsan_release(mutex);
    __real_g_cond_wait(condition, mutex);
    __tsan_acquire(mutex);
}

WRAP(gboolean, g_cond_wait_until, GCond *condition, GMutex *mutex, gint64 until)
{
    __tsan_release(mutex);
    gboolean signalled = __real_g_cond_wait_until(condition, mutex, until);
    __tsan_acquire(mutex);
    return signalled;
}

WRAP(gboolean, g_once_init_enter, void *location)
{
    gboolean first = __real_g_once_init_enter(location);
    __tsan_acquire(location);
    return first;
}

WRAP(void, g_once_init_leave, void *location, gsize result)
{
    __tsan_release(location);
    __real_g_once_init_leave(location, result);
}

/* It locks within GLib, where no wrapping reaches. */
WRAP(const char *, g_intern_string, const char *text)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    const char *interned = __real_g_intern_string(text);
    pthread_mutex_unlock(&lock);
    return interned;
}

WRAP(void, g_async_queue_push, GAsyncQueue *queue, void *item)
{
    __tsan_release(queue);
    __real_g_async_queue_push(queue, item);
}

WRAP(void *, g_async_queue_pop, GAsyncQueue *queue)
{
    void *item = __real_g_async_queue_pop(queue);
    __tsan_acquire(queue);
    return item;
}

WRAP(void *, g_async_queue_timeout_pop, GAsyncQueue *queue, guint64 timeout_us)
{
    void *item = __real_g_async_queue_timeout_pop(queue, timeout_us);
    if (item != NULL)
        __tsan_acquire(queue);
    return item;
}

// NOLINTEND(bugprone-reserved-identifier)
