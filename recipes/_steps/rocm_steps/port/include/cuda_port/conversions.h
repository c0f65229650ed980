// CUDA's conversions whose namesakes in HIP ignore the direction of rounding, round twice, or do not saturate.
#pragma once

#include <limits>

#include "halves.h"
#include "vectors.h"

namespace cuda_port {

// A whole number that is out of range gives the nearest end. NaN gives zero in 32 bits or fewer, unless it is a double,
// and otherwise the top bit alone.
template <class To, class From> CUDA_PORT_ANYWHERE To saturated_integer(From whole) {
  constexpr To lowest = std::numeric_limits<To>::lowest(), highest = std::numeric_limits<To>::max();
  if (whole != whole) return sizeof(To) == 8 || sizeof(From) == 8 ? static_cast<To>(1ull << (8 * sizeof(To) - 1)) : 0;
  return whole <= static_cast<From>(lowest) ? lowest : whole >= static_cast<From>(highest) ? highest : static_cast<To>(whole);
}

// The half at or below a magnitude, or the one at or above it.
CUDA_PORT_ANYWHERE unsigned short half_beside(unsigned long long magnitude, bool away_from_zero) {
  constexpr unsigned short largest = 0x7bff;
  if (magnitude > 65504) return largest + away_from_zero;
  const unsigned short nearest = half_format::round(static_cast<unsigned>(magnitude));
  const unsigned reached = half_format::widen(nearest);
  return away_from_zero ? nearest + (reached < magnitude) : nearest - (reached > magnitude);
}

template <class Half, class From> CUDA_PORT_ANYWHERE Half directed_half(From value, int direction) {
  const bool is_negative = value < From(1) && value != 0;
  const unsigned long long magnitude = is_negative ? 0ull - value : value;
  const unsigned short bits = half_beside(magnitude, direction == (is_negative ? -1 : 1));
  return from_bits<Half>(static_cast<unsigned short>(bits | is_negative << 15));
}

}  // namespace cuda_port

#define CUDA_PORT_TO_INTEGER(name, To, direction, round)                                                              \
  CUDA_PORT_FALLBACK CUDA_PORT_ANYWHERE To cuda_port_float2##name##_##direction(float value) {                        \
    return cuda_port::saturated_integer<To>(__builtin_##round##f(value));                                             \
  }                                                                                                                   \
  CUDA_PORT_FALLBACK CUDA_PORT_ANYWHERE To cuda_port_double2##name##_##direction(double value) {                      \
    return cuda_port::saturated_integer<To>(__builtin_##round(value));                                                \
  }                                                                                                                   \
  template <class Half = __half>                                                                                      \
  CUDA_PORT_ANYWHERE To cuda_port_half2##name##_##direction(cuda_port::convertible_to<Half> value) {                  \
    return cuda_port_float2##name##_##direction(cuda_port::half_format::widen(cuda_port::from_bits<unsigned short>(value))); \
  }
#define CUDA_PORT_TO_HALF(name, From, direction, sign)                                                                \
  template <class Half = __half> CUDA_PORT_ANYWHERE Half cuda_port_##name##2half_##direction(From value) {            \
    return cuda_port::directed_half<Half>(value, sign);                                                               \
  }
#define CUDA_PORT_INTEGER(name, T)                                                                                    \
  CUDA_PORT_TO_INTEGER(name, T, rn, rint) CUDA_PORT_TO_INTEGER(name, T, rz, trunc)                                    \
  CUDA_PORT_TO_INTEGER(name, T, ru, ceil) CUDA_PORT_TO_INTEGER(name, T, rd, floor)                                    \
  CUDA_PORT_TO_HALF(name, T, rz, 0) CUDA_PORT_TO_HALF(name, T, ru, 1) CUDA_PORT_TO_HALF(name, T, rd, -1)
CUDA_PORT_INTEGER(short, short)
CUDA_PORT_INTEGER(ushort, unsigned short)
CUDA_PORT_INTEGER(int, int)
CUDA_PORT_INTEGER(uint, unsigned)
CUDA_PORT_INTEGER(ll, long long)
CUDA_PORT_INTEGER(ull, unsigned long long)
#undef CUDA_PORT_INTEGER
#undef CUDA_PORT_TO_HALF
#undef CUDA_PORT_TO_INTEGER

template <class T = __hip_bfloat16> CUDA_PORT_ANYWHERE T cuda_port_double2bfloat16(double value) {
  return cuda_port::from_bits<T>(cuda_port::bfloat16_format::round(cuda_port::rounded_to_odd(value)));
}

template <class T = __hip_bfloat16> CUDA_PORT_ANYWHERE T cuda_port_int2bfloat16_rn(int value) {
  return cuda_port_double2bfloat16<T>(value);
}

// These give CUDA's plain vector.
#define CUDA_PORT_WIDEN(name, Pair)                                                                                   \
  template <class T = Pair> CUDA_PORT_ANYWHERE cuda_port_float2 cuda_port_##name##2float2(const Pair& pair) {         \
    const unsigned bits = cuda_port::from_bits<unsigned, T>(pair);                                                    \
    return {cuda_port::halves<T>::widen(bits), cuda_port::halves<T>::widen(bits >> 16)};                              \
  }
CUDA_PORT_WIDEN(half2, __half2)
CUDA_PORT_WIDEN(bfloat162, __hip_bfloat162)
#undef CUDA_PORT_WIDEN
