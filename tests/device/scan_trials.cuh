// Launches the kernels of scan_kernels.cuh on many layouts, and checks them against serial loops.
#pragma once

#include "buffer.cuh"
#include "scan_kernels.cuh"
#include "support/random.h"

#include <algorithm>
#include <cstring>
#include <functional>
#include <map>
#include <numeric>
#include <optional>
#include <type_traits>
#include <utility>

// Floating-point inputs are small whole numbers, so every order of addition is exact.
template <class T>
T random_value(uint64_t *seed)
{
    const uint64_t bits = random_next(seed);
    if constexpr (std::is_same_v<T, affine>)
        return {unsigned(bits) | 1, unsigned(bits >> 32), 1};
    else if constexpr (std::is_same_v<T, ends>)
        return {uint8_t(bits), uint8_t(bits >> 8), uint8_t(bits >> 16)};
    else if constexpr (std::is_unsigned_v<T>)
        return T(bits);
    else
        return T(int64_t(bits) >> (sizeof(T) == 8 ? 23 : 51));
}

template <class T>
bool equal(const T &a, const T &b)
{
    if constexpr (std::is_same_v<T, affine>)
        return a.a == b.a && a.b == b.b && a.count == b.count;
    else
        return std::memcmp(&a, &b, sizeof a) == 0;
}

template <class Op, class T>
T on_host(const T &a, const T &b)
{
    if constexpr (std::is_same_v<Op, kf::plus>)
        return T(a + b);
    else if constexpr (std::is_same_v<Op, kf::minimum>)
        return std::min(a, b);
    else if constexpr (std::is_same_v<Op, kf::maximum>)
        return std::max(a, b);
    else
        return Op{}(a, b);
}

// Where the test expects a thread: threads with the same `group` belong together.
struct seat {
    unsigned group;
    unsigned argument = 0;
};

using seating = std::function<seat(unsigned thread)>;

inline seating in_warps(unsigned width)
{
    return [=](unsigned thread) { return seat{thread / 32 * 32 + thread % 32 / width}; };
}

// Whole and partial warps, one thread and the most, and two and three dimensions.
inline const dim3 shapes[] = {{128}, {1}, {6}, {49}, {95}, {13, 6}, {5, 3, 7}, {1024}};

// Launches are queued and run together: waiting for each would take most of the time.
template <class T, class Op>
class trials {
public:
    using kernel = void (*)(job<T>);

    // With `diverge`, each group takes one of two turns, or sits out.
    void add(const char *name, kernel function, dim3 block, unsigned width, bool diverge,
             const seating &seat_of)
    {
        // Now and then the source is past the end of the group.
        const unsigned source = random_between(&seed_, 0, width > 0 && width <= 1024 ? width : 20);
        trial added{name, function, block, width, source, inputs_.size(), {}};
        const uint64_t turns = random_next(&seed_);
        for (unsigned thread = 0; thread < block.x * block.y * block.z; thread++) {
            const seat place = seat_of(thread);
            uint64_t group_seed = turns + place.group;
            const unsigned turn = diverge ? random_between(&group_seed, 0, 4) / 2 : 0;
            inputs_.push_back({random_value<T>(&seed_), place.argument, turn});
            if (turn < 2)
                added.groups[place.group].push_back(thread);
        }
        inputs_.push_back({random_value<T>(&seed_), 0, 0});
        trials_.push_back(added);
    }

    template <unsigned... Less>
    void add_fixed_widths(std::integer_sequence<unsigned, Less...>)
    {
        (add_width("fixed", fixed_width<T, Op, Less + 1, kf::form::divergent>,
                   fixed_width<T, Op, Less + 1, kf::form::converged>, Less + 1),
         ...);
    }

    void add_other_groups()
    {
        constexpr auto divergent = kf::form::divergent, converged = kf::form::converged;
        for (unsigned width = 1; width <= 32; width++)
            add_width("run-time", any_width<T, Op, divergent, cut::none>,
                      any_width<T, Op, converged, cut::none>, width);
        for (const dim3 block : shapes) {
            for (const unsigned width : {1, 2, 5, 7, 16, 21, 32}) {
                add("split", any_width<T, Op, divergent, cut::split>, block, width, true,
                    split(width));
                add("segments", any_width<T, Op, divergent, cut::segments>, block, width, true,
                    segments(width));
                add("converged segments", any_width<T, Op, converged, cut::segments>, block, width,
                    false, segments(width));
            }
            add("warp segments", warp_segments<T, Op>, block, 32, true, segments(32));
            add_masks(block);
            add_blocks(block);
        }
    }

    void run(const char *type)
    {
        const buffer<input<T>> in(inputs_);
        const buffer<output<T>> out(inputs_.size());
        for (const trial &t : trials_) {
            job<T> work{in.get() + t.offset, out.get() + t.offset, t.width, t.source, 2};
            void *arguments[] = {&work};
            MUST(cudaLaunchKernel(t.function, 1, t.block, arguments, kf::block_scratch_bytes<T>));
        }
        const std::vector<output<T>> outputs = out.read();
        for (const trial &t : trials_) {
            const char *wrong = nullptr;
            for (const auto &[label, threads] : t.groups)
                wrong = wrong ? wrong : first_mistake(t, threads, &outputs[t.offset]);
            if (!CHECK(wrong == nullptr))
                std::printf("  %s: %s of %s, width %u, block %u x %u x %u\n", t.name, wrong, type,
                            t.width, t.block.x, t.block.y, t.block.z);
        }
    }

private:
    struct trial {
        const char *name;
        kernel function;
        dim3 block;
        unsigned width;
        unsigned source;
        size_t offset;
        std::map<unsigned, std::vector<unsigned>> groups;
    };

    void add_width(const char *name, kernel divergent, kernel converged, unsigned width)
    {
        for (const dim3 block : shapes) {
            add(name, divergent, block, width, false, in_warps(width));
            add(name, divergent, block, width, true, in_warps(width));
            add(name, converged, block, width, false, in_warps(width));
        }
    }

    static seating split(unsigned width)
    {
        return [=](unsigned thread) {
            const unsigned group = in_warps(width)(thread).group, count = group * 3 % (width + 2);
            return seat{2 * group + (thread % 32 % width >= count), count};
        };
    }

    // Seatings are asked about threads in order.
    seating segments(unsigned width)
    {
        return [this, width, segment = 0u](unsigned thread) mutable {
            const bool head = random_one_in(&seed_, 5);
            segment += head || thread % 32 % width == 0;
            return seat{segment, head};
        };
    }

    // The lanes of a mask are one group, and the lanes outside it another.
    void add_masks(dim3 block)
    {
        const auto any = [&] { return unsigned(random_next(&seed_)); };
        for (const unsigned mask : {0x55555555u, 0xffffffffu, 0x80000001u, any(), any(), any()})
            for (const unsigned heads : {0u, any() & any()})
                add("mask", masked<T, Op>, block, heads, true, [=](unsigned thread) {
                    const unsigned lane = thread % 32, inside = mask >> lane & 1;
                    const unsigned mine = inside ? mask : ~mask;
                    const unsigned segment = __builtin_popcount((mine & heads) << (31 - lane));
                    return seat{(thread / 32 * 2 + inside) * 64 + segment, mine};
                });
    }

    void add_blocks(dim3 block)
    {
        add("block", whole_block<T, Op>, block, 1024, false, [](unsigned) { return seat{0}; });
        std::vector<unsigned> widths{47, 48, 63, 64, 65, 96, 100, 333, 512, 1000, 1024, 5000};
        for (unsigned width = 1; width <= 33; width++)
            widths.push_back(width);
        for (const unsigned width : widths)
            add("across warps", across_warps<T, Op>, block, width, false,
                [=](unsigned thread) { return seat{thread / width}; });
    }

    const char *first_mistake(const trial &t, const std::vector<unsigned> &threads,
                              const output<T> *outputs) const
    {
        const input<T> *in = &inputs_[t.offset];
        const T init = in[t.block.x * t.block.y * t.block.z].x;
        const T sent = in[threads[std::min<size_t>(t.source, threads.size() - 1)]].x;
        std::vector<T> sums;
        for (const unsigned thread : threads)
            sums.push_back(sums.empty() ? in[thread].x : on_host<Op>(sums.back(), in[thread].x));
        for (unsigned rank = 0; rank < threads.size(); rank++) {
            const output<T> &got = outputs[threads[rank]];
            const T before = rank == 0 ? init : on_host<Op>(init, sums[rank - 1]);
            const std::pair<const char *, bool> results[] = {
                {"rank", got.rank == rank},
                {"size", got.size == threads.size()},
                {"inclusive scan", equal(got.inclusive, sums[rank])},
                {"exclusive scan", equal(got.exclusive, before)},
                {"inclusive scan from init",
                 equal(got.inclusive_from_init.value, on_host<Op>(init, sums[rank]))},
                {"inclusive total", equal(got.inclusive_from_init.total, sums.back())},
                {"exclusive scan with total", equal(got.exclusive_with_total.value, before)},
                {"exclusive total", equal(got.exclusive_with_total.total, sums.back())},
                {"reduction", rank != 0 || equal(got.reduced, sums.back())},
                {"all-reduce", equal(got.all_reduced, sums.back())},
                {"broadcast", equal(got.broadcast, sent)}};
            for (const auto &[name, right] : results)
                if (!right)
                    return name;
        }
        return nullptr;
    }

    uint64_t seed_ = 1;
    std::vector<input<T>> inputs_;
    std::vector<trial> trials_;
};
