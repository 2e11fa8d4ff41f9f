// Ordered accesses to global memory, and waiting with a deadline. Not part of the API.
//
// All orderings have the scope of the GPU. Before Volta there are none to ask for, and full fences
// around volatile accesses stand in.
#ifndef KERNFIT_DETAIL_GLOBAL_CUH
#define KERNFIT_DETAIL_GLOBAL_CUH

#include <kernfit/detail/ptx.cuh>

#if KF_DEVICE_ARCH >= 700
#define KF_FENCE "fence.acq_rel.gpu;"
#define KF_RELEASE(instruction, operands) instruction ".release.gpu.global" operands
#define KF_RELAXED_LOAD "ld.relaxed.gpu.global"
#define KF_ACQUIRE_LOAD(operands) "ld.acquire.gpu.global" operands
#else
#define KF_FENCE "membar.gl;"
#define KF_RELEASE(instruction, operands) KF_FENCE instruction ".global" operands
#define KF_RELAXED_LOAD "ld.volatile.global"
#define KF_ACQUIRE_LOAD(operands) KF_RELAXED_LOAD operands KF_FENCE
#endif

namespace kf::detail {

KF_DEVICE unsigned long long global_address(const void *pointer)
{
    unsigned long long address;
    asm("cvta.to.global.u64 %0, %1;" : "=l"(address) : "l"(pointer));
    return address;
}

KF_DEVICE void fence()
{
    asm volatile(KF_FENCE::: "memory");
}

KF_DEVICE unsigned load_relaxed(const unsigned *word)
{
    unsigned value;
    asm volatile(KF_RELAXED_LOAD ".u32 %0, [%1];"
                 : "=r"(value)
                 : "l"(global_address(word))
                 : "memory");
    return value;
}

KF_DEVICE unsigned load_acquire(const unsigned *word)
{
    unsigned value;
    asm volatile(KF_ACQUIRE_LOAD(".u32 %0, [%1];")
                 : "=r"(value)
                 : "l"(global_address(word))
                 : "memory");
    return value;
}

// The atomics return the value that they found.

KF_DEVICE unsigned add_release(unsigned *word, unsigned amount)
{
    unsigned old;
    asm volatile(KF_RELEASE("atom", ".add.u32 %0, [%1], %2;")
                 : "=r"(old)
                 : "l"(global_address(word)), "r"(amount)
                 : "memory");
    return old;
}

KF_DEVICE void add_relaxed(unsigned *word, unsigned amount)
{
    asm volatile("red.global.add.u32 [%0], %1;" ::"l"(global_address(word)), "r"(amount)
                 : "memory");
}

KF_DEVICE unsigned long long fetch_add(unsigned long long *word, unsigned long long amount)
{
    unsigned long long old;
    asm volatile("atom.global.add.u64 %0, [%1], %2;"
                 : "=l"(old)
                 : "l"(global_address(word)), "l"(amount)
                 : "memory");
    return old;
}

KF_DEVICE unsigned set_bits(unsigned *word, unsigned bits)
{
    unsigned old;
    asm volatile("atom.global.or.b32 %0, [%1], %2;"
                 : "=r"(old)
                 : "l"(global_address(word)), "r"(bits)
                 : "memory");
    return old;
}

KF_DEVICE void clear_bits(unsigned *word, unsigned bits)
{
    asm volatile("red.global.and.b32 [%0], %1;" ::"l"(global_address(word)), "r"(~bits) : "memory");
}

KF_DEVICE unsigned long long nanoseconds()
{
    unsigned long long now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
}

KF_DEVICE unsigned cycles()
{
    unsigned now;
    asm volatile("mov.u32 %0, %%clock;" : "=r"(now));
    return now;
}

// Polls until a bit of `*word` that is in `watched` differs from `old`, or `timeout_ns` has passed.
// Returns the last value read; after a timeout that was read later than the clock. It orders
// nothing: an acquiring poll would empty the SM's L1 each time.
KF_DEVICE unsigned await_change(const unsigned *word, unsigned old, unsigned watched,
                                unsigned long long timeout_ns)
{
    // Most waits end within the first polls, and never pay for reading the clock.
    constexpr unsigned polls_without_clock = 32;
    unsigned value, polls = 0;
#pragma unroll 1
    do {
        value = load_relaxed(word);
    } while (((value ^ old) & watched) == 0 && ++polls < polls_without_clock);
    if (__builtin_expect(((value ^ old) & watched) == 0, 0)) {
        const unsigned long long start = nanoseconds();
        bool expired;
        do {
            const unsigned long long now = nanoseconds();
            expired = now >= start && now - start >= timeout_ns;
            value = load_relaxed(word);
        } while (((value ^ old) & watched) == 0 && !expired);
    }
    return value;
}

} // namespace kf::detail

#undef KF_ACQUIRE_LOAD
#undef KF_RELAXED_LOAD
#undef KF_RELEASE
#undef KF_FENCE

#endif
