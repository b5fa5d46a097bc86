// Only starts every device. Its time is what the others take before their work.
#include "../check.cuh"

int main() {
    int devices = 0;
    CUDA(cudaGetDeviceCount(&devices));
    for (int device = 0; device < devices; device++) CUDA(cudaSetDevice(device));
    return ok();
}
