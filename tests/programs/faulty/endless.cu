// Waits for a kernel that never ends.
#include "../check.cuh"

__global__ void spin(volatile int *flag) {
    while (*flag == 0) continue;
}

int main() {
    int *flag = device_array<int>(1);
    CUDA(cudaMemset(flag, 0, sizeof(int)));
    spin<<<1, 1>>>(flag);
    std::puts("launched");
    std::fflush(stdout);
    CUDA(cudaDeviceSynchronize());
    std::puts("the kernel ended");
    return 1;
}
