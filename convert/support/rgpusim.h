// What nvcc would have added to the host code, written with the documented runtime API.
#pragma once

// nvcc includes these unasked, and programs rely on it.
#include <cuda_runtime.h>
#include <device_launch_parameters.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <new>
#include <type_traits>
#include <typeinfo>
#include <utility>

#if CUDART_VERSION < 12080
#error "a converted program needs CUDA 12.8 or later, for cudaLibraryLoadData"
#endif

namespace rgpusim {

// The device code of one .cu file. It is loaded at its first use.
struct Module {
  const void *image;
  cudaLibrary_t library;
};

// What stood between <<< and >>>. It waits, on a stack per thread, for the stub that is called next.
struct Launch {
  Launch(dim3 grid, dim3 block, size_t shared = 0, cudaStream_t stream = 0);
  Launch(const Launch &) = delete;
  ~Launch();
  dim3 grid, block;
  size_t shared;
  cudaStream_t stream;
  Launch *outer;
};

struct Kernel;
// `local` is a type declared in the stub, so its mangled name holds the kernel's.
Kernel *addKernel(Module *module, const std::type_info &local, const void *stub);
// `beside` points to a type declared beside the variable, so its mangled name holds the namespaces.
bool addSymbol(Module *module, const std::type_info *beside, const char *name, const void *shadow);
// Takes the waiting Launch, and gives null if the kernel cannot be found.
const Launch *takeLaunch(Kernel *kernel, const void **handle);
// The cudaKernel_t for a stub's address. Any other address is returned as it is.
const void *handleOf(const void *stub);
cudaError_t findSymbol(const void *shadow, void **address, size_t *size);
cudaError_t findRange(const void *shadow, size_t count, size_t offset, bool rightKind, void **address);
cudaError_t getLastError();
cudaError_t peekAtLastError();

// The type of a kernel with these parameters. g++ does not drop their __restrict__ by itself.
template <class T> struct Unrestricted { using type = T; };
template <class T> struct Unrestricted<T *__restrict__> { using type = T *; };
template <class... T> using Signature = void (*)(typename Unrestricted<typename std::remove_cv<T>::type>::type...);

template <class Local> struct Stub {
  static Kernel *kernel() {
    static Kernel *const kernel = addKernel(Local::rgpusim_owner(), typeid(Local), Local::rgpusim_address());
    return kernel;
  }
  // Registers the stub before main, for programs that pass its address before they launch it.
  static Kernel *const early;

  template <class... Arguments> static void launch(Arguments &...arguments) {
    (void)early;
    void *pointers[] = {(void *)__builtin_addressof(arguments)..., nullptr};
    const void *handle;
    if (const Launch *launch = takeLaunch(kernel(), &handle))
      ::cudaLaunchKernel(handle, launch->grid, launch->block, pointers, launch->shared, launch->stream);
  }
};
template <class Local> Kernel *const Stub<Local>::early = Stub<Local>::kernel();

// A symbol is given by reference or as `const void *`, as in cuda_runtime.h.
struct Symbol {
  Symbol(const void *address) : shadow(address) {}
  template <class T> Symbol(const T &variable) : shadow((const void *)__builtin_addressof(variable)) {}
  const void *shadow;
};

// A kernel is given as a function, or cast to a plain pointer.
struct Function {
  template <class T> Function(T *stub) : handle(handleOf((const void *)stub)) {}
  const void *handle;
};

inline bool endsOnDevice(cudaMemcpyKind kind) { return kind != cudaMemcpyHostToHost && kind != cudaMemcpyDeviceToHost; }
inline bool startsOnDevice(cudaMemcpyKind kind) { return kind >= cudaMemcpyDeviceToHost; }

inline cudaError_t memcpyToSymbol(Symbol symbol, const void *from, size_t count, size_t offset = 0,
                                  cudaMemcpyKind kind = cudaMemcpyHostToDevice) {
  void *to;
  cudaError_t error = findRange(symbol.shadow, count, offset, endsOnDevice(kind), &to);
  return error ? error : cudaMemcpy(to, from, count, kind);
}

inline cudaError_t memcpyToSymbolAsync(Symbol symbol, const void *from, size_t count, size_t offset = 0,
                                       cudaMemcpyKind kind = cudaMemcpyHostToDevice, cudaStream_t stream = 0) {
  void *to;
  cudaError_t error = findRange(symbol.shadow, count, offset, endsOnDevice(kind), &to);
  return error ? error : cudaMemcpyAsync(to, from, count, kind, stream);
}

inline cudaError_t memcpyFromSymbol(void *to, Symbol symbol, size_t count, size_t offset = 0,
                                    cudaMemcpyKind kind = cudaMemcpyDeviceToHost) {
  void *from;
  cudaError_t error = findRange(symbol.shadow, count, offset, startsOnDevice(kind), &from);
  return error ? error : cudaMemcpy(to, from, count, kind);
}

inline cudaError_t memcpyFromSymbolAsync(void *to, Symbol symbol, size_t count, size_t offset = 0,
                                         cudaMemcpyKind kind = cudaMemcpyDeviceToHost, cudaStream_t stream = 0) {
  void *from;
  cudaError_t error = findRange(symbol.shadow, count, offset, startsOnDevice(kind), &from);
  return error ? error : cudaMemcpyAsync(to, from, count, kind, stream);
}

inline cudaError_t getSymbolAddress(void **address, Symbol symbol) {
  size_t size;
  return findSymbol(symbol.shadow, address, &size);
}

inline cudaError_t getSymbolSize(size_t *size, Symbol symbol) {
  void *address;
  return findSymbol(symbol.shadow, &address, size);
}

inline cudaError_t launchKernel(Function kernel, dim3 grid, dim3 block, void **arguments, size_t shared = 0,
                                cudaStream_t stream = 0) {
  return cudaLaunchKernel(kernel.handle, grid, block, arguments, shared, stream);
}

inline cudaError_t launchCooperativeKernel(Function kernel, dim3 grid, dim3 block, void **arguments, size_t shared = 0,
                                           cudaStream_t stream = 0) {
  return cudaLaunchCooperativeKernel(kernel.handle, grid, block, arguments, shared, stream);
}

inline cudaError_t launchKernelExC(const cudaLaunchConfig_t *config, Function kernel, void **arguments) {
  return cudaLaunchKernelExC(config, kernel.handle, arguments);
}

template <class... Parameters, class... Arguments>
cudaError_t launchKernelEx(const cudaLaunchConfig_t *config, void (*kernel)(Parameters...), Arguments &&...arguments) {
  return [&](Parameters... values) {
    void *pointers[] = {(void *)__builtin_addressof(values)..., nullptr};
    return launchKernelExC(config, kernel, pointers);
  }(std::forward<Arguments>(arguments)...);
}

inline cudaError_t funcGetAttributes(cudaFuncAttributes *attributes, Function kernel) {
  return cudaFuncGetAttributes(attributes, kernel.handle);
}

inline cudaError_t funcGetName(const char **name, Function kernel) { return cudaFuncGetName(name, kernel.handle); }

inline cudaError_t funcGetParamInfo(Function kernel, size_t index, size_t *offset, size_t *size) {
  return cudaFuncGetParamInfo(kernel.handle, index, offset, size);
}

inline cudaError_t funcSetAttribute(Function kernel, cudaFuncAttribute attribute, int value) {
  return cudaFuncSetAttribute(kernel.handle, attribute, value);
}

inline cudaError_t funcSetCacheConfig(Function kernel, cudaFuncCache config) {
  return cudaFuncSetCacheConfig(kernel.handle, config);
}

inline cudaError_t availableSharedMemory(size_t *bytes, Function kernel, int blocks, int blockSize) {
  return cudaOccupancyAvailableDynamicSMemPerBlock(bytes, kernel.handle, blocks, blockSize);
}

inline cudaError_t maxActiveBlocks(int *blocks, Function kernel, int blockSize, size_t shared, unsigned flags = 0) {
  return cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(blocks, kernel.handle, blockSize, shared, flags);
}

// The largest block that keeps the most threads active. cuda_runtime.h has this for nvcc alone.
inline cudaError_t maxPotentialBlockSize(int *minGrid, int *blockSize, Function kernel, size_t shared = 0,
                                         int limit = 0, unsigned flags = 0) {
  cudaFuncAttributes attributes;
  int device, processors, warp, most = 0;
  cudaError_t error = funcGetAttributes(&attributes, kernel);
  if (error || (error = cudaGetDevice(&device)) ||
      (error = cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, device)) ||
      (error = cudaDeviceGetAttribute(&warp, cudaDevAttrWarpSize, device)))
    return error;
  if (limit == 0 || limit > attributes.maxThreadsPerBlock) limit = attributes.maxThreadsPerBlock;
  *minGrid = *blockSize = 0;
  for (int size = limit, blocks; size > 0; size = (size - 1) / warp * warp) {
    if ((error = maxActiveBlocks(&blocks, kernel, size, shared, flags))) return error;
    if (blocks * size > most) most = blocks * size, *blockSize = size, *minGrid = blocks * processors;
  }
  return cudaSuccess;
}

}  // namespace rgpusim

#ifndef RGPUSIM_SUPPORT
#undef cudaMemcpyToSymbol
#undef cudaMemcpyToSymbolAsync
#undef cudaMemcpyFromSymbol
#undef cudaMemcpyFromSymbolAsync
#undef cudaLaunchKernel
#undef cudaLaunchKernelExC
#undef cudaLaunchCooperativeKernel
#define cudaMemcpyToSymbol rgpusim::memcpyToSymbol
#define cudaMemcpyToSymbolAsync rgpusim::memcpyToSymbolAsync
#define cudaMemcpyFromSymbol rgpusim::memcpyFromSymbol
#define cudaMemcpyFromSymbolAsync rgpusim::memcpyFromSymbolAsync
#define cudaGetSymbolAddress rgpusim::getSymbolAddress
#define cudaGetSymbolSize rgpusim::getSymbolSize
#define cudaLaunchKernel rgpusim::launchKernel
#define cudaLaunchKernelEx rgpusim::launchKernelEx
#define cudaLaunchKernelExC rgpusim::launchKernelExC
#define cudaLaunchCooperativeKernel rgpusim::launchCooperativeKernel
#define cudaFuncGetAttributes rgpusim::funcGetAttributes
#define cudaFuncGetName rgpusim::funcGetName
#define cudaFuncGetParamInfo rgpusim::funcGetParamInfo
#define cudaFuncSetAttribute rgpusim::funcSetAttribute
#define cudaFuncSetCacheConfig rgpusim::funcSetCacheConfig
#define cudaOccupancyAvailableDynamicSMemPerBlock rgpusim::availableSharedMemory
#define cudaOccupancyMaxActiveBlocksPerMultiprocessor rgpusim::maxActiveBlocks
#define cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags rgpusim::maxActiveBlocks
#define cudaOccupancyMaxPotentialBlockSize rgpusim::maxPotentialBlockSize
#define cudaOccupancyMaxPotentialBlockSizeWithFlags rgpusim::maxPotentialBlockSize
#define cudaGetLastError rgpusim::getLastError
#define cudaPeekAtLastError rgpusim::peekAtLastError
#endif

// Only a unit that was a .cu file has a number, and device code.
#ifdef RGPUSIM_UNIT
asm(".pushsection .rodata\n.balign 16\n.globl rgpusim_image" RGPUSIM_UNIT "\nrgpusim_image" RGPUSIM_UNIT ":\n"
    ".incbin \"units/" RGPUSIM_UNIT ".fatbin\"\n.popsection");
extern const char rgpusim_image[] asm("rgpusim_image" RGPUSIM_UNIT);
static rgpusim::Module rgpusim_module __attribute__((unused)) = {rgpusim_image, nullptr};
#else
static rgpusim::Module rgpusim_module __attribute__((unused));
#endif

#define RGPUSIM_KERNEL(...) \
  struct rgpusim_local { \
    static rgpusim::Module *rgpusim_owner() { return &rgpusim_module; } \
    static const void *rgpusim_address() { return (const void *)__VA_ARGS__; } \
  }; \
  rgpusim::Stub<rgpusim_local>::launch
#define RGPUSIM_QUOTE(name) #name
#define RGPUSIM_ADD_SYMBOL(flag, beside, name) \
  static const bool flag = rgpusim::addSymbol(&rgpusim_module, beside, RGPUSIM_QUOTE(name), (const void *)&name);
#define RGPUSIM_SYMBOL(name) \
  struct rgpusim_beside_##name; \
  RGPUSIM_ADD_SYMBOL(rgpusim_added_##name, &typeid(rgpusim_beside_##name *), name)
#define RGPUSIM_C_SYMBOL(name) RGPUSIM_ADD_SYMBOL(rgpusim_added_##name, nullptr, name)

#ifdef RGPUSIM_UNIT
#define RGPUSIM__NVCC__ 1
#define RGPUSIM__CUDACC__ 1
#define RGPUSIM__CUDACC_VER_MAJOR__ (CUDART_VERSION / 1000)
#define RGPUSIM__CUDACC_VER_MINOR__ (CUDART_VERSION % 1000 / 10)
#undef __noinline__
#undef __launch_bounds__
#undef __cluster_dims__
#undef __maxnreg__
#define __noinline__
#define __launch_bounds__(...)
#define __cluster_dims__(...)
#define __maxnreg__(...)

// Templates yield to std::min and to the program's own functions.
template <class A, class B, class C = decltype(A() + B()),
          class = typename std::enable_if<std::is_arithmetic<C>::value>::type>
constexpr C min(A a, B b) { return C(b) < C(a) || a != a ? C(b) : C(a); }
template <class A, class B, class C = decltype(A() + B()),
          class = typename std::enable_if<std::is_arithmetic<C>::value>::type>
constexpr C max(A a, B b) { return C(a) < C(b) || a != a ? C(b) : C(a); }
template <class T> auto rsqrt(T x) -> decltype(sqrt(x)) { return 1 / sqrt(x); }
template <class T> float rsqrtf(T x) { return 1 / sqrtf(x); }

// Their headers are empty without nvcc, and the heads of device functions still name them.
namespace nvcuda {}
namespace cooperative_groups {
class thread_group {};
class thread_block {};
class grid_group {};
class coalesced_group {};
template <unsigned Size, class Parent = void> class thread_block_tile {};
}  // namespace cooperative_groups
#endif
