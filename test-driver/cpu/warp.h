// Shuffles and votes.
#pragma once

namespace cpu {

static unsigned long long offers[MOST_THREADS];

inline int lane() { return thread % 32; }

template <typename T> T read_lane(unsigned mask, T value, int source) {
    static_assert(sizeof value <= sizeof *offers);
    memcpy(&offers[thread], &value, sizeof value);
    wait_for_lanes(mask);
    memcpy(&value, &offers[thread - lane() + source], sizeof value);
    // No lane may make its next offer until all have read this one.
    wait_for_lanes(mask);
    return value;
}

// The lanes of `mask` that offer `wanted`.
static unsigned find_lanes(unsigned mask, unsigned long long offer, unsigned long long wanted) {
    offers[thread] = offer;
    wait_for_lanes(mask);
    unsigned found = 0;
    for (int other = 0; other < 32; other++) found |= unsigned(offers[thread - lane() + other] == wanted) << other;
    found &= mask & warps[thread / 32].alive;
    wait_for_lanes(mask);
    return found;
}

} // namespace cpu

inline void __syncwarp(unsigned mask = ~0u) { cpu::wait_for_lanes(mask); }

// It does not know which lanes took the same branch.
inline unsigned __activemask() { return cpu::warps[cpu::thread / 32].alive; }

inline unsigned __ballot_sync(unsigned mask, int predicate) { return cpu::find_lanes(mask, predicate != 0, 1); }
inline int __any_sync(unsigned mask, int predicate) { return __ballot_sync(mask, predicate) != 0; }
inline int __all_sync(unsigned mask, int predicate) { return __ballot_sync(mask, !predicate) == 0; }

template <typename T> unsigned __match_any_sync(unsigned mask, T value) {
    unsigned long long bits = 0;
    memcpy(&bits, &value, sizeof value);
    return cpu::find_lanes(mask, bits, bits);
}

template <typename T> T __shfl_sync(unsigned mask, T value, int source, int width = 32) {
    return cpu::read_lane(mask, value, (cpu::lane() & -width) + (source & (width - 1)));
}

template <typename T> T __shfl_up_sync(unsigned mask, T value, unsigned delta, int width = 32) {
    unsigned lane = cpu::lane();
    return cpu::read_lane(mask, value, lane % width >= delta ? lane - delta : lane);
}

template <typename T> T __shfl_down_sync(unsigned mask, T value, unsigned delta, int width = 32) {
    unsigned lane = cpu::lane();
    return cpu::read_lane(mask, value, delta < width - lane % width ? lane + delta : lane);
}

template <typename T> T __shfl_xor_sync(unsigned mask, T value, int flipped, int width = 32) {
    int lane = cpu::lane(), source = lane ^ (flipped & 31);
    return cpu::read_lane(mask, value, source / width <= lane / width ? source : lane);
}
