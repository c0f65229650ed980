// CUDA's warp intrinsics, with warps of 32 lanes on every GPU. A wavefront of 64 is two warps that never see each other.
//
// The port renames a package's `__shfl_sync` to `cuda_port_shfl_sync`, and so on. HIP's own names keep their meaning,
// because torch's headers and hipCUB rely on the true width.
#pragma once

#include "common.h"

// A lane may hand in a variable that it never set, as long as no lane reads from it.
#if __has_attribute(maybe_undef)
#define CUDA_PORT_MAYBE_UNSET __attribute__((maybe_undef))
#else
#define CUDA_PORT_MAYBE_UNSET
#endif

namespace cuda_port {

constexpr unsigned all_lanes = 0xffffffffu;

CUDA_PORT_DEVICE unsigned wavefront_lane() { return __builtin_amdgcn_mbcnt_hi(~0u, __builtin_amdgcn_mbcnt_lo(~0u, 0)); }
CUDA_PORT_DEVICE unsigned lane() { return wavefront_lane() & 31; }
CUDA_PORT_DEVICE unsigned lanes_below() { return (1u << lane()) - 1; }

// Where the caller's warp starts in its wavefront: at lane 0 or at lane 32.
CUDA_PORT_DEVICE unsigned warp_start() { return wavefront_lane() & 32; }

// The active lanes of the caller's wavefront for which the predicate holds.
CUDA_PORT_DEVICE unsigned long long wavefront_lanes_where(bool predicate) {
#if __clang_major__ >= 19
  return __builtin_amdgcn_ballot_w64(predicate);
#else
  // An older clang may refuse that builtin on a GPU of 32 lanes.
  constexpr int not_equal = 33;
  return __builtin_amdgcn_uicmp(predicate, 0, not_equal);
#endif
}

// The same, of the caller's warp.
CUDA_PORT_DEVICE unsigned lanes_where(bool predicate) { return wavefront_lanes_where(predicate) >> warp_start(); }

CUDA_PORT_DEVICE void sync_block() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

// The value that a lane of the caller's warp holds. It moves as bytes, so any plain type will do.
template <class T> CUDA_PORT_DEVICE T value_of_lane(CUDA_PORT_MAYBE_UNSET T value, unsigned source) {
  int words[(sizeof(T) + 3) / 4] = {};
  __builtin_memcpy(words, &value, sizeof(T));
  for (int& word : words) word = __builtin_amdgcn_ds_bpermute((warp_start() + source) * 4, word);
  __builtin_memcpy(static_cast<void*>(&value), words, sizeof(T));
  return value;
}

// CUDA has no shuffle of an integer smaller than an int, so such an argument is promoted.
template <class T>
using shuffled = typename std::conditional<std::is_integral<T>::value && sizeof(T) < sizeof(int), int, T>::type;

// Combine the values of the lanes in a mask, from the lowest lane to the highest.
template <class T, class Operation> CUDA_PORT_DEVICE T fold_lanes(unsigned mask, T value, Operation combine) {
  // Every lane takes part in every step: a lane that had left the loop could no longer be read.
  const unsigned members = mask & lanes_where(true);
  T result = value_of_lane(value, __builtin_ctz(members));
  const unsigned others = members & (members - 1);
  for (unsigned source = 1; source < 32; ++source) {
    const T other = value_of_lane(value, source);
    if (others >> source & 1) result = combine(result, other);
  }
  return result;
}

// These serve stops.h, also in functions for both the host and the GPU.
#ifdef __HIP_DEVICE_COMPILE__
CUDA_PORT_ANYWHERE bool is_first_lane() { return wavefront_lane() == unsigned(__builtin_ctzll(wavefront_lanes_where(true))); }

enum split { within_warp, within_wavefront };

// `Line` puts the search for __assert_fail off until HIP has declared it.
template <class Line> CUDA_PORT_ANYWHERE bool unanimous(bool choice, split kind, const char* file, Line line, const char* function) {
  const bool is_split = kind == within_warp ? lanes_where(choice) && lanes_where(!choice)
                                            : wavefront_lanes_where(choice) && wavefront_lanes_where(!choice);
  if (is_split && is_first_lane()) {
    const char* reason = "threads in two branches wait for each other, which an AMD GPU cannot do";
    __assert_fail(reason, file, cuda_port_operand<Line>(line), function);
  }
  return choice;
}
#endif

}  // namespace cuda_port

// Shuffles. A width divides the warp into segments. As on NVIDIA's GPUs, only five bits of a distance count.

template <class T>
CUDA_PORT_DEVICE cuda_port::shuffled<T> cuda_port_shfl(CUDA_PORT_MAYBE_UNSET T value, int source, int width = 32) {
  const unsigned segment = cuda_port::lane() & ~(width - 1);
  return cuda_port::value_of_lane(value, segment + (source & (width - 1)));
}

template <class T>
CUDA_PORT_DEVICE cuda_port::shuffled<T> cuda_port_shfl_up(CUDA_PORT_MAYBE_UNSET T value, unsigned delta, int width = 32) {
  const unsigned lane = cuda_port::lane(), distance = delta & 31;
  const bool inside = (lane & (width - 1)) >= distance;
  // Without the mask, clang may use a saturating subtraction, which AMD's emulator gets wrong.
  return cuda_port::value_of_lane(value, inside ? (lane - distance) & 31 : lane);
}

template <class T>
CUDA_PORT_DEVICE cuda_port::shuffled<T> cuda_port_shfl_down(CUDA_PORT_MAYBE_UNSET T value, unsigned delta,
                                                            int width = 32) {
  const unsigned lane = cuda_port::lane(), source = lane + (delta & 31);
  const bool inside = source <= (lane | (width - 1));
  return cuda_port::value_of_lane(value, inside ? source : lane);
}

// A lane may read from an earlier segment, but not from a later one.
template <class T>
CUDA_PORT_DEVICE cuda_port::shuffled<T> cuda_port_shfl_xor(CUDA_PORT_MAYBE_UNSET T value, int bits, int width = 32) {
  const unsigned lane = cuda_port::lane(), source = lane ^ (bits & 31);
  const bool allowed = source <= (lane | (width - 1));
  return cuda_port::value_of_lane(value, allowed ? source : lane);
}

// The lanes of a wavefront move in step, so a shuffle has no use for its mask.
#define CUDA_PORT_WITH_MASK(shuffle, Distance)                                                                        \
  template <class T>                                                                                                  \
  CUDA_PORT_DEVICE cuda_port::shuffled<T> shuffle##_sync(unsigned, CUDA_PORT_MAYBE_UNSET T value, Distance distance,  \
                                                         int width = 32) {                                            \
    return shuffle(value, distance, width);                                                                           \
  }
CUDA_PORT_WITH_MASK(cuda_port_shfl, int)
CUDA_PORT_WITH_MASK(cuda_port_shfl_up, unsigned)
CUDA_PORT_WITH_MASK(cuda_port_shfl_down, unsigned)
CUDA_PORT_WITH_MASK(cuda_port_shfl_xor, int)
#undef CUDA_PORT_WITH_MASK

// Votes. These are fallbacks too, because a package's own stand-ins for old CUDA versions are renamed with the rest.

CUDA_PORT_FALLBACK CUDA_PORT_DEVICE unsigned cuda_port_activemask() { return cuda_port::lanes_where(true); }

CUDA_PORT_FALLBACK CUDA_PORT_DEVICE unsigned cuda_port_ballot_sync(unsigned mask, int predicate) {
  return cuda_port::lanes_where(predicate) & mask;
}
CUDA_PORT_FALLBACK CUDA_PORT_DEVICE int cuda_port_any_sync(unsigned mask, int predicate) {
  return cuda_port_ballot_sync(mask, predicate) != 0;
}
CUDA_PORT_FALLBACK CUDA_PORT_DEVICE int cuda_port_all_sync(unsigned mask, int predicate) {
  return cuda_port_ballot_sync(mask, !predicate) == 0;
}
CUDA_PORT_FALLBACK CUDA_PORT_DEVICE int cuda_port_uni_sync(unsigned mask, int predicate) {
  const unsigned voters = cuda_port_ballot_sync(mask, true), in_favour = cuda_port_ballot_sync(mask, predicate);
  return in_favour == 0 || in_favour == voters;
}

CUDA_PORT_FALLBACK CUDA_PORT_DEVICE unsigned cuda_port_ballot(int predicate) {
  return cuda_port::lanes_where(predicate);
}
CUDA_PORT_FALLBACK CUDA_PORT_DEVICE int cuda_port_any(int predicate) { return cuda_port::lanes_where(predicate) != 0; }
CUDA_PORT_FALLBACK CUDA_PORT_DEVICE int cuda_port_all(int predicate) { return cuda_port::lanes_where(!predicate) == 0; }

CUDA_PORT_FALLBACK CUDA_PORT_DEVICE void cuda_port_syncwarp(unsigned = cuda_port::all_lanes) {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
  __builtin_amdgcn_wave_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}

// HIP has none before ROCm 7. It does not depend on the width, so code that is not renamed gets it too.
CUDA_PORT_FALLBACK CUDA_PORT_DEVICE void __syncwarp() { cuda_port_syncwarp(); }

// Matches compare bits, so NaN equals itself and 0.0 differs from -0.0.

template <class T> CUDA_PORT_DEVICE unsigned cuda_port_match_any_sync(unsigned mask, T value) {
  using Bits = typename std::conditional<sizeof(T) == 8, unsigned long long, unsigned>::type;
  const Bits bits = cuda_port::from_bits<Bits>(static_cast<cuda_port::shuffled<T>>(value));
  unsigned equal = 0;
  for (unsigned source = 0; source < 32; ++source)
    equal |= static_cast<unsigned>(cuda_port::value_of_lane(bits, source) == bits) << source;
  return equal & cuda_port_ballot_sync(mask, true);
}

template <class T> CUDA_PORT_DEVICE unsigned cuda_port_match_all_sync(unsigned mask, T value, int* all_equal) {
  const unsigned members = cuda_port_ballot_sync(mask, true);
  *all_equal = cuda_port_match_any_sync(mask, value) == members;
  return *all_equal ? members : 0;
}

#define CUDA_PORT_REDUCTION(name, T, expression)                                                                      \
  CUDA_PORT_FALLBACK CUDA_PORT_DEVICE T cuda_port_reduce_##name##_sync(unsigned mask, T value) {                      \
    return cuda_port::fold_lanes(mask, value, [](T a, T b) -> T { return expression; });                              \
  }
CUDA_PORT_REDUCTION(add, int, static_cast<unsigned>(a) + static_cast<unsigned>(b))
CUDA_PORT_REDUCTION(min, int, a < b ? a : b)
CUDA_PORT_REDUCTION(max, int, a < b ? b : a)
CUDA_PORT_REDUCTION(add, unsigned, a + b)
CUDA_PORT_REDUCTION(min, unsigned, a < b ? a : b)
CUDA_PORT_REDUCTION(max, unsigned, a < b ? b : a)
CUDA_PORT_REDUCTION(and, unsigned, a & b)
CUDA_PORT_REDUCTION(or, unsigned, a | b)
CUDA_PORT_REDUCTION(xor, unsigned, a ^ b)
#undef CUDA_PORT_REDUCTION
