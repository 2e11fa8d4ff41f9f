// Groups of consecutive lanes of one warp.
#ifndef KERNFIT_WARP_WARP_GROUP_CUH
#define KERNFIT_WARP_WARP_GROUP_CUH

#include <kernfit/detail/steps.cuh>
#include <kernfit/warp/layout.cuh>

namespace kf {

template <class Largest>
class block_group;

// As a warp_group's width: the constructor takes it.
inline constexpr unsigned dynamic_width = 0;

// Who has to make a call together.
enum class form {
    // The threads of one group. The warp's other groups may be anywhere.
    divergent,
    // Every thread of the warp that has not returned, those left over included. Faster.
    converged
};

// Consecutive lanes, at most Width of them: what warp_group, split() and segments() are made of.
// Besides the members here it has all the scans of collectives.cuh.
template <unsigned Width, form Form, bool WholeWarp = false>
class lane_group : public detail::scans<lane_group<Width, Form, WholeWarp>> {
    static_assert(Width <= 32, "a group wider than a warp is a kf::block_group");

public:
    KF_DEVICE unsigned rank() const { return lane_ - first_; }
    KF_DEVICE unsigned size() const { return last_ - first_ + 1; }

    // The group's lanes, as __syncwarp() takes them.
    KF_DEVICE unsigned mask() const
    {
        return detail::lanes_through(last_) & ~detail::lanes_below(first_);
    }

    // Rank 0 gets the total. What the others get is unspecified.
    template <class T, class Op = plus>
    KF_DEVICE T reduce(T x, Op op = {}) const
    {
        if constexpr (WholeWarp && detail::native_reduction<T, Op>) {
            return detail::reduce_warp<Op>(x);
        } else {
            return run<detail::reduce_steps>(x, op);
        }
    }

    // Every thread gets the total, with the same bits.
    template <class T, class Op = plus>
    KF_DEVICE T all_reduce(T x, Op op = {}) const
    {
        if constexpr (WholeWarp && detail::native_reduction<T, Op>) {
            return detail::reduce_warp<Op>(x);
        } else {
            return run<detail::all_reduce_steps>(x, op);
        }
    }

    // Every thread gets the `x` of rank `source`, or of the last rank if the group is shorter.
    template <class T>
    KF_DEVICE T broadcast(T x, unsigned source = 0) const
    {
        const unsigned lane = first_ + detail::least(source, last_ - first_);
        return together<shares_mask<T>>([&](unsigned lanes) -> T {
            return Width == 1 ? x : detail::shuffle<detail::from::lane>(lanes, x, lane);
        });
    }

    // Cuts the group in two, the first `count` threads and the rest, and returns the caller's part.
    // Nothing is exchanged, so threads with no work need not call it.
    KF_DEVICE lane_group<Width, Form> split(unsigned count) const
    {
        if (rank() < count) {
            return {lane_, first_, first_ + detail::least(count, size()) - 1, width()};
        }
        return {lane_, first_ + count, last_, width()};
    }

    // Cuts the group before every thread whose `head` is true, and returns the caller's segment.
    // The whole group calls it.
    KF_DEVICE lane_group<Width, Form> segments(bool head) const
    {
        const auto vote = [&](unsigned lanes) { return detail::ballot(lanes, head); };
        const unsigned heads = together<shares_mask<bool>>(vote) & mask();
        const unsigned behind = detail::lanes_through(lane_);
        const unsigned first = detail::highest_bit((heads & behind) | 1U << first_);
        const unsigned last = detail::lowest_bit((heads & ~behind) >> 1 | 1U << last_);
        return {lane_, first, last, width()};
    }

protected:
    KF_DEVICE lane_group(unsigned lane, unsigned first, unsigned last, unsigned width)
        : lane_(lane), first_(first), last_(last), width_(width)
    {
    }

    KF_DEVICE unsigned width() const { return Width == dynamic_width ? width_ : Width; }

private:
    template <unsigned, form, bool>
    friend class lane_group;
    template <class>
    friend class block_group;
    friend class detail::scans<lane_group>;

    template <bool Before, bool Total, class T, class Op>
    KF_DEVICE detail::parts<T> scan_parts(const T &x, Op op) const
    {
        return run<detail::scan_steps<Before, Total>>(x, op);
    }

    // From Volta on, shuffles cost more for each different mask in the warp, so groups try to share
    // one. But that takes a test in every call, while ptxas pays for the masks only once in a run
    // of calls. These are the widths at which sharing was measured to win either way.
    template <class T>
    static constexpr bool shares_mask = Width == dynamic_width ||
                                        (Width >= 2 && Width <= 10 && Width != 8 &&
                                         (Width != 4 || sizeof(T) <= 4));

    // The lanes that end a group of the full width.
    KF_DEVICE unsigned last_lanes() const
    {
        unsigned lanes = 1U << (width() - 1);
#pragma unroll
        for (unsigned groups = 1; groups < 32; groups *= 2) {
            lanes |= groups * width() < 32 ? lanes << groups * width() : 0;
        }
        return lanes;
    }

    // Calls exchange(lanes), where `lanes` holds this group and all of them make the same call.
    template <bool Share, class Exchange>
    KF_DEVICE auto together(Exchange exchange) const
    {
        if constexpr (WholeWarp || Form == form::converged) {
            return exchange(detail::all_lanes);
        } else {
            if constexpr (Share && KF_DEVICE_ARCH >= 700) {
                // The lanes that are here may share a mask if no group is here in part. One that
                // arrives in pieces fails this test in every piece, and meets under its own mask.
                const unsigned here = detail::active_lanes();
                if (((here ^ here >> 1) & ~(last_lanes() | 1U << 31)) == 0) {
                    return exchange(here);
                }
            }
            return exchange(mask());
        }
    }

    // Runs a collective on groups no longer than Span. For a run-time width, one branch into
    // straight code is far cheaper than one at each step, after which the warp is checked again.
    template <class Steps, unsigned Span = Width, class T, class Op>
    KF_DEVICE auto run(const T &x, Op op) const
    {
        if constexpr (Span != dynamic_width) {
            return together < shares_mask<T> &&
                   Span <= 16 > ([&](unsigned lanes) {
                       return Steps::template run<Span>(lanes, x, op, {lane_, first_, last_});
                   });
        } else if (width_ > 8) {
            return width_ > 16 ? run<Steps, 32>(x, op) : run<Steps, 16>(x, op);
        } else if (width_ > 2) {
            return width_ > 4 ? run<Steps, 8>(x, op) : run<Steps, 4>(x, op);
        } else {
            return run<Steps, 2>(x, op);
        }
    }

    unsigned lane_;
    unsigned first_;
    unsigned last_;
    unsigned width_;
};

// Cuts every warp of the block into floor(32 / width) groups, and is the calling thread's group.
// It uses no shared memory. The block may have any size and shape.
//
// Lanes left over at the end of a warp form one short group, which works like any other but has no
// index. Where groups may diverge, its threads are free to skip the calls.
template <unsigned Width = dynamic_width, form Form = form::divergent>
class warp_group : public lane_group<Width, Form, Width == 32> {
    using base = lane_group<Width, Form, Width == 32>;

public:
    KF_DEVICE warp_group() : warp_group(Width, detail::thread_in_block())
    {
        static_assert(Width != dynamic_width, "give the width: warp_group<7> or warp_group<>(7)");
    }

    // `width` is the same for the whole block. Outside 1 to 32 it traps.
    KF_DEVICE explicit warp_group(unsigned width)
        : warp_group(checked(width), detail::thread_in_block())
    {
        static_assert(Width == dynamic_width, "this group already has a width");
    }

    // False in the short group.
    KF_DEVICE bool whole() const { return this->size() == this->width(); }

    // The group's number among the grid's whole groups, or no_group. So `index() < n` picks out
    // exactly the threads of n groups.
    KF_DEVICE unsigned long long index() const
    {
        const auto local =
            group_in_block(this->width(), detail::threads_in_block(), detail::thread_in_block());
        return local == no_group ? no_group : detail::block_in_grid() * per_block() + local;
    }

    // The grid's whole groups: the step of a grid-stride loop.
    KF_DEVICE unsigned long long count() const { return detail::blocks_in_grid() * per_block(); }

private:
    KF_DEVICE warp_group(unsigned width, unsigned thread)
        : base(thread % 32, first_lane(width, thread), last_lane(width, thread), width)
    {
    }

    KF_DEVICE static unsigned checked(unsigned width)
    {
        detail::trap_unless(width >= 1 && width <= 32);
        return width;
    }

    KF_DEVICE static unsigned first_lane(unsigned width, unsigned thread)
    {
        return thread % 32 / width * width;
    }

    KF_DEVICE static unsigned last_lane(unsigned width, unsigned thread)
    {
        const unsigned lanes = detail::least(32U, detail::threads_in_block() - thread / 32 * 32);
        return Width == 1 ? thread % 32
                          : detail::least(first_lane(width, thread) + width, lanes) - 1;
    }

    KF_DEVICE unsigned per_block() const
    {
        return groups_per_block(this->width(), detail::threads_in_block());
    }
};

} // namespace kf

#endif
