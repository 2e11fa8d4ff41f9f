// Kernels that run together, for C++17. together.h has the details, and what a plan promises.
//
//     std::vector<kf::member> members = {{producer}, {consumer, kf::wishes(), 3}};
//     std::vector<kf::launch> launches = kf::plan_together(producer.gpu(), members);
//
//     kf::partition parts(0, members);                   // or each on SMs of its own
//     kf::function(produce, parts.lookup(0)).launch(parts.launch(0), parts.stream(0), queue);
//
// Failures throw kf::error.
#pragma once

#include <kernfit/kernfit.hpp>
#include <kernfit/together.h>

#include <vector>

namespace kf {

// One of the kernels, with what it prefers. It borrows nothing from its kernel.
struct member {
    member(const kf_kernel &described, const kf_wishes &wanted = kf::wishes(), double share = 0)
        : kernel(described), wishes(wanted), weight(share)
    {
        kernel.name = nullptr;
    }

    template <class... Params>
    member(const function<Params...> &live, const kf_wishes &wanted = kf::wishes(),
           double share = 0)
        : member(live.kernel(), wanted, share)
    {
    }

    // The same, held to the block of a tuner's choice.
    member tuned(const kf_launch &best) const
    {
        member held = *this;
        held.wishes.block = best.block;
        return held;
    }

    kf_kernel kernel;
    kf_wishes wishes;
    double weight;
};

namespace detail {

// The C members, which write to `launches`.
inline std::vector<kf_member> bind(const std::vector<member> &members,
                                   std::vector<launch> &launches)
{
    if (members.empty() || members.size() > KF_MAX_MEMBERS)
        throw error(KF_ERR_ARGUMENT, "a plan takes 1 to " + std::to_string(KF_MAX_MEMBERS) +
                                         " kernels, not " + std::to_string(members.size()));
    launches.resize(members.size());
    std::vector<kf_member> bound(members.size(), KF_MEMBER_INIT);
    for (size_t i = 0; i != members.size(); i++) {
        bound[i].kernel = &members[i].kernel;
        bound[i].wishes = &members[i].wishes;
        bound[i].launch = &launches[i];
        bound[i].weight = members[i].weight;
    }
    return bound;
}

} // namespace detail

// A launch for each member, on shared SMs. It needs no driver. If they don't fit, the exception
// says why.
inline std::vector<launch> plan_together(const kf_gpu &gpu, const std::vector<member> &members)
{
    std::vector<launch> launches;
    std::vector<kf_member> bound = detail::bind(members, launches);
    verdict why;
    kf_status status = kf_plan_together(&gpu, bound.data(), bound.size(), &why);
    if (status == KF_ERR_NO_PLAN)
        throw detail::no_plan(why);
    detail::require(status);
    return launches;
}

// A device's SMs, divided among the members. Copies share the streams: finish their work, and
// destroy the functions looked up in them, before the last copy goes.
class partition {
public:
    partition(int device, const std::vector<member> &members)
    {
        std::vector<kf_member> bound = detail::bind(members, launches);
        kf_partition *opened = nullptr;
        verdict why;
        kf_error cause;
        kf_status status =
            kf_partition_open(device, bound.data(), bound.size(), &opened, &why, &cause);
        if (status == KF_ERR_NO_PLAN)
            throw detail::no_plan(why);
        detail::require(status, cause);
        handle.reset(opened, kf_partition_close);
        for (const kf_member &planned : bound)
            sm_counts.push_back(planned.sms);
    }

    const kf_partition *get() const { return handle.get(); }
    size_t size() const { return launches.size(); }

    // These take a member's index, and throw if there is no such member.
    const kf::launch &launch(size_t index) const { return launches[checked(index)]; }
    int sms(size_t index) const { return sm_counts[checked(index)]; }
    CUstream_st *stream(size_t index) const { return kf_partition_stream(get(), checked(index)); }

    // The options with which to make the member's kf::function.
    kf::lookup lookup(size_t index) const
    {
        kf::lookup options;
        options.stream = stream(index);
        return options;
    }

private:
    size_t checked(size_t index) const
    {
        if (index >= size())
            throw error(KF_ERR_ARGUMENT, "the partition has no member " + std::to_string(index));
        return index;
    }

    std::shared_ptr<kf_partition> handle;
    std::vector<kf::launch> launches;
    std::vector<int> sm_counts;
};

} // namespace kf
