// Host threads that share a device, each with its own stream and its own last error. Each SCALE copies 2 MB.
#include <thread>

#include "check.cuh"

constexpr int THREADS = 4, COUNT = 1 << 16, USED = 256;
constexpr size_t BYTES = COUNT * sizeof(int);

__global__ void add(int *values, int amount, int *launches) {
    values[threadIdx.x] += amount;
    if (threadIdx.x == 0) atomicAdd(launches, 1);
}

void work(int id, int rounds, int *launches) {
    CUDA(cudaPeekAtLastError());
    cudaStream_t stream = cudaStreamPerThread;
    if (id % 2) CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    int *device = device_array<int>(COUNT), *host = pinned_array<int>(COUNT);
    for (int i = 0; i < COUNT; i++) host[i] = i;
    for (int round = 1; round <= rounds; round++) {
        CUDA(cudaMemcpyAsync(device, host, BYTES, cudaMemcpyHostToDevice, stream));
        add<<<1, USED, 0, stream>>>(device, id, launches);
        CUDA(cudaMemcpyAsync(host, device, BYTES, cudaMemcpyDeviceToHost, stream));
        CUDA(cudaStreamSynchronize(stream));
        for (int i = 0; i < USED; i++) EXPECT(host[i] == i + round * id);
        EXPECT(host[COUNT - 1] == COUNT - 1);
    }
    if (id % 2) CUDA(cudaStreamDestroy(stream));
    CUDA(cudaFree(device));
    CUDA(cudaFreeHost(host));
}

int main(int argc, char **argv) {
    int rounds = scale(argc, argv), *launches = device_array<int>(1);
    CUDA(cudaMemset(launches, 0, sizeof(int)));
    CUDA(cudaDeviceSynchronize());
    EXPECT_ERROR(cudaErrorInvalidDevice, cudaSetDevice(1000));
    std::vector<std::thread> threads;
    for (int id = 1; id <= THREADS; id++) threads.emplace_back(work, id, rounds, launches);
    for (std::thread &thread : threads) thread.join();
    EXPECT_ERROR(cudaErrorInvalidDevice, cudaGetLastError());
    EXPECT(download(launches, 1)[0] == THREADS * rounds);
    CUDA(cudaFree(launches));
    return ok();
}
