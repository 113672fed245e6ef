#include "world/scheduler.h"

#include <errno.h>
#include <sanitizer/common_interface_defs.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "base/limits.h"
#include "world/dice.h"
#include "world/trace.h"

#define STACK_BYTES (256 * KIB)
#define GUARD_BYTES (64 * KIB)
#define FIRST_INSTANT_US (1800000000 * SECOND_US)
/* Far more than any seed needs: beyond it, something loops. */
#define SLEEPS_MAX 20000000

#ifdef __SANITIZE_ADDRESS__
#define LEAVE_STACK(...) __sanitizer_start_switch_fiber(__VA_ARGS__)
#define ENTER_STACK(...) __sanitizer_finish_switch_fiber(__VA_ARGS__)
#else
#define LEAVE_STACK(kept, bottom, size) (void)(kept)
#define ENTER_STACK(kept, bottom, size) (void)(kept)
#endif

struct Thread {
    Process *process;
    void (*work)(void *);
    void *context;
    int64_t due_us;
    bool napping;
    bool woken;
    bool ended;
    void *stack;
    ucontext_t registers;
};

static struct {
    int64_t now_us;
    int64_t sleeps;
    GPtrArray *processes;
    GPtrArray *threads;
    GPtrArray *spare_stacks;
    Thread *current;
    FILE *out;
    ucontext_t registers;
    const void *stack;
    size_t stack_bytes;
} scheduler;

Process *process_new(const char *name)
{
    Process *process = g_new(Process, 1);
    *process = (Process){.id = (int)scheduler.processes->len + 1};
    g_snprintf(process->name, sizeof process->name, "%s/%d", name, process->id);
    g_ptr_array_add(scheduler.processes, process);
    return process;
}

Process *process_current(void)
{
    return scheduler.current->process;
}

Process *process_sheltered(void)
{
    return scheduler.processes->pdata[0];
}

void process_capture_output(FILE *out)
{
    process_current()->out = out;
    stdout = out ? out : scheduler.out;
}

static void *take_stack(void)
{
    if (scheduler.spare_stacks->len > 0)
        return g_ptr_array_steal_index(scheduler.spare_stacks, scheduler.spare_stacks->len - 1);
    char *guard = mmap(NULL, GUARD_BYTES + STACK_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (guard == MAP_FAILED || mprotect(guard + GUARD_BYTES, STACK_BYTES, PROT_READ | PROT_WRITE) != 0)
        g_error("cannot make a stack: %s", g_strerror(errno));
    return guard + GUARD_BYTES;
}

static void enter(void)
{
    ENTER_STACK(NULL, &scheduler.stack, &scheduler.stack_bytes);
    scheduler.current->work(scheduler.current->context);
    scheduler.current->ended = true;
    LEAVE_STACK(NULL, scheduler.stack, scheduler.stack_bytes);
}

void thread_start(Process *process, void (*work)(void *), void *context)
{
    Thread *thread = g_new(Thread, 1);
    *thread = (Thread){process, work, context, scheduler.now_us, .stack = take_stack()};
    getcontext(&thread->registers);
    thread->registers.uc_stack = (stack_t){.ss_sp = thread->stack, .ss_size = STACK_BYTES};
    thread->registers.uc_link = &scheduler.registers;
    makecontext(&thread->registers, enter, 0);
    g_ptr_array_add(scheduler.threads, thread);
    process->threads++;
}

Thread *thread_current(void)
{
    return scheduler.current;
}

static int64_t turn_of(const Thread *thread)
{
    return MAX(thread->due_us, thread->process->dead ? 0 : thread->process->frozen_until_us);
}

static Thread *advance_to_next(void)
{
    Thread *next = scheduler.threads->pdata[0];
    for (guint i = 1; i < scheduler.threads->len; i++) {
        if (turn_of(scheduler.threads->pdata[i]) < turn_of(next))
            next = scheduler.threads->pdata[i];
    }
    scheduler.now_us = MAX(scheduler.now_us, turn_of(next));
    return next;
}

void thread_sleep(int64_t duration_us)
{
    Thread *thread = scheduler.current;
    thread->due_us = scheduler.now_us + duration_us;
    if (++scheduler.sleeps > SLEEPS_MAX)
        violation("no progress", "the simulation does not end");
    if (advance_to_next() == thread)
        return;
    void *kept = NULL;
    LEAVE_STACK(&kept, scheduler.stack, scheduler.stack_bytes);
    swapcontext(&thread->registers, &scheduler.registers);
    ENTER_STACK(kept, NULL, NULL);
}

void thread_nap(int64_t at_most_us)
{
    Thread *thread = scheduler.current;
    thread->napping = true;
    thread_sleep(thread->woken ? 1 : at_most_us);
    thread->napping = thread->woken = false;
}

void thread_wake(Thread *thread)
{
    if (thread->napping && !thread->woken) {
        int64_t due_us = scheduler.now_us + dice_skewed(100, 50 * MILLISECOND_US);
        thread->due_us = MIN(thread->due_us, due_us);
    }
    thread->woken = true;
}

static void give_turn(Thread *thread)
{
    scheduler.current = thread;
    process_capture_output(thread->process->out);
    void *kept = NULL;
    LEAVE_STACK(&kept, thread->stack, STACK_BYTES);
    swapcontext(&scheduler.registers, &thread->registers);
    ENTER_STACK(kept, NULL, NULL);
    scheduler.current = NULL;
    if (!thread->ended)
        return;
    thread->process->threads--;
    g_ptr_array_add(scheduler.spare_stacks, thread->stack);
    g_ptr_array_remove(scheduler.threads, thread);
}

void scheduler_run(void (*first)(void *), void *context)
{
    if (scheduler.spare_stacks == NULL)
        scheduler.spare_stacks = g_ptr_array_new();
    scheduler.now_us = scheduler.sleeps = 0;
    scheduler.out = stdout;
    scheduler.processes = g_ptr_array_new_with_free_func(g_free);
    scheduler.threads = g_ptr_array_new_with_free_func(g_free);
    process_new("world")->sheltered = true;
    thread_start(process_sheltered(), first, context);
    while (scheduler.threads->len > 0)
        give_turn(advance_to_next());
    stdout = scheduler.out;
    g_ptr_array_unref(scheduler.threads);
    g_ptr_array_unref(scheduler.processes);
}

int64_t clock_now(void)
{
    return scheduler.now_us;
}

void clock_skip(int64_t duration_us)
{
    scheduler.now_us += duration_us;
}

int64_t clock_instant(void)
{
    return FIRST_INSTANT_US + scheduler.now_us;
}

/* NOLINTBEGIN(bugprone-reserved-identifier) */
gint64 __wrap_g_get_real_time(void)
{
    return clock_instant() + process_current()->skew_us;
}

gint64 __wrap_g_get_monotonic_time(void)
{
    return clock_now();
}

void __wrap_g_usleep(gulong duration_us)
{
    thread_sleep((int64_t)duration_us);
}

const char *__wrap_g_get_host_name(void)
{
    return "simulated";
}

int __wrap_getpid(void)
{
    return process_current()->id;
}

/* The bridge only asks whether a process is there. */
int __wrap_kill(int id, int signal)
{
    g_assert(signal == 0);
    errno = ESRCH;
    return ((Process *)scheduler.processes->pdata[id - 1])->dead ? -1 : 0;
}
/* NOLINTEND(bugprone-reserved-identifier) */
