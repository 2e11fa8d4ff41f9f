// The steps of a scan or reduction over consecutive lanes. Not part of the API.
#ifndef KERNFIT_DETAIL_STEPS_CUH
#define KERNFIT_DETAIL_STEPS_CUH

#include <kernfit/warp/collectives.cuh>

namespace kf::detail {

template <class T, class Op>
inline constexpr bool native_sum = integer_sum<T, Op> ||
                                   (same<Op, plus> && one_of<T, float, double>);

// Adds the value `distance` lanes away, unless that lane is beyond `bound`. The addition hangs on
// the shuffle's own predicate; written in C++ it would gain a select on the critical path.
template <from Source, class T>
KF_DEVICE T add_neighbour(unsigned mask, T x, unsigned distance, unsigned bound)
{
#define KF_ADD_32(mode, type, constraint)                                                          \
    asm volatile("{ .reg .pred p; .reg ." type " y; shfl.sync." mode ".b32 y|p, %0, %1, %2, %3;"   \
                 "  @p add." type " y, y, %0; mov." type " %0, y; }"                               \
                 : constraint(x)                                                                   \
                 : "r"(distance), "r"(bound), "r"(mask))
#define KF_ADD_64(mode, type, constraint)                                                          \
    asm volatile("{ .reg .pred p; .reg .b32 lo, hi; .reg ." type " y; mov.b64 {lo, hi}, %0;"       \
                 "  shfl.sync." mode ".b32 lo, lo, %1, %2, %3;"                                    \
                 "  shfl.sync." mode ".b32 hi|p, hi, %1, %2, %3;"                                  \
                 "  mov.b64 y, {lo, hi}; @p add." type " y, y, %0; mov." type " %0, y; }"          \
                 : constraint(x)                                                                   \
                 : "r"(distance), "r"(bound), "r"(mask))
#define KF_ADD(mode)                                                                               \
    if constexpr (same<T, float>) {                                                                \
        KF_ADD_32(mode, "f32", "+f");                                                              \
    } else if constexpr (same<T, double>) {                                                        \
        KF_ADD_64(mode, "f64", "+d");                                                              \
    } else if constexpr (sizeof(T) == 4) {                                                         \
        KF_ADD_32(mode, "u32", "+r");                                                              \
    } else {                                                                                       \
        KF_ADD_64(mode, "u64", "+l");                                                              \
    }
    if constexpr (Source == from::below) {
        KF_ADD("up")
    } else {
        KF_ADD("down")
    }
#undef KF_ADD
#undef KF_ADD_64
#undef KF_ADD_32
    return x;
}

// Gives `lane` the total from lane `bound` up to itself (from::below), or from itself up to
// `bound` (from::above). No run is longer than `width`, which all lanes of `mask` agree on.
template <from Source, class T, class Op>
KF_DEVICE T scan_lanes(unsigned mask, T x, Op op, unsigned lane, unsigned bound, unsigned width)
{
#pragma unroll
    for (unsigned distance = 1; distance < 32; distance *= 2) {
        if (distance >= width) {
            continue; // with a break, clang could not unroll this
        }
        if constexpr (native_sum<T, Op>) {
            x = add_neighbour<Source>(mask, x, distance, bound);
        } else {
            const T other = shuffle<Source>(mask, x, distance, bound);
            if (Source == from::below ? lane - bound >= distance : bound - lane >= distance) {
                assign(x, Source == from::below ? op(other, x) : op(x, other));
            }
        }
    }
    return x;
}

// Gives lanes `first` to `last` their total, in as many steps as a scan. Before each step a lane
// holds the total of its aligned run of `length` ranks; it then joins that with the run beside it.
// All lanes build the same tree in rank order, so they round alike.
template <class T, class Op>
KF_DEVICE T all_reduce_lanes(unsigned mask, T x, Op op, unsigned lane, unsigned first,
                             unsigned last, unsigned width)
{
    const unsigned rank = lane - first;
#pragma unroll
    for (unsigned length = 1; length < 32; length *= 2) {
        if (length >= width) {
            continue;
        }
        const unsigned beside = first + ((rank ^ length) & ~(length - 1));
        const T other = shuffle<from::lane>(mask, x, least(beside, last));
        const bool other_first = native_sum<T, Op> || beside < lane;
        if (beside <= last) {
            assign(x, op(other_first ? other : x, other_first ? x : other));
        }
    }
    return x;
}

// Whether one instruction reduces a whole warp.
template <class T, class Op>
inline constexpr bool native_reduction =
    KF_DEVICE_ARCH >= 800 && one_of<T, int, unsigned> &&one_of<Op, plus, minimum, maximum>;

template <class Op, class T>
KF_DEVICE T reduce_warp(T x)
{
#define KF_REDUX(operation) asm volatile("redux.sync." operation " %0, %0, 0xffffffff;" : "+r"(x))
    if constexpr (same<Op, plus>) {
        KF_REDUX("add.u32");
    } else if constexpr (same<Op, minimum> && same<T, int>) {
        KF_REDUX("min.s32");
    } else if constexpr (same<Op, minimum>) {
        KF_REDUX("min.u32");
    } else if constexpr (same<T, int>) {
        KF_REDUX("max.s32");
    } else {
        KF_REDUX("max.u32");
    }
#undef KF_REDUX
    return x;
}

} // namespace kf::detail

#endif
