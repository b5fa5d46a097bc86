// 2-D copies and memsets in every direction, between rows of different pitches. Each SCALE copies 2 MB.
#include <cstring>

#include "check.cuh"

constexpr size_t WIDTH = 1001, HEIGHT = 500, HOST_PITCH = 1010;
using Byte = unsigned char;

__global__ void mark_diagonal(Byte *image, size_t pitch) { image[threadIdx.x * pitch + threadIdx.x] = 255; }

int main(int argc, char **argv) {
    Byte *first, *second;
    size_t first_pitch, second_pitch;
    CUDA(cudaMallocPitch(&first, &first_pitch, WIDTH, HEIGHT));
    CUDA(cudaMallocPitch(&second, &second_pitch, 2 * WIDTH, HEIGHT));
    EXPECT(first_pitch >= WIDTH && second_pitch >= 2 * WIDTH);
    // The bytes between rows must stay 9.
    std::vector<Byte> source(HOST_PITCH * HEIGHT), expected(source.size(), 9), got(expected), packed(WIDTH * HEIGHT);
    for (size_t y = 0; y < HEIGHT; y++) {
        for (size_t x = 0; x < WIDTH; x++) {
            Byte value = source[y * HOST_PITCH + x] = (x + 7 * y) % 251;
            if (x >= 300 && x < 320 && y >= 10 && y < 40) value = 1;
            if (x >= 400 && x < 405 && y < 3) value = 2;
            expected[y * HOST_PITCH + x] = x == y ? 255 : value;
        }
    }
    Byte *pinned = pinned_array<Byte>(WIDTH * HEIGHT);
    cudaStream_t stream;
    CUDA(cudaStreamCreate(&stream));
    for (int round = scale(argc, argv); round > 0; round--) {
        CUDA(cudaMemcpy2D(first, first_pitch, source.data(), HOST_PITCH, WIDTH, HEIGHT, cudaMemcpyHostToDevice));
        CUDA(cudaMemset2D(first + 10 * first_pitch + 300, first_pitch, 1, 20, 30));
        CUDA(cudaMemcpy2D(second + 5, second_pitch, first, first_pitch, WIDTH, HEIGHT, cudaMemcpyDeviceToDevice));
        CUDA(cudaMemset2DAsync(second + 405, second_pitch, 2, 5, 3, stream));
        CUDA(cudaMemcpy2DAsync(pinned, WIDTH, second + 5, second_pitch, WIDTH, HEIGHT, cudaMemcpyDeviceToHost, stream));
        CUDA(cudaMemcpy2DAsync(first, first_pitch, pinned, WIDTH, WIDTH, HEIGHT, cudaMemcpyDefault, stream));
        mark_diagonal<<<1, HEIGHT, 0, stream>>>(first, first_pitch);
        CUDA(cudaMemcpy2D(got.data(), HOST_PITCH, first, first_pitch, WIDTH, HEIGHT, cudaMemcpyDeviceToHost));
        EXPECT(got == expected);
    }
    CUDA(cudaMemcpy2D(packed.data(), WIDTH, got.data(), HOST_PITCH, WIDTH, HEIGHT, cudaMemcpyHostToHost));
    for (size_t y = 0; y < HEIGHT; y++) EXPECT(std::memcmp(&packed[y * WIDTH], &expected[y * HOST_PITCH], WIDTH) == 0);
    CUDA(cudaStreamDestroy(stream));
    CUDA(cudaFree(first));
    CUDA(cudaFree(second));
    CUDA(cudaFreeHost(pinned));
    return ok();
}
