// The common functions of device code that the C library lacks.
#pragma once

#define TEST_DRIVER_MIN_MAX(Result, Left, Right)                                                                       \
    inline Result min(Left a, Right b) { return (Result)b < (Result)a || a != a ? (Result)b : (Result)a; }             \
    inline Result max(Left a, Right b) { return (Result)b > (Result)a || a != a ? (Result)b : (Result)a; }
#define TEST_DRIVER_MIN_MAX_MIXED(Narrow, Wide)                                                                        \
    TEST_DRIVER_MIN_MAX(Narrow, Narrow, Narrow)                                                                        \
    TEST_DRIVER_MIN_MAX(Wide, Wide, Wide)                                                                              \
    TEST_DRIVER_MIN_MAX(Wide, Narrow, Wide)                                                                            \
    TEST_DRIVER_MIN_MAX(Wide, Wide, Narrow)

TEST_DRIVER_MIN_MAX_MIXED(int, unsigned)
TEST_DRIVER_MIN_MAX_MIXED(long, unsigned long)
TEST_DRIVER_MIN_MAX_MIXED(long long, unsigned long long)
TEST_DRIVER_MIN_MAX_MIXED(float, double)

inline unsigned umin(unsigned a, unsigned b) { return min(a, b); }
inline unsigned umax(unsigned a, unsigned b) { return max(a, b); }

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }
inline int __mul24(int a, int b) { return (a << 8 >> 8) * (b << 8 >> 8); }
inline unsigned __umul24(unsigned a, unsigned b) { return (a & 0xffffff) * (b & 0xffffff); }
inline int __mulhi(int a, int b) { return 1LL * a * b >> 32; }
inline unsigned __umulhi(unsigned a, unsigned b) { return 1ULL * a * b >> 32; }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) { return __uint128_t(a) * b >> 64; }

inline unsigned __brev(unsigned x) {
    unsigned reversed = 0;
    for (int bit = 0; bit < 32; bit++) reversed = reversed << 1 | (x >> bit & 1);
    return reversed;
}

inline int __float_as_int(float x) { return __builtin_bit_cast(int, x); }
inline unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }
inline float __int_as_float(int x) { return __builtin_bit_cast(float, x); }
inline float __uint_as_float(unsigned x) { return __builtin_bit_cast(float, x); }
inline long long __double_as_longlong(double x) { return __builtin_bit_cast(long long, x); }
inline double __longlong_as_double(long long x) { return __builtin_bit_cast(double, x); }
inline int __float2int_rn(float x) { return rintf(x); }
inline int __float2int_rz(float x) { return x; }
inline int __float2int_rd(float x) { return floorf(x); }
inline int __float2int_ru(float x) { return ceilf(x); }
inline float __int2float_rn(int x) { return x; }

inline float __saturatef(float x) { return fminf(fmaxf(x, 0), 1); }
inline float __fdividef(float a, float b) { return a / b; }
inline float fdividef(float a, float b) { return a / b; }
inline float __frcp_rn(float x) { return 1 / x; }
inline float __fsqrt_rn(float x) { return sqrtf(x); }
inline float __fmaf_rn(float a, float b, float c) { return fmaf(a, b, c); }

// Macros, since some versions of the C library declare these names.
#define rsqrtf(x) (1 / sqrtf(x))
#define rsqrt(x) (1 / sqrt(x))
#define __fadd_rn(a, b) (float(a) + float(b))
#define __fsub_rn(a, b) (float(a) - float(b))
#define __fmul_rn(a, b) (float(a) * float(b))
#define __fdiv_rn(a, b) (float(a) / float(b))
#define __expf expf
#define __exp10f exp10f
#define __logf logf
#define __log2f log2f
#define __log10f log10f
#define __powf powf
#define __sinf sinf
#define __cosf cosf
#define __tanf tanf
#define __sincosf sincosf

template <typename T> T __ldg(const T *address) { return *address; }

// A cycle is a nanosecond, as the device's clock rate says.
inline long long clock64() {
    timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

inline void __nanosleep(unsigned nanoseconds) {
    for (long long end = clock64() + nanoseconds; clock64() < end;) continue;
}
