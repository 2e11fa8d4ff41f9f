// A reduction, a histogram, a sparse matrix-vector product and table reads.
#include "workload.cuh"

#include <algorithm>
#include <numeric>

namespace bench {
namespace {

__device__ int first_item()
{
    return blockIdx.x * blockDim.x + threadIdx.x;
}

__device__ int stride()
{
    return gridDim.x * blockDim.x;
}

template <int kWidth, class T>
__device__ T sum_of_lanes(T value)
{
    for (int offset = kWidth / 2; offset > 0; offset /= 2)
        value += __shfl_down_sync(~0u, value, offset, kWidth);
    return value;
}

__global__ void add_up(const uint4 *quads, int count, unsigned *total)
{
    __shared__ unsigned of_warp[32];
    unsigned sum = 0;
    for (int i = first_item(); i < count; i += stride())
        sum += quads[i].x + quads[i].y + quads[i].z + quads[i].w;
    sum = sum_of_lanes<32>(sum);
    if (threadIdx.x % 32 == 0)
        of_warp[threadIdx.x / 32] = sum;
    __syncthreads();
    if (threadIdx.x >= 32)
        return;
    sum = sum_of_lanes<32>(threadIdx.x < blockDim.x / 32 ? of_warp[threadIdx.x] : 0);
    if (threadIdx.x == 0)
        atomicAdd(total, sum);
}

struct Reduction : Workload {
    int quads;
    std::vector<unsigned> host = random_words(4 * size_t(quads), 5);
    unsigned expected = std::accumulate(host.begin(), host.end(), 0u);
    DeviceArray<unsigned> words{host};
    DeviceArray<unsigned> total{1};

    explicit Reduction(int count) : quads(count / 4)
    {
        kernel = reinterpret_cast<const void *>(add_up);
        wishes.flags = KF_WISH_GRID_STRIDE;
        wishes.items = quads;
        args = {&words.data, &quads, &total.data};
    }
    void clear(cudaStream_t stream) override { total.fill(0, stream); }
    bool right() override { return total.read()[0] == expected; }
};

constexpr int kBins = 2048;

// A triangular distribution, so that some bins are contended.
__host__ __device__ unsigned bin_of(unsigned word)
{
    return (word % kBins + (word >> 16) % kBins) / 2;
}

__global__ void count_bins(const unsigned *words, int count, unsigned *bins)
{
    __shared__ unsigned ours[kBins];
    for (int bin = threadIdx.x; bin < kBins; bin += blockDim.x)
        ours[bin] = 0;
    __syncthreads();
    for (int i = first_item(); i < count; i += stride())
        atomicAdd(&ours[bin_of(words[i])], 1);
    __syncthreads();
    for (int bin = threadIdx.x; bin < kBins; bin += blockDim.x)
        if (ours[bin])
            atomicAdd(&bins[bin], ours[bin]);
}

struct Histogram : Workload {
    int count;
    std::vector<unsigned> host = random_words(count, 6);
    std::vector<unsigned> expected = std::vector<unsigned>(kBins);
    DeviceArray<unsigned> words{host};
    DeviceArray<unsigned> bins{kBins};

    explicit Histogram(int values) : count(values)
    {
        for (unsigned word : host)
            expected[bin_of(word)]++;
        kernel = reinterpret_cast<const void *>(count_bins);
        wishes.flags = KF_WISH_GRID_STRIDE;
        wishes.items = count;
        args = {&words.data, &count, &bins.data};
    }
    void clear(cudaStream_t stream) override { bins.fill(0, stream); }
    bool right() override { return bins.read() == expected; }
};

constexpr int kRowLanes = 8;

__global__ void multiply(const int *row_start, const int *columns, const float *values,
                         const float *x, int rows, float *y)
{
    int row = first_item() / kRowLanes, lane = threadIdx.x % kRowLanes;
    float sum = 0;
    if (row < rows)
        for (int n = row_start[row] + lane; n < row_start[row + 1]; n += kRowLanes)
            sum += values[n] * x[columns[n]];
    sum = sum_of_lanes<kRowLanes>(sum);
    if (row < rows && lane == 0)
        y[row] = sum;
}

// Compressed rows of 8 to 400 entries, mostly short, within 5,000 columns of the diagonal.
struct Pattern {
    std::vector<int> row_start{0}, columns;

    explicit Pattern(int rows)
    {
        uint64_t seed = 7;
        for (int row = 0; row < rows; row++) {
            int length = std::min(400, int(8 / std::sqrt(random_unit(&seed) + 1e-6f)));
            while (length--)
                columns.push_back((row + rows + random_between(&seed, -5000, 5000)) % rows);
            row_start.push_back(int(columns.size()));
        }
    }
};

struct SparseProduct : Workload {
    int rows;
    Pattern pattern{rows};
    std::vector<float> host_values = random_floats(pattern.columns.size(), 8);
    std::vector<float> host_x = random_floats(rows, 9);
    DeviceArray<int> row_start{pattern.row_start}, columns{pattern.columns};
    DeviceArray<float> values{host_values}, x{host_x}, y{host_x.size()};

    explicit SparseProduct(int count) : rows(count)
    {
        kernel = reinterpret_cast<const void *>(multiply);
        wishes.items = rows;
        wishes.group_width = kRowLanes;
        args = {&row_start.data, &columns.data, &values.data, &x.data, &rows, &y.data};
    }
    void clear(cudaStream_t stream) override { y.fill(kNotANumber, stream); }
    bool right() override
    {
        return matches(y, [&](int row) {
            double sum = 0;
            for (int n = pattern.row_start[row]; n < pattern.row_start[row + 1]; n++)
                sum += host_values[n] * host_x[pattern.columns[n]];
            return sum;
        });
    }
};

constexpr int kTableEntries = 160 * 1024 / sizeof(float);
constexpr int kWeights = 18432 / sizeof(float);

__host__ __device__ float weighted_reads(const float *table, const float *weights, unsigned key)
{
    float sum = 0;
    for (int read = 0; read < 32; read++) {
        key = key * 1664525 + 1013904223;
        sum += table[(key >> 8) % kTableEntries] * weights[(key >> 12) % kWeights];
    }
    return sum;
}

// The table fits L1 only while few blocks keep their weights in shared memory.
__global__ void read_table(const float *__restrict__ table, int count, float *out)
{
    extern __shared__ float weights[];
    for (int i = threadIdx.x; i < kWeights; i += blockDim.x)
        weights[i] = table[i];
    __syncthreads();
    for (int i = first_item(); i < count; i += stride())
        out[i] = weighted_reads(table, weights, i);
}

struct TableReads : Workload {
    int count;
    std::vector<float> host = random_floats(kTableEntries, 10);
    DeviceArray<float> table{host};
    DeviceArray<float> out{size_t(count)};

    explicit TableReads(int keys) : count(keys)
    {
        kernel = reinterpret_cast<const void *>(read_table);
        wishes.flags = KF_WISH_GRID_STRIDE;
        wishes.items = count;
        wishes.dynamic_smem = kWeights * sizeof(float);
        args = {&table.data, &count, &out.data};
    }
    void clear(cudaStream_t stream) override { out.fill(kNotANumber, stream); }
    bool right() override
    {
        return matches(out, [&](int i) { return weighted_reads(host.data(), host.data(), i); });
    }
};

} // namespace

WorkloadPointer reduction(int size)
{
    return std::make_unique<Reduction>(pick(size, 400'000, 6'000'000, 40'000'000));
}

WorkloadPointer histogram(int size)
{
    return std::make_unique<Histogram>(pick(size, 200'000, 3'000'000, 25'000'000));
}

WorkloadPointer sparse_product(int size)
{
    return std::make_unique<SparseProduct>(pick(size, 10'000, 150'000, 1'000'000));
}

WorkloadPointer table_reads(int size)
{
    return std::make_unique<TableReads>(pick(size, 30'000, 300'000, 2'000'000));
}

} // namespace bench
