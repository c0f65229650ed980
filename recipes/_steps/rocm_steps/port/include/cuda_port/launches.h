// Stop the program at a launch that an NVIDIA GPU takes and this GPU refuses. Few packages check their launches, so the
// kernel's output would otherwise be whatever the memory held.
//
// The port links with `--wrap` for each function here, which leads the calls of HIP's function through ours.
#pragma once

#ifndef __HIP_DEVICE_COMPILE__

#include <cxxabi.h>
#include <stdio.h>
#include <stdlib.h>

#include <map>
#include <mutex>

#pragma GCC visibility push(hidden)

namespace cuda_port {

// These are laid out as HIP's types are.
struct extent {
  unsigned x, y, z;
};
struct launch {
  extent grid, block;
  size_t shared_bytes;
  void* stream;
};
struct kernel_facts {
  int binary_version, cache_mode;
  size_t constant_bytes, local_bytes;
  int most_dynamic_bytes, most_threads, registers, carveout, ptx_version;
  size_t shared_bytes;
  char room_for_later_fields[256];
};

#define CUDA_PORT_FROM_HIP(name) __asm__(#name) __attribute__((visibility("default")))
int get_kernel_facts(kernel_facts*, const void* kernel) CUDA_PORT_FROM_HIP(hipFuncGetAttributes);
const char* kernel_name(const void* kernel, void* stream) CUDA_PORT_FROM_HIP(hipKernelNameRefByPtr);
const char* error_text(int status) CUDA_PORT_FROM_HIP(hipGetErrorString);
#undef CUDA_PORT_FROM_HIP

// How much dynamic shared memory a kernel has asked leave for. NVIDIA's GPUs give more than 48 KB only then.
inline size_t shared_bytes_asked(const void* kernel, size_t asking = 0) {
  static std::mutex lock;
  static std::map<const void*, size_t> asked;
  const std::lock_guard<std::mutex> held(lock);
  return asking ? asked[kernel] = asking : asked[kernel];
}

inline bool nvidia_takes(const void* kernel, const launch& shape) {
  const extent grid = shape.grid, block = shape.block;
  if (!grid.x || !grid.y || !grid.z || grid.x > 0x7fffffff || grid.y > 65535 || grid.z > 65535) return false;
  if (!block.x || !block.y || !block.z || block.x > 1024 || block.y > 1024 || block.z > 64) return false;
  kernel_facts facts{};
  const unsigned most_threads = get_kernel_facts(&facts, kernel) || !facts.most_threads ? 1024 : facts.most_threads;
  const size_t shared = facts.shared_bytes + shape.shared_bytes;
  const bool has_leave = shape.shared_bytes <= shared_bytes_asked(kernel) && shared <= 227 * 1024;
  return block.x * block.y * block.z <= most_threads && (shared <= 48 * 1024 || has_leave);
}

// The other errors, such as a bad stream, an earlier fault or no GPU at all, are not this launch's.
inline bool is_refusal(int status) {
  constexpr int invalid_value = 1, out_of_memory = 2, invalid_configuration = 9, invalid_function = 98, invalid_image = 200,
                no_binary = 209, out_of_resources = 701, too_many_blocks = 720;
  for (int refusal : {invalid_value, out_of_memory, invalid_configuration, invalid_function, invalid_image, no_binary,
                      out_of_resources, too_many_blocks})
    if (status == refusal) return true;
  return false;
}

template <class Launch> int checked(const void* kernel, const launch& shape, Launch start) {
  const int status = start();
  if (!is_refusal(status)) return status;
  // Before ROCm 7 the questions about the kernel clear the last error, and the launch sets it again.
  if (!nvidia_takes(kernel, shape)) return start();
  const char* name = kernel_name(kernel, shape.stream);
  const char* readable = name ? abi::__cxa_demangle(name, nullptr, nullptr, nullptr) : "a kernel";
  fprintf(stderr,
          "error [launch-refused]: this AMD GPU refuses to launch %s (%s), which an NVIDIA GPU would take: a grid of "
          "%u x %u x %u, blocks of %u x %u x %u, and %zu bytes of dynamic shared memory\n",
          readable ? readable : name, error_text(status), shape.grid.x, shape.grid.y, shape.grid.z, shape.block.x,
          shape.block.y, shape.block.z, shape.shared_bytes);
  abort();
}

}  // namespace cuda_port

#pragma GCC visibility pop

// The real function is weak, since an older HIP lacks some.
#define CUDA_PORT_WRAP(name, ...)                                                                                     \
  extern "C" __attribute__((weak, visibility("default"))) int __real_##name(__VA_ARGS__);                             \
  extern "C" __attribute__((used, visibility("hidden"))) inline int __wrap_##name(__VA_ARGS__)

#define CUDA_PORT_WRAP_LAUNCH(name, Bytes)                                                                            \
  CUDA_PORT_WRAP(name, const void* kernel, cuda_port::extent grid, cuda_port::extent block, void** arguments,         \
                 Bytes shared_bytes, void* stream) {                                                                  \
    return cuda_port::checked(kernel, {grid, block, shared_bytes, stream},                                            \
                              [&] { return __real_##name(kernel, grid, block, arguments, shared_bytes, stream); });   \
  }

// In alphabetical order, which is how clang emits them from a precompiled header. In any other, host passes get none.
CUDA_PORT_WRAP(hipFuncSetAttribute, const void* kernel, int attribute, int value) {
  constexpr int most_dynamic_bytes = 8;
  if (attribute == most_dynamic_bytes && value > 0) cuda_port::shared_bytes_asked(kernel, value);
  return __real_hipFuncSetAttribute(kernel, attribute, value);
}
CUDA_PORT_WRAP_LAUNCH(hipLaunchCooperativeKernel, unsigned)
CUDA_PORT_WRAP_LAUNCH(hipLaunchCooperativeKernel_spt, unsigned)
CUDA_PORT_WRAP_LAUNCH(hipLaunchKernel, size_t)
CUDA_PORT_WRAP(hipLaunchKernelExC, const cuda_port::launch* shape, const void* kernel, void** arguments) {
  const auto start = [&] { return __real_hipLaunchKernelExC(shape, kernel, arguments); };
  return shape ? cuda_port::checked(kernel, *shape, start) : start();
}
CUDA_PORT_WRAP_LAUNCH(hipLaunchKernel_spt, size_t)
#undef CUDA_PORT_WRAP_LAUNCH
#undef CUDA_PORT_WRAP

#endif
