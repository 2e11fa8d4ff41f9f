// random_plans_test [PLANS [SEED]]: random plans over real kernels all launch, and the hardware
// holds exactly the blocks that the model says. It needs the GPU to itself.
#include "subjects.cuh"

#include <chrono>
#include <map>

namespace {

size_t tile_bytes(int threads, void *)
{
    return 40 + (threads + 31) / 32 * 1028;
}

kf::wishes random_wishes(uint64_t *seed, const census_function &function)
{
    auto between = [&](int low, int high) { return random_between(seed, low, high); };
    auto one_in = [&](int times) { return random_one_in(seed, times); };
    auto any_size = [&](int bits) { return between(1, 1 << between(0, bits)); };
    kf::wishes wishes;
    wishes.flags = (one_in(3)   ? KF_WISH_COOPERATIVE
                    : one_in(6) ? KF_WISH_BLOCKS_WAIT
                                : 0) |
                   (one_in(4) ? KF_WISH_LARGEST_BLOCK : 0) | (one_in(8) ? KF_WISH_GRID_STRIDE : 0);
    if (one_in(2))
        wishes.items = any_size(19);
    if (!one_in(4))
        wishes.dynamic_smem = one_in(3) ? KF_MAX : any_size(18);
    if (one_in(6))
        wishes.smem_per_thread = any_size(8);
    if (one_in(12))
        wishes.smem_for_block = tile_bytes;
    if (one_in(3))
        wishes.block = {unsigned(any_size(10)), unsigned(one_in(5) ? between(1, 8) : 1), 1};
    else if (one_in(2))
        wishes.min_block = 32 * any_size(5);
    if (one_in(8))
        wishes.max_block = between(32, 1024);
    if (one_in(6))
        wishes.blocks_per_sm = any_size(4);
    if (one_in(5))
        wishes.max_blocks_per_sm = any_size(5);
    if (one_in(3))
        wishes.carveout = one_in(3) ? KF_DEFAULT : between(0, 100);
    if (one_in(4) && function.gpu().max_cluster_size)
        wishes.cluster = between(1, function.gpu().max_cluster_size);
    if (one_in(8))
        wishes.reserve_sms = any_size(6);
    if (one_in(10))
        wishes.group_width = between(1, 40);
    return wishes;
}

struct trial {
    const subject &it;
    kf::wishes wishes;
    kf::launch launch;
    kf_occupancy promised;

    bool expect(bool ok, const char *what, long long seen, long long wanted) const;
    long long cluster_size() const;
    long long grid_blocks() const;
    void check_wishes() const;
    bool check_grid() const;
    void check_capacity() const;
    void check_sync() const;
};

bool trial::expect(bool ok, const char *what, long long seen, long long wanted) const
{
    if (support::check(ok, what, __FILE__, __LINE__) || support::failures > 50)
        return ok;
    const kf_kernel &kernel = it.function.kernel();
    std::printf("  saw %lld, wanted %lld\n", seen, wanted);
    std::printf(
        "  %s (%s): %d registers, %d static, %d barriers, %d threads, cluster %lld, flags %#x\n",
        kernel.name, it.source.c_str(), kernel.regs, kernel.static_smem, kernel.barriers,
        kernel.max_threads, volume(kernel.cluster), kernel.flags);
    std::printf("  wishes: flags %#x, items %lld, smem %lld + %lld a thread, blocks %d to %d, "
                "carve-out %d, reserve %d\n",
                wishes.flags, (long long)wishes.items, (long long)wishes.dynamic_smem,
                (long long)wishes.smem_per_thread, wishes.blocks_per_sm, wishes.max_blocks_per_sm,
                wishes.carveout, wishes.reserve_sms);
    std::printf("  plan: flags %#x, %lld blocks of %lld, cluster %lld, smem %lld, carve-out %d\n",
                launch.flags, grid_blocks(), volume(launch.block), volume(launch.cluster),
                (long long)launch.dynamic_smem, launch.carveout);
    std::printf(
        "  model: %d an SM, %d by the driver, limiters %#x, %d shared bytes, %lld resident\n",
        promised.blocks_per_sm, promised.driver_blocks_per_sm, promised.limiters,
        promised.carveout_bytes, (long long)promised.resident_blocks);
    return ok;
}

long long trial::cluster_size() const
{
    return std::max({1LL, volume(launch.cluster), volume(it.function.kernel().cluster)});
}

long long trial::grid_blocks() const
{
    bool in_clusters = it.function.kernel().flags & KF_KERNEL_GRID_IN_CLUSTERS;
    return volume(launch.grid) * (in_clusters ? cluster_size() : 1);
}

void trial::check_wishes() const
{
    long long threads = volume(launch.block);
    long long smem = std::max<long long>(wishes.dynamic_smem, 0) +
                     wishes.smem_per_thread * threads +
                     (wishes.smem_for_block ? tile_bytes(threads, nullptr) : 0);
    expect(launch.dynamic_smem >= smem, "the shared memory wished", launch.dynamic_smem, smem);
    expect(promised.blocks_per_sm >= wishes.blocks_per_sm, "at least the blocks wished",
           promised.blocks_per_sm, wishes.blocks_per_sm);
    if (wishes.max_blocks_per_sm)
        expect(promised.blocks_per_sm <= wishes.max_blocks_per_sm, "at most the blocks wished",
               promised.blocks_per_sm, wishes.max_blocks_per_sm);
    uint32_t one_wave = KF_WISH_COOPERATIVE | KF_WISH_BLOCKS_WAIT | KF_WISH_GRID_STRIDE;
    if ((wishes.flags & one_wave) || wishes.items == KF_NO_ITEMS) {
        long long room =
            1LL * promised.blocks_per_sm * (it.function.gpu().sms - wishes.reserve_sms);
        room = std::min<long long>(room, promised.resident_blocks);
        expect(grid_blocks() <= room, "one wave", grid_blocks(), room);
    } else {
        long long needed = wishes.items * std::max(wishes.group_width, 1);
        expect(grid_blocks() * threads >= needed, "every item", grid_blocks() * threads, needed);
    }
}

// The plan's own grid, as a plain launch first: a cooperative one that does not fit would fault.
bool trial::check_grid() const
{
    long long goal = std::min<long long>(grid_blocks(), promised.resident_blocks);
    kf_launch plain = launch;
    plain.flags &= ~KF_LAUNCH_COOPERATIVE;
    census found = run(it.function, plain, job::count, goal, it.stream);
    expect(found.cluster_size == cluster_size(), "the cluster", found.cluster_size, cluster_size());
    return expect(found.resident >= goal, "the grid is resident", found.resident, goal);
}

// More blocks than fit.
void trial::check_capacity() const
{
    long long goal = promised.resident_blocks;
    kf_launch crowded = with_grid(it.function, launch, goal + 160 * cluster_size());
    census found = run(it.function, crowded, job::count, goal, it.stream);
    if (expect(found.resident == goal, "resident blocks", found.resident, goal) &&
        cluster_size() == 1)
        expect(fullest_sm(found) == promised.blocks_per_sm, "blocks on an SM", fullest_sm(found),
               promised.blocks_per_sm);
}

void trial::check_sync() const
{
    census found = run(it.function, launch, job::sync, grid_blocks(), it.stream);
    expect(found.after_sync == grid_blocks(), "grid.sync()", found.after_sync, grid_blocks());
}

// False if the wishes have no plan.
bool try_plan(const subject &it, const kf::wishes &wishes, std::map<std::string, int> &counts)
{
    trial one{it, wishes, {}, KF_OCCUPANCY_INIT};
    kf_status status = kf_function_plan(it.function.get(), &wishes, &one.launch, nullptr);
    if (status == KF_ERR_NO_PLAN)
        return false;
    MUST(status);
    MUST(kf_occupancy_compute(&it.function.gpu(), &it.function.kernel(), &one.launch,
                              &one.promised));
    bool cooperative = one.launch.flags & KF_LAUNCH_COOPERATIVE;
    one.check_wishes();
    try {
        one.check_capacity();
        if (one.check_grid() && cooperative)
            one.check_sync();
    } catch (const kf::error &refusal) {
        one.expect(false, refusal.what(), refusal.cuda_error, 0);
    }
    counts[it.source]++;
    counts[std::string(cooperative ? "cooperative" : "plain") +
           (one.cluster_size() > 1 ? ", clustered" : "")]++;
    counts["with a carve-out"] += one.launch.carveout != KF_DEFAULT;
    counts["with a cap"] += wishes.max_blocks_per_sm != 0;
    return true;
}

} // namespace

int main(int argc, char **argv)
{
    support::require_gpu();
    int plans = argc > 1 ? std::atoi(argv[1]) : 10000;
    uint64_t seed = argc > 2 ? std::strtoull(argv[2], nullptr, 10) : 1;
    kf_gpu gpu = KF_GPU_INIT;
    MUST(cudaFree(nullptr));
    MUST(kf_gpu_live(0, &gpu, nullptr));

    std::vector<subject> subjects = all_subjects(&seed, gpu);
    for (const subject &it : subjects) {
        const kf_kernel &kernel = it.function.kernel();
        if (it.barriers != KF_UNKNOWN && !CHECK(kernel.barriers == it.barriers))
            std::printf("  %s (%s): %d\n", kernel.name, it.source.c_str(), kernel.barriers);
    }

    std::printf("%s: %zu functions\n", gpu.name, subjects.size());

    std::map<std::string, int> counts;
    auto start = std::chrono::steady_clock::now();
    int launched = 0;
    while (launched < plans && support::failures < 100) {
        const subject &it = subjects[random_next(&seed) % subjects.size()];
        launched += try_plan(it, random_wishes(&seed, it.function), counts);
    }
    std::chrono::duration<double> spent = std::chrono::steady_clock::now() - start;
    std::printf("%d plans in %.1f s\n", launched, spent.count());
    for (const auto &[kind, count] : counts)
        std::printf("%7d %s\n", count, kind.c_str());
    return support::summary();
}
