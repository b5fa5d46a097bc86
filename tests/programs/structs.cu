// Device pointers inside structs, as arguments and in device memory. Each SCALE copies 1 MB.
#include "check.cuh"

constexpr int COUNT = 1 << 18, SPANS = 4, LENGTH = 100;

struct Span {
    short length;
    const int *values;
};

struct Node {
    Span span;
    const Node *next;
};

struct alignas(16) Output {
    char factor;
    long long *sums;
};

// The sizes and alignments differ, so that a wrong layout of the parameters shows.
__global__ void sum_list(char bias, Node first, short step, Output output) {
    long long sum = bias;
    for (const Node *node = &first; node; node = node->next) {
        if (threadIdx.x < node->span.length) sum += node->span.values[threadIdx.x] + step;
    }
    output.sums[threadIdx.x] = output.factor * sum;
}

int main(int argc, char **argv) {
    std::vector<int> host = counting<int>(COUNT);
    int *values = device_array<int>(COUNT);
    long long *sums = device_array<long long>(LENGTH);
    Node *nodes = device_array<Node>(SPANS);
    std::vector<Node> list;
    for (int i = 0; i < SPANS; i++) {
        list.push_back({{LENGTH, values + i * 50000}, i + 1 < SPANS ? nodes + i + 1 : nullptr});
    }
    for (int round = scale(argc, argv); round > 0; round--) {
        upload(values, host);
        upload(nodes, list);
        sum_list<<<1, LENGTH>>>(7, list[0], 10, Output{3, sums});
        std::vector<long long> got = download(sums, LENGTH);
        // The spans start at 0, 1, 2 and 3 times 50,000.
        for (int i = 0; i < LENGTH; i++) EXPECT(got[i] == 3 * (7 + 6 * 50000 + SPANS * (i + 10)));
    }
    EXPECT(download(nodes, 1)[0].next == nodes + 1);
    CUDA(cudaFree(values));
    CUDA(cudaFree(sums));
    CUDA(cudaFree(nodes));
    return ok();
}
