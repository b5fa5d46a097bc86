// Finds the kernels and variables of a converted program in its device code, by name.
#define RGPUSIM_SUPPORT
#include "rgpusim.h"

#include <algorithm>
#include <atomic>
#include <exception>
#include <map>
#include <mutex>
#include <string>

namespace rgpusim {

struct Kernel {
  Module *module;
  std::string name;
  std::atomic<cudaKernel_t> handle;
  bool reported;
};

namespace {

struct Variable {
  Module *module;
  std::string name;
};

struct Registry {
  std::mutex lock;
  std::map<const void *, Kernel *> kernels;
  std::map<const void *, Variable> variables;
};

// Never freed, since the destructors of globals may still launch.
Registry &registry() {
  static Registry *const registry = new Registry;
  return *registry;
}

thread_local Launch *waiting;
// An error found here, which the runtime cannot know of. Any error that it holds is newer.
thread_local cudaError_t ownError;

cudaError_t fail(cudaError_t error) {
  cudaGetLastError();
  return ownError = error;
}

void report(const std::string &name, cudaError_t error) {
  fprintf(stderr, "rgpusim: cannot load %s from the device code: %s\n", name.c_str(), cudaGetErrorString(error));
}

// The caller holds the lock.
cudaError_t load(Module *module) {
  if (module->library) return cudaSuccess;
  if (!module->image) return fail(cudaErrorNoKernelImageForDevice);
  cudaLibrary_t library;
  cudaError_t error = cudaLibraryLoadData(&library, module->image, nullptr, nullptr, 0, nullptr, nullptr, 0);
  if (!error) module->library = library;
  return error;
}

// In the Itanium ABI, a name is its length and then its letters.
size_t skipName(const std::string &mangled, size_t at) {
  char *letters;
  size_t length = strtoul(mangled.c_str() + at, &letters, 10);
  return std::min<size_t>(letters - mangled.c_str() + length, mangled.size());
}

// An L before a function's name marks it as static, and the device code has none.
void unmark(std::string &mangled, size_t at) {
  if (mangled[at] == 'N')
    for (at++; skipName(mangled, at) > at;) at = skipName(mangled, at);
  if (mangled[at] == 'L') mangled.erase(at, 1);
}

// A local type is mangled as Z, the function, E, and its own name.
std::string kernelName(const std::string &local) {
  std::string name = local.substr(1, local.rfind("E13rgpusim_local") - 1);
  unmark(name, 0);
  // A function or variable that is a template argument starts with L_Z.
  for (size_t at = 0; (at = name.find("L_Z", at)) != name.npos; at += 3)
    if (at > 0 && strchr("dIE", name[at - 1])) unmark(name, at + 3);
  bool isC = skipName(name, 0) == name.size();
  return isC ? name.substr(name.find_first_not_of("0123456789")) : "_Z" + name;
}

// A pointer to a type in a namespace is mangled as PN, the namespaces, its own name, and E.
std::string variableName(const std::string &beside, const std::string &name) {
  if (beside.compare(0, 2, "PN") != 0) return name;
  size_t at = 2;
  while (skipName(beside, at) > at && beside[skipName(beside, at)] != 'E') at = skipName(beside, at);
  return "_ZN" + beside.substr(2, at - 2) + std::to_string(name.size()) + name + "E";
}

cudaKernel_t resolve(Kernel *kernel) {
  cudaKernel_t handle = kernel->handle;
  if (handle) return handle;
  std::lock_guard<std::mutex> guard(registry().lock);
  cudaError_t error = load(kernel->module);
  if (!error) error = cudaLibraryGetKernel(&handle, kernel->module->library, kernel->name.c_str());
  if (!error) return kernel->handle = handle;
  if (!kernel->reported) report(kernel->name, error);
  kernel->reported = true;
  return nullptr;
}

}  // namespace

Launch::Launch(dim3 grid, dim3 block, size_t shared, cudaStream_t stream)
    : grid(grid), block(block), shared(shared), stream(stream), outer(waiting) {
  waiting = this;
}

Launch::~Launch() {
  if (waiting != this) return;
  waiting = outer;
#ifdef __cpp_lib_uncaught_exceptions
  if (std::uncaught_exceptions()) return;
#else
  if (std::uncaught_exception()) return;
#endif
  fputs("rgpusim: a launch called a kernel that was not converted; include its file by a relative path\n", stderr);
  abort();
}

const Launch *takeLaunch(Kernel *kernel, const void **handle) {
  const Launch *launch = waiting;
  if (!launch) {
    fail(cudaErrorMissingConfiguration);
    return nullptr;
  }
  waiting = launch->outer;
  *handle = resolve(kernel);
  return *handle ? launch : nullptr;
}

Kernel *addKernel(Module *module, const std::type_info &local, const void *stub) {
  std::lock_guard<std::mutex> guard(registry().lock);
  return registry().kernels[stub] = new Kernel{module, kernelName(local.name()), {nullptr}, false};
}

bool addSymbol(Module *module, const std::type_info *beside, const char *name, const void *shadow) {
  std::lock_guard<std::mutex> guard(registry().lock);
  registry().variables[shadow] = Variable{module, beside ? variableName(beside->name(), name) : name};
  return true;
}

const void *handleOf(const void *stub) {
  std::unique_lock<std::mutex> guard(registry().lock);
  auto found = registry().kernels.find(stub);
  if (found == registry().kernels.end()) return stub;
  guard.unlock();
  return resolve(found->second);
}

cudaError_t findSymbol(const void *shadow, void **address, size_t *size) {
  std::unique_lock<std::mutex> guard(registry().lock);
  auto found = registry().variables.find(shadow);
  if (found == registry().variables.end()) return fail(cudaErrorInvalidSymbol);
  const Variable &variable = found->second;
  cudaError_t error = load(variable.module);
  guard.unlock();
  // Each device has its own copy, so the address is not kept.
  if (!error) error = cudaLibraryGetGlobal(address, size, variable.module->library, variable.name.c_str());
  if (error) report(variable.name, error);
  return error;
}

cudaError_t findRange(const void *shadow, size_t count, size_t offset, bool rightKind, void **address) {
  size_t size;
  if (cudaError_t error = findSymbol(shadow, address, &size)) return error;
  if (offset > size || count > size - offset) return fail(cudaErrorInvalidValue);
  if (!rightKind) return fail(cudaErrorInvalidMemcpyDirection);
  *address = static_cast<char *>(*address) + offset;
  return cudaSuccess;
}

cudaError_t peekAtLastError() {
  cudaError_t error = cudaPeekAtLastError();
  return error ? error : ownError;
}

cudaError_t getLastError() {
  cudaError_t error = cudaGetLastError(), own = ownError;
  ownError = cudaSuccess;
  return error ? error : own;
}

}  // namespace rgpusim
