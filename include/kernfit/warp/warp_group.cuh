// Groups of consecutive lanes of one warp.
#ifndef KERNFIT_WARP_WARP_GROUP_CUH
#define KERNFIT_WARP_WARP_GROUP_CUH

#include <kernfit/detail/steps.cuh>
#include <kernfit/warp/layout.cuh>

namespace kf {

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
            return together([&](unsigned lanes) {
                return detail::scan_lanes<detail::from::above>(lanes, x, op, lane_, last_, width());
            });
        }
    }

    // Every thread gets the total, with the same bits.
    template <class T, class Op = plus>
    KF_DEVICE T all_reduce(T x, Op op = {}) const
    {
        if constexpr (WholeWarp && detail::native_reduction<T, Op>) {
            return detail::reduce_warp<Op>(x);
        } else {
            return together([&](unsigned lanes) {
                return detail::all_reduce_lanes(lanes, x, op, lane_, first_, last_, width());
            });
        }
    }

    // Every thread gets the `x` of rank `source`, or of the last rank if the group is shorter.
    template <class T>
    KF_DEVICE T broadcast(T x, unsigned source = 0) const
    {
        return together([&](unsigned lanes) {
            return from_lane(lanes, x, first_ + detail::least(source, last_ - first_));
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
        const unsigned heads =
            together([&](unsigned lanes) { return detail::ballot(lanes, head); }) & mask();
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
    friend class detail::scans<lane_group>;

    template <bool Before, bool Total, class T, class Op>
    KF_DEVICE detail::parts<T> scan_parts(const T &x, Op op) const
    {
        return together([&](unsigned lanes) -> detail::parts<T> {
            using detail::from;
            const T sum = detail::scan_lanes<from::below>(lanes, x, op, lane_, first_, width());
            return {sum,
                    Before && Width != 1 ? detail::shuffle<from::below>(lanes, sum, 1, first_)
                                         : sum,
                    Total ? from_lane(lanes, sum, last_) : sum};
        });
    }

    template <class T>
    KF_DEVICE T from_lane(unsigned lanes, const T &x, unsigned lane) const
    {
        return Width == 1 ? x : detail::shuffle<detail::from::lane>(lanes, x, lane);
    }

    // Calls exchange(lanes), where `lanes` holds this group and all of them make the same call.
    template <class Exchange>
    KF_DEVICE auto together(Exchange exchange) const
    {
        if constexpr (Width == 1) {
            return exchange(mask());
        } else if constexpr (WholeWarp || Form == form::converged) {
            return exchange(detail::all_lanes);
        } else {
            // From Volta on, a shuffle costs more for each different mask in the warp. When only
            // whole groups are here, which is usual, they share one. A group that arrives in
            // pieces fails this test in every piece, and meets under its own mask.
            if constexpr (KF_DEVICE_ARCH >= 700) {
                const unsigned here = detail::active_lanes();
                if (detail::all_agree(here, (mask() & ~here) == 0)) {
                    return exchange(here);
                }
            }
            return exchange(mask());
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
        detail::require(width >= 1 && width <= 32);
        return width;
    }

    KF_DEVICE static unsigned first_lane(unsigned width, unsigned thread)
    {
        return thread % 32 / width * width;
    }

    KF_DEVICE static unsigned last_lane(unsigned width, unsigned thread)
    {
        const unsigned lanes = detail::least(32U, detail::threads_in_block() - thread / 32 * 32);
        return detail::least(first_lane(width, thread) + width, lanes) - 1;
    }

    KF_DEVICE unsigned per_block() const
    {
        return groups_per_block(this->width(), detail::threads_in_block());
    }
};

} // namespace kf

#endif
