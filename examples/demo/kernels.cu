// A few image kernels to try kernfit on. kernels.fatbin is this file, compiled by
// tests/fixtures/regenerate, so that the demo needs no toolkit.

constexpr int TAPS = 9;
constexpr int TILE = 32;

// Blurs one column of an image. The weights stay in registers, too many for 1024 threads.
__global__ void blur(const float *in, float *out, const float *weights, int width, int height)
{
    float weight[TAPS * TAPS];
#pragma unroll
    for (int i = 0; i < TAPS * TAPS; i++)
        weight[i] = weights[i + threadIdx.y * TAPS * TAPS];
    int x = blockIdx.x * blockDim.x + threadIdx.x;
#pragma unroll 1
    for (int y = 0; x + TAPS <= width && y + TAPS <= height; y++) {
        float sum = 0;
#pragma unroll
        for (int i = 0; i < TAPS * TAPS; i++)
            sum += weight[i] * in[(y + i / TAPS) * width + x + i % TAPS];
        out[y * width + x] = sum;
    }
}

// Static shared memory, and launch bounds.
__global__ void __launch_bounds__(256) transpose(const float *in, float *out, int side)
{
    __shared__ float tile[TILE][TILE + 1];
    int x = blockIdx.x * TILE, y = blockIdx.y * TILE;
#pragma unroll 1
    for (int row = threadIdx.y; row < TILE; row += blockDim.y)
        tile[row][threadIdx.x] = in[(y + row) * side + x + threadIdx.x];
    __syncthreads();
#pragma unroll 1
    for (int row = threadIdx.y; row < TILE; row += blockDim.y)
        out[(x + row) * side + y + threadIdx.x] = tile[threadIdx.x][row];
}

// Dynamic shared memory: four bytes a bin.
__global__ void histogram(const unsigned short *pixels, int count, unsigned *bins, int bin_count)
{
    extern __shared__ unsigned local[];
#pragma unroll 1
    for (int bin = threadIdx.x; bin < bin_count; bin += blockDim.x)
        local[bin] = 0;
    __syncthreads();
#pragma unroll 1
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
        atomicAdd(&local[pixels[i]], 1);
    __syncthreads();
#pragma unroll 1
    for (int bin = threadIdx.x; bin < bin_count; bin += blockDim.x)
        atomicAdd(&bins[bin], local[bin]);
}

__global__ void scale(float *pixels, float gain, int count)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        pixels[i] *= gain;
}
