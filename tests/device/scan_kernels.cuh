// Kernels that run every collective on every kind of group. There is no host code here, so that
// clang and NVRTC can compile them too.
#pragma once

#include <kernfit/warp.cuh>

// A map x -> a * x + b and how many were composed: not commutative, padded, and with no default
// constructor.
struct affine {
    unsigned a, b;
    unsigned short count;
    KF_HOST_DEVICE affine(unsigned scale, unsigned shift, unsigned short maps)
        : a(scale), b(shift), count(maps)
    {
    }
};

struct compose {
    KF_HOST_DEVICE affine operator()(const affine &f, const affine &g) const
    {
        return {g.a * f.a, g.a * f.b + g.b, static_cast<unsigned short>(f.count + g.count)};
    }
};

// Three bytes that cannot be assigned to.
struct ends {
    const unsigned char first, sum, last;
};

struct join {
    KF_HOST_DEVICE ends operator()(const ends &a, const ends &b) const
    {
        return {a.first, static_cast<unsigned char>(a.sum + b.sum), b.last};
    }
};

template <class T>
struct input {
    T x;
    unsigned argument; // this thread's mask, head flag or count
    unsigned turn;     // 0 or 1: when its group makes the calls; 2: never
};

template <class T>
struct output {
    T inclusive, exclusive;
    kf::with_total<T> inclusive_from_init, exclusive_with_total;
    T reduced, all_reduced, broadcast;
    unsigned rank, size;
};

// One block's work. `in` has one more element than there are threads: the initial value.
template <class T>
struct job {
    const input<T> *in;
    output<T> *out;
    unsigned width;
    unsigned source;
    unsigned turns;
};

// Taking turns keeps some of a warp's groups out of the calls that the others are making.
template <class Op, class T, class Group>
__device__ void collect(const job<T> &work, const Group &group)
{
    const unsigned thread = kf::detail::thread_in_block();
    const T x = work.in[thread].x, init = work.in[kf::detail::threads_in_block()].x;
    const Op op{};
#pragma unroll 1
    for (unsigned turn = 0; turn < work.turns; turn++) {
        if (work.in[thread].turn == turn) {
            kf::detail::assign(work.out[thread],
                               {group.inclusive_scan(x, op), group.exclusive_scan(x, init, op),
                                group.inclusive_scan_with_total(x, op, init),
                                group.exclusive_scan_with_total(x, init, op), group.reduce(x, op),
                                group.all_reduce(x, op), group.broadcast(x, work.source),
                                group.rank(), group.size()});
        }
    }
}

template <class T>
__device__ unsigned argument(const job<T> &work)
{
    return work.in[kf::detail::thread_in_block()].argument;
}

template <class T, class Op, unsigned Width, kf::form Form>
__global__ void __launch_bounds__(1024) fixed_width(job<T> work)
{
    collect<Op>(work, kf::warp_group<Width, Form>());
}

enum class cut { none, split, segments };

template <cut Cut, class Group>
__device__ auto cut_up(const Group &group, unsigned where)
{
    if constexpr (Cut == cut::split)
        return group.split(where);
    else if constexpr (Cut == cut::segments)
        return group.segments(where != 0);
    else
        return group;
}

template <class T, class Op, kf::form Form, cut Cut>
__global__ void __launch_bounds__(1024) any_width(job<T> work)
{
    collect<Op>(work,
                cut_up<Cut>(kf::warp_group<kf::dynamic_width, Form>(work.width), argument(work)));
}

// A whole warp never diverges from itself, but its segments may.
template <class T, class Op>
__global__ void __launch_bounds__(1024) warp_segments(job<T> work)
{
    collect<Op>(work, kf::warp_group<32>().segments(argument(work) != 0));
}

// `width` holds the lanes that are heads, if any.
template <class T, class Op>
__global__ void __launch_bounds__(1024) masked(job<T> work)
{
    const kf::mask_group group(argument(work));
    const bool head = (work.width >> kf::detail::thread_in_block() % 32 & 1) != 0;
    collect<Op>(work, work.width == 0 ? group : group.segments(head));
}

template <class T, class Op>
__global__ void __launch_bounds__(1024) whole_block(job<T> work)
{
    __shared__ kf::block_scratch<T> scratch;
    collect<Op>(work, kf::block_group(&scratch));
}

template <class T, class Op>
__global__ void __launch_bounds__(1024) across_warps(job<T> work)
{
    collect<Op>(work, kf::block_group(kf::dynamic_scratch<T>(), work.width));
}
