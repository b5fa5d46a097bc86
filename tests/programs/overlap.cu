// Uploads, kernels and downloads in chunks, on streams that overlap. Each SCALE copies 4 MB.
#include <algorithm>

#include "check.cuh"

constexpr int STREAMS = 4, CHUNKS = 8, CHUNK = 1 << 15, COUNT = CHUNKS * CHUNK;

__global__ void affine(int *values, int factor, int offset) {
    int *own = values + threadIdx.x * (CHUNK / 32);
    for (int i = 0; i < CHUNK / 32; i++) own[i] = factor * own[i] + offset;
}

int main(int argc, char **argv) {
    int *source = pinned_array<int>(COUNT), *relay = pinned_array<int>(COUNT), *result = pinned_array<int>(COUNT);
    int *first = device_array<int>(COUNT), *second = device_array<int>(COUNT);
    std::vector<int> expected(COUNT);
    for (int i = 0; i < COUNT; i++) {
        source[i] = i;
        expected[i] = 3 * (2 * i + 1) + 4;
    }
    cudaStream_t streams[STREAMS];
    for (cudaStream_t &stream : streams) CUDA(cudaStreamCreate(&stream));
    size_t bytes = CHUNK * sizeof(int);
    for (int round = scale(argc, argv); round > 0; round--) {
        std::fill_n(relay, COUNT, 0);
        std::fill_n(result, COUNT, 0);
        for (int at = 0; at < COUNT; at += CHUNK) {
            cudaStream_t stream = streams[at / CHUNK % STREAMS];
            CUDA(cudaMemcpyAsync(first + at, source + at, bytes, cudaMemcpyHostToDevice, stream));
            affine<<<1, 32, 0, stream>>>(first + at, 2, 1);
            CUDA(cudaMemcpyAsync(relay + at, first + at, bytes, cudaMemcpyDeviceToHost, stream));
            // Only the stream's order makes this upload see what the download wrote.
            CUDA(cudaMemcpyAsync(second + at, relay + at, bytes, cudaMemcpyHostToDevice, stream));
            affine<<<1, 32, 0, stream>>>(second + at, 3, 4);
            CUDA(cudaMemcpyAsync(result + at, second + at, bytes, cudaMemcpyDeviceToHost, stream));
        }
        CUDA(cudaStreamSynchronize(streams[0]));
        EXPECT(std::equal(result, result + CHUNK, expected.begin()));
        CUDA(cudaDeviceSynchronize());
        EXPECT(std::equal(result, result + COUNT, expected.begin()));
    }
    for (cudaStream_t stream : streams) CUDA(cudaStreamDestroy(stream));
    for (int *array : {source, relay, result}) CUDA(cudaFreeHost(array));
    for (int *array : {first, second}) CUDA(cudaFree(array));
    return ok();
}
