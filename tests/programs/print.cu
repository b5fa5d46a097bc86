// Prints `square of 3: 9` from a kernel, and then `ok`.
#include "check.cuh"

__global__ void greet() {
    if (threadIdx.x == 3) printf("square of %u: %u\n", threadIdx.x, threadIdx.x * threadIdx.x);
}

int main() {
    greet<<<1, 8>>>();
    CUDA(cudaDeviceSynchronize());
    return ok();
}
