// Atomic operations. Threads never run at once, so plain ones do.
#pragma once

namespace cpu {

// Keeps an operand out of the deduction of `T`, so that it is converted as for CUDA's overloads.
template <typename T> struct Operand {
    using Type = T;
};

} // namespace cpu

#define TEST_DRIVER_ATOMIC_AS(name, result)                                                                            \
    template <typename T> T name(T *address, typename cpu::Operand<T>::Type value) {                                   \
        T old = *address;                                                                                              \
        *address = (result);                                                                                           \
        return old;                                                                                                    \
    }
#define TEST_DRIVER_ATOMIC(name, result)                                                                               \
    TEST_DRIVER_ATOMIC_AS(name, result)                                                                                \
    TEST_DRIVER_ATOMIC_AS(name##_block, result)                                                                        \
    TEST_DRIVER_ATOMIC_AS(name##_system, result)

TEST_DRIVER_ATOMIC(atomicAdd, old + value)
TEST_DRIVER_ATOMIC(atomicSub, old - value)
TEST_DRIVER_ATOMIC(atomicExch, value)
TEST_DRIVER_ATOMIC(atomicMin, value < old ? value : old)
TEST_DRIVER_ATOMIC(atomicMax, value > old ? value : old)
TEST_DRIVER_ATOMIC(atomicInc, old >= value ? 0 : old + 1)
TEST_DRIVER_ATOMIC(atomicDec, old == 0 || old > value ? value : old - 1)
TEST_DRIVER_ATOMIC(atomicAnd, old & value)
TEST_DRIVER_ATOMIC(atomicOr, old | value)
TEST_DRIVER_ATOMIC(atomicXor, old ^ value)

template <typename T>
T atomicCAS(T *address, typename cpu::Operand<T>::Type expected, typename cpu::Operand<T>::Type value) {
    T old = *address;
    if (old == expected) *address = value;
    return old;
}
