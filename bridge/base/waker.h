/* Lets a thread sleep until another has work for it. A wake before the wait is not lost. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    GMutex lock;
    GCond changed;
    bool woken;
} Waker;

void waker_init(Waker *waker);
void waker_clear(Waker *waker);
void waker_wake(Waker *waker);
void waker_wait(Waker *waker, int64_t at_most_us);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Waker, waker_clear)
