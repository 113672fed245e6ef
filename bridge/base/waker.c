#include "base/waker.h"

void waker_init(Waker *waker)
{
    g_mutex_init(&waker->lock);
    g_cond_init(&waker->changed);
    waker->woken = false;
}

void waker_clear(Waker *waker)
{
    g_cond_clear(&waker->changed);
    g_mutex_clear(&waker->lock);
}

void waker_wake(Waker *waker)
{
    g_mutex_lock(&waker->lock);
    waker->woken = true;
    g_cond_signal(&waker->changed);
    g_mutex_unlock(&waker->lock);
}

void waker_wait(Waker *waker, int64_t at_most_us)
{
    int64_t deadline_us = g_get_monotonic_time() + at_most_us;
    g_mutex_lock(&waker->lock);
    while (!waker->woken && g_cond_wait_until(&waker->changed, &waker->lock, deadline_us))
        continue;
    waker->woken = false;
    g_mutex_unlock(&waker->lock);
}
