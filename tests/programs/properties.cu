// What the runtime tells of the device, of kernels and of pointers. Each SCALE makes 500 calls that need the GPU.
#include "check.cuh"

__global__ void count_threads(int *count) { atomicAdd(count, 1); }

int attribute(cudaDeviceAttr which) {
    int value = -1;
    CUDA(cudaDeviceGetAttribute(&value, which, 0));
    return value;
}

cudaMemoryType type_of(const void *pointer) {
    cudaPointerAttributes attributes;
    CUDA(cudaPointerGetAttributes(&attributes, pointer));
    return attributes.type;
}

void check_device(const cudaDeviceProp &device) {
    EXPECT(device.name[0] != 0 && device.warpSize == 32 && device.maxThreadsPerBlock == 1024);
    EXPECT(device.major == attribute(cudaDevAttrComputeCapabilityMajor));
    EXPECT(device.minor == attribute(cudaDevAttrComputeCapabilityMinor));
    EXPECT(device.multiProcessorCount == attribute(cudaDevAttrMultiProcessorCount));
    EXPECT(device.maxThreadsPerMultiProcessor == attribute(cudaDevAttrMaxThreadsPerMultiProcessor));
    EXPECT(device.maxThreadsDim[2] == attribute(cudaDevAttrMaxBlockDimZ));
    EXPECT(device.maxGridSize[1] == attribute(cudaDevAttrMaxGridDimY));
    EXPECT(device.regsPerBlock == attribute(cudaDevAttrMaxRegistersPerBlock));
    EXPECT(device.l2CacheSize == attribute(cudaDevAttrL2CacheSize));
    EXPECT(device.maxBlocksPerMultiProcessor == attribute(cudaDevAttrMaxBlocksPerMultiprocessor));
    EXPECT(device.sharedMemPerBlock == size_t(attribute(cudaDevAttrMaxSharedMemoryPerBlock)));
    EXPECT(device.sharedMemPerBlockOptin == size_t(attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin)));
    EXPECT(device.totalConstMem == size_t(attribute(cudaDevAttrTotalConstantMemory)));
    int version = 0;
    CUDA(cudaRuntimeGetVersion(&version));
    EXPECT(version / 1000 == CUDART_VERSION / 1000);
}

void check_kernel(const cudaDeviceProp &device, int *count) {
    cudaFuncAttributes kernel;
    CUDA(cudaFuncGetAttributes(&kernel, count_threads));
    EXPECT(kernel.numRegs > 0 && kernel.sharedSizeBytes == 0 && kernel.maxThreadsPerBlock == 1024);
    int blocks = 0, hungry_blocks = 0, grid = 0, block = 0;
    CUDA(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, count_threads, 256, 0));
    EXPECT(blocks == device.maxThreadsPerMultiProcessor / 256);
    CUDA(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&hungry_blocks, count_threads, 256, 40000));
    EXPECT(hungry_blocks >= 1 && hungry_blocks * size_t(40000) <= device.sharedMemPerMultiprocessor);
    // So small a kernel can fill the device.
    CUDA(cudaOccupancyMaxPotentialBlockSize(&grid, &block, count_threads));
    EXPECT(grid * block == device.multiProcessorCount * device.maxThreadsPerMultiProcessor);

    // More than 48 KB of shared memory must be asked for.
    CUDA(cudaFuncSetAttribute(count_threads, cudaFuncAttributeMaxDynamicSharedMemorySize, 60000));
    CUDA(cudaMemset(count, 0, sizeof(int)));
    count_threads<<<dim3(2, 3, 4), dim3(5, 6, 7), 60000>>>(count);
    EXPECT(download(count, 1)[0] == 2 * 3 * 4 * 5 * 6 * 7);
}

void check_pointers(int *device) {
    int *pinned = pinned_array<int>(16);
    int *plain = static_cast<int *>(std::aligned_alloc(1 << 16, 1 << 16));
    EXPECT(type_of(device + 1) == cudaMemoryTypeDevice);
    EXPECT(type_of(pinned + 1) == cudaMemoryTypeHost);
    EXPECT(type_of(plain) == cudaMemoryTypeUnregistered);
    CUDA(cudaHostRegister(plain, 1 << 16, cudaHostRegisterDefault));
    EXPECT(type_of(plain + 1) == cudaMemoryTypeHost);
    *plain = 0;
    CUDA(cudaMemsetAsync(device, 1, sizeof(int)));
    CUDA(cudaMemcpyAsync(plain, device, sizeof(int), cudaMemcpyDefault));
    CUDA(cudaDeviceSynchronize());
    EXPECT(*plain == 0x01010101);
    CUDA(cudaHostUnregister(plain));
    EXPECT(type_of(plain) == cudaMemoryTypeUnregistered);
    std::free(plain);
    CUDA(cudaFreeHost(pinned));
}

int main(int argc, char **argv) {
    cudaDeviceProp device;
    CUDA(cudaGetDeviceProperties(&device, 0));
    int *memory = device_array<int>(1 << 20);
    check_device(device);
    check_kernel(device, memory);
    check_pointers(memory);
    for (int call = 500 * scale(argc, argv); call > 0; call--) {
        size_t free = 0, total = 0;
        CUDA(cudaMemGetInfo(&free, &total));
        EXPECT(free > 0 && free + (sizeof(int) << 20) <= total && total <= device.totalGlobalMem);
    }
    CUDA(cudaFree(memory));
    return ok();
}
