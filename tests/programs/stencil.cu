// A five-point stencil on a 2-D grid of 2-D blocks. Each SCALE copies 2 MB.
#include "check.cuh"

constexpr int WIDTH = 500, HEIGHT = 500;

__global__ void laplacian(const int *in, int *out) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= WIDTH || y >= HEIGHT) return;
    int at = y * WIDTH + x;
    bool is_edge = x == 0 || y == 0 || x == WIDTH - 1 || y == HEIGHT - 1;
    out[at] = is_edge ? in[at] : in[at - 1] + in[at + 1] + in[at - WIDTH] + in[at + WIDTH] - 4 * in[at];
}

int main(int argc, char **argv) {
    // The second differences of x^3 and 5 y^2 are 6 x and 10.
    std::vector<int> field(WIDTH * HEIGHT), expected(field.size());
    for (int y = 0; y < HEIGHT; y++) {
        for (int x = 0; x < WIDTH; x++) {
            int at = y * WIDTH + x;
            field[at] = x * x * x + 5 * y * y;
            expected[at] = x % (WIDTH - 1) && y % (HEIGHT - 1) ? 6 * x + 10 : field[at];
        }
    }
    int *in = device_array<int>(field.size()), *out = device_array<int>(field.size());
    dim3 block(32, 8), grid((WIDTH + 31) / 32, (HEIGHT + 7) / 8);
    for (int round = scale(argc, argv); round > 0; round--) {
        upload(in, field);
        laplacian<<<grid, block>>>(in, out);
        EXPECT(download(out, field.size()) == expected);
    }
    CUDA(cudaFree(in));
    CUDA(cudaFree(out));
    return ok();
}
