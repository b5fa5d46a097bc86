// Runs a grid block by block, and a block's threads as coroutines.
//
// One coroutine runs thread after thread until one of them waits, so a kernel with no barrier switches twice a block.
// The driver runs one kernel at a time, so all state is global.
#pragma once

#include <setjmp.h>
#include <sys/mman.h>
#include <ucontext.h>

static uint3 threadIdx, blockIdx;
static dim3 blockDim, gridDim;
constexpr int warpSize = 32;

namespace cpu {

// Values of `CUresult`.
constexpr unsigned OUT_OF_RESOURCES = 701, ASSERTION_FAILED = 710, LAUNCH_FAILED = 719;
constexpr unsigned MOST_THREADS = 1024;
constexpr size_t STACK_BYTES = 256 << 10, GUARD_BYTES = 64 << 10;

// As `Launch` in the driver's `library.rs`.
struct Launch {
    void (*call)();
    unsigned grid[3], block[3], shared_bytes;
    const char *arguments;
    size_t argument_bytes;
};

struct Coroutine {
    jmp_buf resume;
    char *stack;
    Coroutine *next;
};

struct Line {
    Coroutine *first, *last;

    void push(Coroutine *coroutine) {
        coroutine->next = nullptr;
        (first ? last->next : first) = coroutine;
        last = coroutine;
    }

    Coroutine *pop() {
        Coroutine *coroutine = first;
        if (coroutine) first = coroutine->next;
        return coroutine;
    }
};

struct Warp {
    // Sets of lanes. One that has yet to start is alive.
    unsigned alive, waiting;
    unsigned awaited[32];
    Coroutine *waiters[32];
};

// The limits of compute capability 8.0.
alignas(1024) static char dynamic_shared[163 << 10];
alignas(1024) static char arguments[32764];

static void (*call)();
static Coroutine coroutines[MOST_THREADS], *running;
static Warp warps[MOST_THREADS / 32];
static Line idle, ready, at_barrier;
static jmp_buf scheduler, launcher;
static uint3 next_index;
static unsigned coroutine_count, thread_count, started, alive, arrived, thread, failure;

[[noreturn]] static void abandon(unsigned code) {
    failure = code;
    _longjmp(launcher, 1);
}

[[noreturn]] static void fail_assertion(const char *text, const char *file, unsigned line, const char *) {
    fprintf(stderr, "%s:%u: a kernel's assertion `%s` failed\n", file, line, text);
    abandon(ASSERTION_FAILED);
}

// Not `swapcontext`, which makes a system call. `noipa` tells the compiler that any memory may change here.
[[gnu::noipa]] static void jump(jmp_buf from, jmp_buf to) {
    if (!_setjmp(from)) _longjmp(to, 1);
}

static void suspend() {
    uint3 index = threadIdx;
    unsigned number = thread;
    jump(running->resume, scheduler);
    threadIdx = index;
    thread = number;
}

static void release_barrier() {
    if (arrived < alive) return;
    while (Coroutine *waiter = at_barrier.pop()) ready.push(waiter);
    arrived = 0;
}

static void release_lanes(Warp &warp, unsigned mask) {
    mask &= warp.alive;
    if (mask & ~warp.waiting) return;
    warp.waiting &= ~mask;
    for (; mask; mask &= mask - 1) ready.push(warp.waiters[__builtin_ctz(mask)]);
}

static void wait_for_block() {
    at_barrier.push(running);
    arrived++;
    release_barrier();
    suspend();
}

static void wait_for_lanes(unsigned mask) {
    Warp &warp = warps[thread / 32];
    unsigned lane = thread % 32;
    warp.waiting |= 1u << lane;
    warp.awaited[lane] = mask | 1u << lane;
    warp.waiters[lane] = running;
    release_lanes(warp, warp.awaited[lane]);
    suspend();
}

// Nothing waits for a thread that has ended.
static inline void end_thread() {
    Warp &warp = warps[thread / 32];
    warp.alive &= ~(1u << thread % 32);
    alive--;
    if (arrived) release_barrier();
    for (unsigned lanes = warp.waiting; lanes; lanes &= (lanes - 1) & warp.waiting) {
        release_lanes(warp, warp.awaited[__builtin_ctz(lanes)]);
    }
}

static void run_threads() {
    for (;;) {
        while (started < thread_count) {
            thread = started++;
            threadIdx = next_index;
            if (++next_index.x == blockDim.x) {
                next_index.x = 0;
                if (++next_index.y == blockDim.y) next_index = {0, 0, next_index.z + 1};
            }
            call();
            end_thread();
        }
        idle.push(running);
        jump(running->resume, scheduler);
    }
}

[[gnu::noipa]] static void start_coroutine() {
    running = &coroutines[coroutine_count++];
    if (!running->stack) {
        void *stack = mmap(nullptr, STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (stack == MAP_FAILED) abandon(OUT_OF_RESOURCES);
        mprotect(stack, GUARD_BYTES, PROT_NONE);
        running->stack = static_cast<char *>(stack);
    }
    ucontext_t context;
    getcontext(&context);
    context.uc_stack.ss_sp = running->stack;
    // Unequal sizes keep the stacks' tops out of each other's cache sets.
    context.uc_stack.ss_size = STACK_BYTES - coroutine_count % 64 * 192;
    context.uc_link = nullptr;
    makecontext(&context, run_threads, 0);
    if (!_setjmp(scheduler)) setcontext(&context);
}

static void run_block() {
    started = 0;
    alive = thread_count;
    next_index = {0, 0, 0};
    for (unsigned first = 0; first < thread_count; first += 32) {
        warps[first / 32].alive = thread_count - first >= 32 ? ~0u : (1u << (thread_count - first)) - 1;
    }
    while (started < thread_count) {
        if ((running = idle.pop())) jump(scheduler, running->resume);
        else start_coroutine();
    }
    while ((running = ready.pop())) jump(scheduler, running->resume);
    if (alive) {
        fputs("test driver: a block's threads wait for each other for ever\n", stderr);
        abandon(LAUNCH_FAILED);
    }
}

[[gnu::noipa]] static void run_grid(const Launch &launch) {
    call = launch.call;
    gridDim = dim3(launch.grid[0], launch.grid[1], launch.grid[2]);
    blockDim = dim3(launch.block[0], launch.block[1], launch.block[2]);
    thread_count = blockDim.x * blockDim.y * blockDim.z;
    memcpy(arguments, launch.arguments, launch.argument_bytes);
    memset(dynamic_shared, 0xcd, launch.shared_bytes);
    for (unsigned z = 0; z < gridDim.z; z++) {
        for (unsigned y = 0; y < gridDim.y; y++) {
            for (unsigned x = 0; x < gridDim.x; x++) {
                blockIdx = {x, y, z};
                run_block();
            }
        }
    }
}

// How many of the block's threads pass true.
static int count_in_block(bool predicate) {
    static int count;
    count += predicate;
    wait_for_block();
    int total = count;
    wait_for_block();
    count = 0;
    wait_for_block();
    return total;
}

} // namespace cpu

#define TEST_DRIVER_EXPORT extern "C" __attribute__((visibility("default"), externally_visible))

// Gives a `CUresult`. After a failure, which ends the context, it must not be called again.
TEST_DRIVER_EXPORT unsigned test_driver_run(const cpu::Launch *launch) {
    if (!_setjmp(cpu::launcher)) cpu::run_grid(*launch);
    fflush(stdout);
    return cpu::failure;
}

// Makes the running `test_driver_run` return `code`.
TEST_DRIVER_EXPORT void test_driver_abandon(unsigned code) { cpu::abandon(code); }

TEST_DRIVER_EXPORT void test_driver_free_stacks() {
    for (cpu::Coroutine &coroutine : cpu::coroutines) {
        if (coroutine.stack) munmap(coroutine.stack, cpu::STACK_BYTES);
    }
}

inline void __syncthreads() { cpu::wait_for_block(); }
inline int __syncthreads_count(int predicate) { return cpu::count_in_block(predicate); }
inline int __syncthreads_or(int predicate) { return cpu::count_in_block(predicate) > 0; }
inline int __syncthreads_and(int predicate) { return cpu::count_in_block(!predicate) == 0; }
inline void __trap() { cpu::abandon(cpu::LAUNCH_FAILED); }

// Threads never run at once, so every write is seen in order.
inline void __threadfence() {}
inline void __threadfence_block() {}
inline void __threadfence_system() {}
