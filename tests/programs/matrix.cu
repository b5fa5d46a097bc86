// A tiled product of matrices, with 2-D shared memory and floating-point functions. Each SCALE copies 2 MB.
#include <cmath>

#include "check.cuh"

// Only a corner of each matrix is multiplied, which keeps the kernel cheap on a CPU.
constexpr int SIDE = 512, CORNER = 32, TILE = 8;

__global__ void root_of_product(const float *left, const float *right, float *out) {
    __shared__ float left_tile[TILE][TILE], right_tile[TILE][TILE];
    int x = threadIdx.x, y = threadIdx.y, column = blockIdx.x * TILE + x, row = blockIdx.y * TILE + y;
    float sum = 0;
    for (int start = 0; start < CORNER; start += TILE) {
        left_tile[y][x] = left[row * SIDE + start + x];
        right_tile[y][x] = right[(start + y) * SIDE + column];
        __syncthreads();
        for (int k = 0; k < TILE; k++) sum = fmaf(left_tile[y][k], right_tile[k][x], sum);
        __syncthreads();
    }
    out[row * CORNER + column] = sqrtf(sum);
}

int main(int argc, char **argv) {
    std::vector<float> host_left(SIDE * SIDE), host_right(SIDE * SIDE);
    for (int at = 0; at < SIDE * SIDE; at++) {
        host_left[at] = at / SIDE + at % SIDE;
        host_right[at] = at / SIDE * (at % SIDE);
    }
    float *left = device_array<float>(SIDE * SIDE), *right = device_array<float>(SIDE * SIDE);
    float *out = device_array<float>(CORNER * CORNER);
    for (int round = scale(argc, argv); round > 0; round--) {
        upload(left, host_left);
        upload(right, host_right);
        root_of_product<<<dim3(CORNER / TILE, CORNER / TILE), dim3(TILE, TILE)>>>(left, right, out);
        std::vector<float> got = download(out, CORNER * CORNER);
        // The sum of (row + k) k column, where k sums to 496 and k^2 to 10,416.
        for (int at = 0; at < CORNER * CORNER; at++) {
            EXPECT(std::fabs(got[at] - std::sqrt(at % CORNER * (at / CORNER * 496.0 + 10416))) < 1e-3);
        }
    }
    for (float *array : {left, right, out}) CUDA(cudaFree(array));
    return ok();
}
