// Types and operators that take paths of their own: sums that wrap, the hardware's reductions,
// values smaller than a word, and values that cannot be assigned.
#include "scan_trials.cuh"

template <class T, class Op>
static void try_type(const char *name)
{
    trials<T, Op> all;
    for (const dim3 block : shapes) {
        all.add("fixed", fixed_width<T, Op, 32, kf::form::divergent>, block, 32, true,
                in_warps(32));
        all.add("fixed", fixed_width<T, Op, 7, kf::form::converged>, block, 7, false, in_warps(7));
        all.add("across warps", across_warps<T, Op>, block, 45, false,
                [](unsigned thread) { return seat{thread / 45}; });
    }
    all.run(name);
}

int main()
{
    support::require_gpu();
    try_type<unsigned, kf::plus>("unsigned");
    try_type<uint64_t, kf::plus>("uint64_t");
    try_type<unsigned char, kf::plus>("unsigned char");
    try_type<int, kf::minimum>("int, minimum");
    try_type<int, kf::maximum>("int, maximum");
    try_type<unsigned, kf::minimum>("unsigned, minimum");
    try_type<unsigned, kf::maximum>("unsigned, maximum");
    try_type<ends, join>("three const bytes");
    return support::summary();
}
