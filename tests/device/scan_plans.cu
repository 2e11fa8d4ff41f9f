// A launch from the planner gives a kernel exactly the groups that were asked for.
#include "buffer.cuh"

#include <kernfit/model.h>
#include <kernfit/warp.cuh>

template <class Group>
__device__ void sign_in(const Group &group, unsigned *ranks, unsigned groups,
                        unsigned long long *count)
{
    if (group.index() < groups)
        atomicAdd(&ranks[group.index()], group.rank() + 1);
    *count = group.count();
}

__global__ void sum_ranks(unsigned *ranks, unsigned groups, unsigned width,
                          unsigned long long *count)
{
    __shared__ kf::block_scratch<int> scratch;
    if (width <= 32)
        sign_in(kf::warp_group<>(width), ranks, groups, count);
    else
        sign_in(kf::block_group(&scratch, width), ranks, groups, count);
}

static void expect_groups(dim3 grid, dim3 block, unsigned width, unsigned groups)
{
    const buffer<unsigned> ranks(groups);
    const buffer<unsigned long long> count(1);
    sum_ranks<<<grid, block>>>(ranks.get(), groups, width, count.get());
    CHECK(ranks.read() == std::vector<unsigned>(groups, width * (width + 1) / 2));
    CHECK(count.read()[0] ==
          grid.x * grid.y * grid.z * kf::groups_per_block(width, block.x * block.y * block.z));
}

int main()
{
    support::require_gpu();
    kf_gpu gpu = KF_GPU_INIT;
    kf_kernel kernel = KF_KERNEL_INIT;
    MUST(kf_gpu_find("h100-sxm", &gpu)); // the mapping is the same on every GPU
    kernel.regs = 32;
    for (const unsigned width : {1, 3, 7, 12, 17, 32, 33, 100, 1000}) {
        for (const unsigned groups : {7, 30001}) {
            kf_wishes wishes = KF_WISHES_INIT;
            kf_launch launch = KF_LAUNCH_INIT;
            wishes.items = groups;
            wishes.group_width = width;
            MUST(kf_plan(&gpu, &kernel, &wishes, &launch, nullptr));
            expect_groups(launch.grid.x, launch.block.x, width, groups);
        }
    }
    expect_groups({2, 3, 4}, {5, 3, 7}, 7, 24 * 13);
    expect_groups({2, 3, 4}, {5, 3, 7}, 50, 24 * 2);
    return support::summary();
}
