// Sums by a tree in dynamic shared memory, and then by warp shuffles. Each SCALE copies 2 MB.
#include "check.cuh"

constexpr int COUNT = 250000, BLOCKS = 64, THREADS = 64;

__global__ void sum_blocks(const long long *values, long long *sums) {
    extern __shared__ long long partial[];
    long long sum = 0;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < COUNT; i += gridDim.x * blockDim.x) sum += values[i];
    partial[threadIdx.x] = sum;
    for (unsigned half = blockDim.x / 2; half > 0; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half) partial[threadIdx.x] += partial[threadIdx.x + half];
    }
    if (threadIdx.x == 0) sums[blockIdx.x] = partial[0];
}

__global__ void sum_warps(const long long *sums, long long *total) {
    __shared__ long long of_warp[BLOCKS / 32];
    long long sum = sums[threadIdx.x];
    for (int lanes = 16; lanes > 0; lanes /= 2) sum += __shfl_down_sync(0xffffffff, sum, lanes);
    if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = sum;
    __syncthreads();
    if (threadIdx.x == 0) *total = of_warp[0] + of_warp[1];
}

int main(int argc, char **argv) {
    std::vector<long long> host = counting<long long>(COUNT);
    long long *values = device_array<long long>(COUNT), *sums = device_array<long long>(BLOCKS + 1);
    for (int round = scale(argc, argv); round > 0; round--) {
        host[0] = round;
        upload(values, host);
        sum_blocks<<<BLOCKS, THREADS, THREADS * sizeof(long long)>>>(values, sums);
        sum_warps<<<1, BLOCKS>>>(sums, sums + BLOCKS);
        EXPECT(download(sums + BLOCKS, 1)[0] == 1LL * COUNT * (COUNT - 1) / 2 + round);
    }
    CUDA(cudaFree(values));
    CUDA(cudaFree(sums));
    return ok();
}
