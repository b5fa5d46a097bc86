// What the programs share. Each prints `ok` and returns 0, or says what is wrong and returns 1.
#pragma once

#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

#define EXPECT(condition) ((condition) ? (void)0 : fail(__FILE__, __LINE__, #condition, "is false"))
#define EXPECT_ERROR(expected, call) expect_status(expected, (call), __FILE__, __LINE__, #call)
#define CUDA(call) expect_status(cudaSuccess, (call), __FILE__, __LINE__, #call)

// It skips destructors, since other threads may still be running.
[[noreturn]] inline void fail(const char *file, int line, const char *what, const char *how) {
    std::printf("%s:%d: %s %s\n", file, line, what, how);
    std::fflush(stdout);
    std::_Exit(1);
}

inline void expect_status(cudaError_t expected, cudaError_t status, const char *file, int line, const char *call) {
    if (status == expected) return;
    char how[200];
    std::snprintf(how, sizeof how, "gave %s, not %s", cudaGetErrorName(status), cudaGetErrorName(expected));
    fail(file, line, call, how);
}

// SCALE, the first argument: how many times a program repeats its copies or calls.
inline int scale(int argc, char **argv) {
    int rounds = argc > 1 && argv[1][0] != '-' ? std::atoi(argv[1]) : 1;
    EXPECT(rounds >= 1);
    return rounds;
}

template <typename T> T *device_array(size_t count) {
    T *array = nullptr;
    CUDA(cudaMalloc(&array, count * sizeof(T)));
    return array;
}

template <typename T> T *pinned_array(size_t count) {
    T *array = nullptr;
    CUDA(cudaMallocHost(&array, count * sizeof(T)));
    return array;
}

template <typename T> void upload(T *device, const std::vector<T> &host) {
    CUDA(cudaMemcpy(device, host.data(), host.size() * sizeof(T), cudaMemcpyHostToDevice));
}

template <typename T> std::vector<T> download(const T *device, size_t count) {
    std::vector<T> host(count);
    CUDA(cudaMemcpy(host.data(), device, count * sizeof(T), cudaMemcpyDeviceToHost));
    return host;
}

// 0, 1, 2 and so on.
template <typename T> std::vector<T> counting(size_t count) {
    std::vector<T> values(count);
    for (size_t i = 0; i < count; i++) values[i] = static_cast<T>(i);
    return values;
}

inline int ok() {
    CUDA(cudaGetLastError());
    std::puts("ok");
    return 0;
}
