// The legacy default stream orders itself with blocking streams, and with no others. Each SCALE copies 1 MB.
#include "check.cuh"

constexpr int COUNT = 1 << 18;

// The number's digits tell the order of the launches.
__global__ void append(int *number, int digit) { *number = *number * 10 + digit; }

int main(int argc, char **argv) {
    cudaStream_t blocking, apart;
    CUDA(cudaStreamCreate(&blocking));
    CUDA(cudaStreamCreateWithFlags(&apart, cudaStreamNonBlocking));
    unsigned flags = 0;
    CUDA(cudaStreamGetFlags(apart, &flags));
    EXPECT(flags == cudaStreamNonBlocking);
    int *numbers = device_array<int>(COUNT), *seen = pinned_array<int>(2);
    std::vector<int> zeros(COUNT);
    for (int round = scale(argc, argv); round > 0; round--) {
        upload(numbers, zeros);
        append<<<1, 1, 0, blocking>>>(numbers, 1);
        append<<<1, 1>>>(numbers, 2);
        append<<<1, 1, 0, cudaStreamPerThread>>>(numbers, 3);
        append<<<1, 1, 0, cudaStreamLegacy>>>(numbers, 4);
        append<<<1, 1, 0, blocking>>>(numbers, 5);
        EXPECT(download(numbers, 1)[0] == 12345);

        // A download into pinned memory is done once a wait covers it, even through another stream.
        seen[0] = seen[1] = 0;
        CUDA(cudaMemcpyAsync(seen, numbers, sizeof(int), cudaMemcpyDeviceToHost, blocking));
        append<<<1, 1>>>(numbers, 6);
        CUDA(cudaStreamSynchronize(0));
        EXPECT(seen[0] == 12345);

        // A non-blocking stream needs a wait of its own.
        append<<<1, 1, 0, apart>>>(numbers, 7);
        CUDA(cudaStreamSynchronize(apart));
        append<<<1, 1, 0, cudaStreamPerThread>>>(numbers, 8);
        CUDA(cudaMemcpyAsync(seen + 1, numbers, sizeof(int), cudaMemcpyDeviceToHost, cudaStreamPerThread));
        CUDA(cudaStreamSynchronize(cudaStreamPerThread));
        EXPECT(seen[1] == 12345678);
    }
    CUDA(cudaStreamDestroy(blocking));
    CUDA(cudaStreamDestroy(apart));
    CUDA(cudaFree(numbers));
    CUDA(cudaFreeHost(seen));
    return ok();
}
