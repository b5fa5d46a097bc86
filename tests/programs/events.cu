// Events that order streams, are polled, and tell the time. Each SCALE copies 2 MB.
#include <chrono>
#include <cmath>

#include "check.cuh"

constexpr int COUNT = 1 << 18;
constexpr size_t BYTES = COUNT * sizeof(int);

__global__ void append(int *number, int digit) { *number = *number * 10 + digit; }

template <typename Handle> void poll(cudaError_t (*query)(Handle), Handle handle) {
    cudaError_t status;
    do status = query(handle);
    while (status == cudaErrorNotReady);
    CUDA(status);
}

float elapsed(cudaEvent_t from, cudaEvent_t to) {
    float milliseconds = -1;
    CUDA(cudaEventElapsedTime(&milliseconds, from, to));
    return milliseconds;
}

int main(int argc, char **argv) {
    cudaStream_t producer, consumer;
    for (cudaStream_t *stream : {&producer, &consumer}) CUDA(cudaStreamCreateWithFlags(stream, cudaStreamNonBlocking));
    cudaEvent_t start, middle, end, handed;
    for (cudaEvent_t *event : {&start, &middle, &end}) CUDA(cudaEventCreate(event));
    CUDA(cudaEventCreateWithFlags(&handed, cudaEventDisableTiming));
    // An event that was never recorded stands for no work.
    CUDA(cudaEventQuery(handed));
    int *device = device_array<int>(COUNT), *in = pinned_array<int>(COUNT), *out = pinned_array<int>(COUNT);
    for (int i = 0; i < COUNT; i++) in[i] = i;

    for (int round = scale(argc, argv); round > 0; round--) {
        auto began = std::chrono::steady_clock::now();
        out[0] = out[COUNT - 1] = 0;
        CUDA(cudaEventRecord(start, producer));
        CUDA(cudaMemcpyAsync(device, in, BYTES, cudaMemcpyHostToDevice, producer));
        append<<<1, 1, 0, producer>>>(device, 1);
        CUDA(cudaEventRecord(middle, producer));
        CUDA(cudaEventRecord(handed, producer));
        CUDA(cudaStreamWaitEvent(consumer, handed, 0));
        append<<<1, 1, 0, consumer>>>(device, 2);
        CUDA(cudaMemcpyAsync(out, device, BYTES, cudaMemcpyDeviceToHost, consumer));
        CUDA(cudaEventRecord(end, consumer));
        // The earlier wait keeps to the earlier recording.
        CUDA(cudaEventRecord(handed, consumer));
        poll(cudaEventQuery, end);
        EXPECT(out[0] == 12 && out[COUNT - 1] == COUNT - 1);

        std::chrono::duration<float, std::milli> on_host = std::chrono::steady_clock::now() - began;
        float whole = elapsed(start, end);
        EXPECT(whole > 0 && whole < on_host.count() + 1);
        EXPECT(std::fabs(elapsed(start, middle) + elapsed(middle, end) - whole) < 0.01f);

        CUDA(cudaStreamWaitEvent(producer, handed, 0));
        append<<<1, 1, 0, producer>>>(device, 3);
        CUDA(cudaMemcpyAsync(out, device, sizeof(int), cudaMemcpyDeviceToHost, producer));
        poll(cudaStreamQuery, producer);
        EXPECT(out[0] == 123);

        append<<<1, 1, 0, consumer>>>(device, 4);
        CUDA(cudaMemcpyAsync(out, device, sizeof(int), cudaMemcpyDeviceToHost, consumer));
        CUDA(cudaEventRecord(handed, consumer));
        CUDA(cudaEventSynchronize(handed));
        EXPECT(out[0] == 1234);
    }
    for (cudaEvent_t event : {start, middle, end, handed}) CUDA(cudaEventDestroy(event));
    for (cudaStream_t stream : {producer, consumer}) CUDA(cudaStreamDestroy(stream));
    for (int *array : {in, out}) CUDA(cudaFreeHost(array));
    CUDA(cudaFree(device));
    return ok();
}
