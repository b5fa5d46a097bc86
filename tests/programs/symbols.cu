// `__device__` and `__constant__` variables. Each SCALE copies 2 MB.
#include "check.cuh"

constexpr int COUNT = 1 << 18, USED = 128;

__constant__ int coefficients[3] = {1, 2, 3};
__device__ int table[COUNT];
__device__ int launches = 40;

__global__ void evaluate() {
    int x = table[threadIdx.x];
    table[threadIdx.x] = coefficients[0] + coefficients[1] * x + coefficients[2] * x * x;
    if (threadIdx.x == 0) launches++;
}

int main(int argc, char **argv) {
    int rounds = scale(argc, argv);
    size_t size = 0;
    CUDA(cudaGetSymbolSize(&size, table));
    EXPECT(size == COUNT * sizeof(int));
    void *address = nullptr;
    CUDA(cudaGetSymbolAddress(&address, table));
    EXPECT(download(static_cast<int *>(address) + COUNT - 1, 1)[0] == 0);

    cudaStream_t stream;
    CUDA(cudaStreamCreate(&stream));
    std::vector<int> host = counting<int>(COUNT);
    int *got = pinned_array<int>(COUNT);
    for (int round = 0; round < rounds; round++) {
        int linear = round + 5;
        CUDA(cudaMemcpyToSymbol(coefficients, &linear, sizeof(int), sizeof(int)));
        CUDA(cudaMemcpyToSymbolAsync(table, host.data(), size, 0, cudaMemcpyHostToDevice, stream));
        evaluate<<<1, USED, 0, stream>>>();
        CUDA(cudaMemcpyFromSymbolAsync(got, table, size, 0, cudaMemcpyDeviceToHost, stream));
        CUDA(cudaStreamSynchronize(stream));
        for (int x = 0; x < USED; x++) EXPECT(got[x] == 1 + linear * x + 3 * x * x);
        EXPECT(got[COUNT - 1] == COUNT - 1);
    }

    int value = 0;
    CUDA(cudaMemcpyFromSymbol(&value, launches, sizeof value));
    EXPECT(value == 40 + rounds);
    CUDA(cudaMemcpyFromSymbol(&value, table, sizeof value, 1000 * sizeof(int)));
    EXPECT(value == 1000);
    EXPECT(download(static_cast<int *>(address) + 2000, 1)[0] == 2000);
    CUDA(cudaStreamDestroy(stream));
    CUDA(cudaFreeHost(got));
    return ok();
}
