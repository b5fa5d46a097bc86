// Errors that pass, and last one that sticks. Each SCALE makes 500 calls that need the GPU.
#include "check.cuh"

__global__ void store(int *address, int value) { *address = value; }

// Peeking leaves the last error, and getting it clears it.
void expect_last(cudaError_t error) {
    EXPECT_ERROR(error, cudaPeekAtLastError());
    EXPECT_ERROR(error, cudaGetLastError());
    CUDA(cudaGetLastError());
}

// Versions of the runtime differ in which of the two they give.
void expect_bad_launch() {
    cudaError_t error = cudaPeekAtLastError();
    EXPECT(error == cudaErrorInvalidConfiguration || error == cudaErrorInvalidValue);
    CUDA(cudaDeviceSynchronize());
    expect_last(error);
}

int main(int argc, char **argv) {
    int *device = device_array<int>(1), host = 0, devices = 0;
    store<<<1, 1>>>(device, 1);
    store<<<1, 2048>>>(device, 2);
    expect_bad_launch();
    store<<<0, 1>>>(device, 3);
    expect_bad_launch();
    store<<<1, 1, 1 << 20>>>(device, 4);
    expect_bad_launch();
    EXPECT(download(device, 1)[0] == 1);

    EXPECT_ERROR(cudaErrorInvalidMemcpyDirection, cudaMemcpy(&host, device, sizeof host, cudaMemcpyKind(7)));
    expect_last(cudaErrorInvalidMemcpyDirection);
    EXPECT_ERROR(cudaErrorInvalidValue, cudaMemcpy(nullptr, &host, sizeof host, cudaMemcpyHostToDevice));
    expect_last(cudaErrorInvalidValue);

    void *huge = nullptr;
    EXPECT_ERROR(cudaErrorMemoryAllocation, cudaMalloc(&huge, size_t(1) << 42));
    expect_last(cudaErrorMemoryAllocation);

    CUDA(cudaGetDeviceCount(&devices));
    EXPECT_ERROR(cudaErrorInvalidDevice, cudaSetDevice(devices));
    expect_last(cudaErrorInvalidDevice);

    cudaEvent_t unrecorded;
    float milliseconds;
    CUDA(cudaEventCreate(&unrecorded));
    EXPECT_ERROR(cudaErrorInvalidResourceHandle, cudaEventElapsedTime(&milliseconds, unrecorded, unrecorded));
    expect_last(cudaErrorInvalidResourceHandle);

    // None of that harmed the device.
    for (int value = 500 * scale(argc, argv); value > 0; value--) {
        store<<<1, 1>>>(device, value);
        EXPECT(download(device, 1)[0] == value);
    }
    CUDA(cudaFree(nullptr));

    store<<<1, 1>>>(nullptr, 5);
    EXPECT_ERROR(cudaErrorIllegalAddress, cudaDeviceSynchronize());
    EXPECT_ERROR(cudaErrorIllegalAddress, cudaGetLastError());
    EXPECT_ERROR(cudaErrorIllegalAddress, cudaMemcpy(&host, device, sizeof host, cudaMemcpyDeviceToHost));
    EXPECT_ERROR(cudaErrorIllegalAddress, cudaDeviceSynchronize());
    std::puts("ok");
    return 0;
}
