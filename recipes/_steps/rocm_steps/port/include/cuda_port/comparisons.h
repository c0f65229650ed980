// CUDA's functions and operators on half and bfloat16 numbers whose namesakes in HIP differ at NaN, at the infinities or
// at the zeros, or read the wrong half of a pair.
//
// Each function is declared for each type, as CUDA's are, so that an argument such as torch's Half converts.
#pragma once

#include "arithmetic.h"
#include "halves.h"

namespace cuda_port {

template <class T, class Test> CUDA_PORT_ANYWHERE bool all_halves(const T& left, const T& right, Test holds) {
  using Format = halves<T>;
  using Bits = typename Format::bits;
  Bits a, b;
  __builtin_memcpy(&a, static_cast<const void*>(&left), sizeof a);
  __builtin_memcpy(&b, static_cast<const void*>(&right), sizeof b);
  bool result = true;
  for (unsigned shift = 0; shift < 8 * sizeof(Bits); shift += 16)
    result &= holds(Format::widen(a >> shift), Format::widen(b >> shift));
  return result;
}

// A NaN gives way to the other argument, and +0 counts as greater than -0.
CUDA_PORT_ANYWHERE float greater_of(float a, float b) { return a != a || b > a || (b == a && __builtin_signbit(a)) ? b : a; }
CUDA_PORT_ANYWHERE float lesser_of(float a, float b) { return -greater_of(-a, -b); }

// The product is exact as a double, and rounding the sum to odd keeps a later rounding right.
CUDA_PORT_ANYWHERE float fused(float a, float b, float c) {
#pragma clang fp contract(off)
  const double product = static_cast<double>(a) * b, sum = product + c;
  const double from_c = sum - product, lost = (product - (sum - from_c)) + (c - from_c);
  const bool hides_a_remainder = (lost < 0 || lost > 0) && static_cast<float>(sum) == sum;
  return rounded_to_odd(hides_a_remainder ? sum + __builtin_copysign(sum * 0x1p-40, lost) : sum);
}

template <class T, class Finish> CUDA_PORT_ANYWHERE T fused_halves(T x, T y, T z, Finish finish) {
  using Format = halves<T>;
  using Bits = typename Format::bits;
  const Bits a = from_bits<Bits>(x), b = from_bits<Bits>(y), c = from_bits<Bits>(z);
  Bits result = 0;
  for (unsigned shift = 0; shift < 8 * sizeof(Bits); shift += 16) {
    const float sum = fused(Format::widen(a >> shift), Format::widen(b >> shift), Format::widen(c >> shift));
    result |= static_cast<Bits>(Format::round(finish(sum))) << shift;
  }
  return from_bits<T>(result);
}

}  // namespace cuda_port

#define CUDA_PORT_TEST(Type, name, expression)                                                                        \
  template <class T = Type> CUDA_PORT_ANYWHERE bool cuda_port_##name(const Type& left, const Type& right) {           \
    return cuda_port::all_halves<T>(left, right, [](float a, float b) { return expression; });                        \
  }
#define CUDA_PORT_BINARY(Type, name, expression)                                                                      \
  template <class T = Type> CUDA_PORT_ANYWHERE T cuda_port_##name(const Type& left, const Type& right) {              \
    return cuda_port::for_each_half<T>(left, right, [](float a, float b) -> float { return expression; });            \
  }
#define CUDA_PORT_COMPARISON(Single, Pair, name, expression)                                                          \
  CUDA_PORT_TEST(Single, h##name, expression)                                                                         \
  CUDA_PORT_TEST(Pair, hb##name##2, expression) CUDA_PORT_BINARY(Pair, h##name##2, expression)
#define CUDA_PORT_BOTH(Single, Pair, name, suffix, expression)                                                        \
  CUDA_PORT_BINARY(Single, name##suffix, expression) CUDA_PORT_BINARY(Pair, name##2##suffix, expression)
#define CUDA_PORT_FUSED(Type, name, finish)                                                                           \
  template <class T = Type> CUDA_PORT_ANYWHERE T cuda_port_##name(const Type& x, const Type& y, const Type& z) {      \
    return cuda_port::fused_halves<T>(x, y, z, [](float sum) { return finish; });                                     \
  }

#define CUDA_PORT_FORMAT(Single, Pair)                                                                                \
  CUDA_PORT_COMPARISON(Single, Pair, eq, a == b) CUDA_PORT_COMPARISON(Single, Pair, equ, !(a < b || a > b))           \
  CUDA_PORT_COMPARISON(Single, Pair, ne, a < b || a > b) CUDA_PORT_COMPARISON(Single, Pair, neu, a != b)              \
  CUDA_PORT_COMPARISON(Single, Pair, lt, a < b) CUDA_PORT_COMPARISON(Single, Pair, ltu, !(a >= b))                    \
  CUDA_PORT_COMPARISON(Single, Pair, le, a <= b) CUDA_PORT_COMPARISON(Single, Pair, leu, !(a > b))                    \
  CUDA_PORT_COMPARISON(Single, Pair, gt, a > b) CUDA_PORT_COMPARISON(Single, Pair, gtu, !(a <= b))                    \
  CUDA_PORT_COMPARISON(Single, Pair, ge, a >= b) CUDA_PORT_COMPARISON(Single, Pair, geu, !(a < b))                    \
  CUDA_PORT_BOTH(Single, Pair, hmax, , cuda_port::greater_of(a, b))                                                   \
  CUDA_PORT_BOTH(Single, Pair, hmin, , cuda_port::lesser_of(a, b))                                                    \
  CUDA_PORT_BOTH(Single, Pair, hmax, _nan, a != a || b != b ? a + b : cuda_port::greater_of(a, b))                    \
  CUDA_PORT_BOTH(Single, Pair, hmin, _nan, a != a || b != b ? a + b : cuda_port::lesser_of(a, b))                     \
  CUDA_PORT_BOTH(Single, Pair, hadd, _sat, cuda_port_saturatef(a + b))                                                 \
  CUDA_PORT_BOTH(Single, Pair, hsub, _sat, cuda_port_saturatef(a - b))                                                 \
  CUDA_PORT_BOTH(Single, Pair, hmul, _sat, cuda_port_saturatef(a * b))                                                 \
  CUDA_PORT_FUSED(Single, hfma_sat, cuda_port_saturatef(sum)) CUDA_PORT_FUSED(Pair, hfma2_sat, cuda_port_saturatef(sum)) \
  template <class T = Single> CUDA_PORT_ANYWHERE int cuda_port_hisinf(const Single& value) {                          \
    const float wide = cuda_port::halves<T>::widen(cuda_port::from_bits<unsigned short, T>(value));                   \
    return __builtin_isinf(wide) ? wide < 0 ? -1 : 1 : 0;                                                             \
  }                                                                                                                   \
  template <class T = Pair> CUDA_PORT_ANYWHERE T cuda_port_hisnan2(const Pair& value) {                               \
    return cuda_port::for_each_half<T>(value, value, [](float a, float) -> float { return a != a; });                 \
  }
CUDA_PORT_FORMAT(__half, __half2)
CUDA_PORT_FORMAT(__hip_bfloat16, __hip_bfloat162)

// No rename reaches an operator. clang's `enable_if` attribute makes it prefer these to HIP's of the same signature.
#define CUDA_PORT_OPERATOR(Type, sign)                                                                                \
  CUDA_PORT_ANYWHERE bool operator sign(const Type& left, const Type& right) __attribute__((enable_if(true, ""))) {   \
    return cuda_port::all_halves(left, right, [](float a, float b) { return a sign b; });                             \
  }
#ifdef CUDA_PORT_HALF_OPERATORS
CUDA_PORT_OPERATOR(__half, <=) CUDA_PORT_OPERATOR(__half, >=)
CUDA_PORT_OPERATOR(__half2, <=) CUDA_PORT_OPERATOR(__half2, >=) CUDA_PORT_OPERATOR(__half2, !=)
#endif
#ifdef CUDA_PORT_GPU
CUDA_PORT_OPERATOR(__hip_bfloat162, <) CUDA_PORT_OPERATOR(__hip_bfloat162, <=) CUDA_PORT_OPERATOR(__hip_bfloat162, !=)
CUDA_PORT_OPERATOR(__hip_bfloat162, >) CUDA_PORT_OPERATOR(__hip_bfloat162, >=)
#endif

#undef CUDA_PORT_OPERATOR
#undef CUDA_PORT_FORMAT
#undef CUDA_PORT_FUSED
#undef CUDA_PORT_BOTH
#undef CUDA_PORT_COMPARISON
#undef CUDA_PORT_BINARY
#undef CUDA_PORT_TEST
