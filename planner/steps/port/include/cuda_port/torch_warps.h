// torch's warp functions and block reductions, on warps of 32. torch's own span a whole wavefront.
#pragma once

#include <limits>

#include "warp.h"

// The trailing pack lets a package's own template of the same name win.
#define CUDA_PORT_TORCH_SHUFFLE(name, shuffle, Distance)                                                              \
  template <class T, class... None>                                                                                   \
  CUDA_PORT_DEVICE T cuda_port_##name(T value, Distance distance, int width = 32, unsigned = 0, None...) {            \
    return shuffle(value, distance, width);                                                                           \
  }
CUDA_PORT_TORCH_SHUFFLE(WARP_SHFL, cuda_port_shfl, int)
CUDA_PORT_TORCH_SHUFFLE(WARP_SHFL_UP, cuda_port_shfl_up, unsigned)
CUDA_PORT_TORCH_SHUFFLE(WARP_SHFL_DOWN, cuda_port_shfl_down, unsigned)
CUDA_PORT_TORCH_SHUFFLE(WARP_SHFL_XOR, cuda_port_shfl_xor, int)
#undef CUDA_PORT_TORCH_SHUFFLE

CUDA_PORT_FALLBACK CUDA_PORT_DEVICE unsigned cuda_port_WARP_BALLOT(int predicate, unsigned mask = cuda_port::all_lanes) {
  return cuda_port_ballot_sync(mask, predicate);
}
CUDA_PORT_FALLBACK CUDA_PORT_DEVICE unsigned cuda_port_ACTIVE_MASK() { return cuda_port_activemask(); }
CUDA_PORT_FALLBACK CUDA_PORT_DEVICE void cuda_port_WARP_SYNC(unsigned = 0) { cuda_port_syncwarp(); }

namespace at {
namespace cuda {

CUDA_PORT_DEVICE int cuda_port_getLaneId() { return cuda_port::lane(); }
CUDA_PORT_DEVICE unsigned cuda_port_getLaneMaskLt() { return cuda_port::lanes_below(); }
CUDA_PORT_DEVICE unsigned cuda_port_getLaneMaskLe() { return cuda_port::lanes_below() * 2 + 1; }
CUDA_PORT_DEVICE unsigned cuda_port_getLaneMaskGt() { return ~cuda_port_getLaneMaskLe(); }
CUDA_PORT_DEVICE unsigned cuda_port_getLaneMaskGe() { return ~cuda_port::lanes_below(); }

}  // namespace cuda

namespace native {
namespace cuda_utils {

constexpr int cuda_port_kCUDABlockReduceMaxThreads() { return 32 * 32; }

struct cuda_port_Block1D {
  static CUDA_PORT_DEVICE int Tid() { return __builtin_amdgcn_workitem_id_x(); }
  static CUDA_PORT_DEVICE int Warps() { return __builtin_amdgcn_workgroup_size_x() / 32; }
};

struct cuda_port_Block2D {
  static CUDA_PORT_DEVICE int Tid() {
    return __builtin_amdgcn_workitem_id_x() + __builtin_amdgcn_workitem_id_y() * __builtin_amdgcn_workgroup_size_x();
  }
  static CUDA_PORT_DEVICE int Warps() {
    return __builtin_amdgcn_workgroup_size_x() * __builtin_amdgcn_workgroup_size_y() / 32;
  }
};

template <class T, class Combine> CUDA_PORT_DEVICE T cuda_port_over_warp(T value, Combine combine) {
  for (unsigned distance = 16; distance; distance /= 2) value = combine(value, cuda_port_shfl_down(value, distance));
  return value;
}

// The block's first thread gets the result.
template <class Block, class T, class OverWarp>
CUDA_PORT_DEVICE T cuda_port_over_block(T value, T identity, T* shared, OverWarp over_warp) {
  const int thread = Block::Tid();
  value = over_warp(value);
  cuda_port::sync_block();
  if (thread % 32 == 0) shared[thread / 32] = value;
  cuda_port::sync_block();
  value = thread < Block::Warps() ? shared[thread % 32] : identity;
  return thread < 32 ? over_warp(value) : value;
}

template <class T> CUDA_PORT_DEVICE T cuda_port_WarpReduceSum(T value) {
  return cuda_port_over_warp(value, [](T a, T b) -> T { return a += b; });
}

template <class T> CUDA_PORT_DEVICE T cuda_port_WarpReduceMax(T value) {
  return cuda_port_over_warp(value, [](T a, T b) { return a != a || a > b ? a : b; });
}

template <class T, class Operation> CUDA_PORT_DEVICE T cuda_port_WarpReduce(T value, const Operation& operation) {
  return cuda_port_over_warp(value, [&](T a, T b) -> T { return operation.combine(a, b); });
}

template <class T, class Block = cuda_port_Block1D> CUDA_PORT_DEVICE T cuda_port_BlockReduceSum(T value, T* shared) {
  return cuda_port_over_block<Block>(value, T(0), shared, [](T own) { return cuda_utils::cuda_port_WarpReduceSum(own); });
}

template <class T, class Block = cuda_port_Block1D> CUDA_PORT_DEVICE T cuda_port_BlockReduceMax(T value, T* shared) {
  const T lowest = std::numeric_limits<T>::lowest();
  return cuda_port_over_block<Block>(value, lowest, shared, [](T own) { return cuda_utils::cuda_port_WarpReduceMax(own); });
}

template <class T, class Operation, class Block = cuda_port_Block1D>
CUDA_PORT_DEVICE T cuda_port_BlockReduce(T value, const Operation& operation, const T& identity, T* shared) {
  const auto over_warp = [&](T own) { return cuda_utils::cuda_port_WarpReduce(own, operation); };
  return cuda_port_over_block<Block>(value, identity, shared, over_warp);
}

}  // namespace cuda_utils
}  // namespace native
}  // namespace at
