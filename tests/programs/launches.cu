// Only launches tiny kernels, with some host work between them. Each SCALE launches 1,000.
#include <chrono>

#include "check.cuh"

__global__ void increment(int *counter) { ++*counter; }

int main(int argc, char **argv) {
    using Clock = std::chrono::steady_clock;
    int launches = 1000 * scale(argc, argv), *counter = device_array<int>(1);
    CUDA(cudaMemset(counter, 0, sizeof(int)));
    for (int i = 0; i < launches; i++) {
        increment<<<1, 1>>>(counter);
        Clock::time_point until = Clock::now() + std::chrono::microseconds(50);
        while (Clock::now() < until) continue;
    }
    EXPECT(download(counter, 1)[0] == launches);
    CUDA(cudaFree(counter));
    return ok();
}
