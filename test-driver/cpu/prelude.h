// Comes before a CUDA source file, so that a plain C++ compiler takes its device code.
#pragma once

#include <cuda_runtime.h>

// nvcc includes these unasked.
#include <assert.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "block.h"
#include "atomics.h"
#include "intrinsics.h"
#include "table.h"
#include "warp.h"

// `rewrite.pl` deals with these two.
#undef __shared__
#undef __noinline__

#undef __forceinline__
#define __forceinline__ inline
#undef __launch_bounds__
#define __launch_bounds__(...)
#define __CUDACC__ 1
#define __CUDA_ARCH__ 750

// These headers would declare again what ours define.
#define __DEVICE_LAUNCH_PARAMETERS_H__
#define __DEVICE_FUNCTIONS_H__
#define __DEVICE_ATOMIC_FUNCTIONS_H__
#define __MATH_FUNCTIONS_H__

// Only nvcc gets the overloads that take a variable of any type. Host code never runs here.
#define cudaMemcpyToSymbol(...) cudaSuccess
#define cudaMemcpyToSymbolAsync(...) cudaSuccess
#define cudaMemcpyFromSymbol(...) cudaSuccess
#define cudaMemcpyFromSymbolAsync(...) cudaSuccess
#define cudaGetSymbolAddress(...) cudaSuccess
#define cudaGetSymbolSize(...) cudaSuccess

// The compiler then drops the host code as unused.
#define main test_driver_unused_main
#define __assert_fail cpu::fail_assertion
