// Every way of naming a kernel. Each SCALE copies 2 MB.
#include "check.cuh"

constexpr int COUNT = 1 << 17, USED = 256;

template <typename T> __global__ void add(T *values, T amount) { values[threadIdx.x] += amount; }

template <typename T, int FACTOR> __global__ void multiply(T *values) { values[threadIdx.x] *= FACTOR; }

static __global__ void negate(int *values) { values[threadIdx.x] *= -1; }

namespace {
__global__ void add_index(int *values) { values[threadIdx.x] += threadIdx.x; }
}

namespace shapes {
__global__ void square(int *values) { values[threadIdx.x] *= values[threadIdx.x]; }
}

extern "C" __global__ void decrement(int *values) { values[threadIdx.x] -= 1; }

// Leaves 3 (i + 2) at index i.
template <typename T> T *start(const std::vector<T> &host) {
    T *values = device_array<T>(COUNT);
    upload(values, host);
    add<<<1, USED>>>(values, T(2));
    multiply<T, 3><<<1, USED>>>(values);
    return values;
}

int main(int argc, char **argv) {
    std::vector<int> host_ints = counting<int>(COUNT);
    std::vector<double> host_doubles = counting<double>(COUNT);
    for (int round = scale(argc, argv); round > 0; round--) {
        int *ints = start(host_ints);
        double *doubles = start(host_doubles);
        // The argument is an int, which the launch must convert.
        add<double><<<1, USED>>>(doubles, 1);
        multiply<double, -2><<<1, USED>>>(doubles);
        negate<<<1, USED>>>(ints);
        add_index<<<1, USED>>>(ints);
        shapes::square<<<1, USED>>>(ints);
        decrement<<<1, USED>>>(ints);
        std::vector<int> got_ints = download(ints, COUNT);
        std::vector<double> got_doubles = download(doubles, USED);
        for (int i = 0; i < USED; i++) {
            EXPECT(got_ints[i] == (2 * i + 6) * (2 * i + 6) - 1);
            EXPECT(got_doubles[i] == -6 * i - 14);
        }
        EXPECT(got_ints[USED] == USED && got_ints[COUNT - 1] == COUNT - 1);
        CUDA(cudaFree(ints));
        CUDA(cudaFree(doubles));
    }
    return ok();
}
