// Passes an array through every device. `--devices N` demands N of them. Each SCALE copies at least 2 MB.
#include <cstring>

#include "check.cuh"

constexpr int COUNT = 1 << 18, USED = 256;
constexpr size_t BYTES = COUNT * sizeof(int);

// Each device has its own.
__device__ int amount;

__global__ void add(int *values) { values[threadIdx.x] += amount; }

int main(int argc, char **argv) {
    int devices = 0;
    CUDA(cudaGetDeviceCount(&devices));
    for (int i = 1; i + 1 < argc; i++) {
        if (std::strcmp(argv[i], "--devices") == 0) EXPECT(devices == std::atoi(argv[i + 1]));
    }
    std::vector<int *> arrays, spares;
    for (int device = 0; device < devices; device++) {
        CUDA(cudaSetDevice(device));
        int current = -1, own = device + 1;
        CUDA(cudaGetDevice(&current));
        EXPECT(current == device);
        arrays.push_back(device_array<int>(COUNT));
        spares.push_back(device_array<int>(COUNT));
        CUDA(cudaMemcpyToSymbol(amount, &own, sizeof own));
    }
    for (int device = 0; device < devices; device++) {
        cudaPointerAttributes attributes;
        CUDA(cudaPointerGetAttributes(&attributes, arrays[device]));
        EXPECT(attributes.device == device);
    }
    std::vector<int> host = counting<int>(COUNT), expected = host;
    // Two laps, each of which adds 1 + 2 + ... + devices.
    for (int i = 0; i < USED; i++) expected[i] += devices * (devices + 1);
    for (int round = scale(argc, argv); round > 0; round--) {
        CUDA(cudaSetDevice(0));
        upload(arrays[0], host);
        for (int hop = 0; hop < 2 * devices; hop++) {
            int from = hop % devices, to = (hop + 1) % devices;
            CUDA(cudaSetDevice(from));
            add<<<1, USED>>>(arrays[from]);
            if (hop < devices) {
                // It is ordered with the work of both devices.
                CUDA(cudaMemcpyPeer(spares[to], to, arrays[from], from, BYTES));
            } else {
                CUDA(cudaMemcpy(spares[to], arrays[from], BYTES, cudaMemcpyDefault));
                CUDA(cudaDeviceSynchronize());
            }
            std::swap(arrays[to], spares[to]);
        }
        CUDA(cudaSetDevice(0));
        EXPECT(download(arrays[0], COUNT) == expected);
    }
    for (int *array : arrays) CUDA(cudaFree(array));
    for (int *array : spares) CUDA(cudaFree(array));
    return ok();
}
