// Asks for managed memory, which a remote GPU cannot give.
#include "../check.cuh"

int main() {
    int *managed = nullptr;
    CUDA(cudaMallocManaged(&managed, sizeof(int)));
    CUDA(cudaFree(managed));
    return ok();
}
