// A histogram and other totals by atomics, in shared and global memory. Each SCALE copies 1 MB.
#include "check.cuh"

constexpr int COUNT = 1 << 18, BINS = 64, BLOCKS = 16;

struct Totals {
    unsigned bins[BINS];
    int largest, winners, owner;
    float halves;
};

__global__ void tally(const int *values, Totals *totals) {
    __shared__ unsigned bins[BINS];
    bins[threadIdx.x] = 0;
    __syncthreads();
    int thread = blockIdx.x * BINS + threadIdx.x, largest = 0;
    for (int i = thread; i < COUNT; i += BLOCKS * BINS) {
        atomicAdd(&bins[values[i] / 3 % BINS], 1u);
        largest = max(largest, values[i]);
    }
    __syncthreads();
    atomicAdd(&totals->bins[threadIdx.x], bins[threadIdx.x]);
    atomicMax(&totals->largest, largest);
    atomicAdd(&totals->halves, 0.5f);
    if (atomicCAS(&totals->owner, 0, thread + 1) == 0) atomicAdd(&totals->winners, 1);
}

int main(int argc, char **argv) {
    std::vector<int> host = counting<int>(COUNT);
    std::vector<unsigned> expected(BINS);
    for (int value : host) expected[value / 3 % BINS]++;
    int *values = device_array<int>(COUNT);
    Totals *totals = device_array<Totals>(1);
    for (int round = scale(argc, argv); round > 0; round--) {
        upload(values, host);
        CUDA(cudaMemset(totals, 0, sizeof(Totals)));
        tally<<<BLOCKS, BINS>>>(values, totals);
        Totals got = download(totals, 1)[0];
        EXPECT(std::vector<unsigned>(got.bins, got.bins + BINS) == expected);
        EXPECT(got.largest == COUNT - 1 && got.winners == 1 && got.halves == BLOCKS * BINS / 2);
    }
    CUDA(cudaFree(values));
    CUDA(cudaFree(totals));
    return ok();
}
