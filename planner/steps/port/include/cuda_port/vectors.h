// CUDA's vector types, which are plain structures.
//
// HIP's have operators that would be taken for a package's own, and a constructor that copies one value to every part.
// So a package gets these, and the few functions of HIP's and its libraries' that take or give a vector are adapted.
#pragma once

#include "common.h"

// A package may declare the types itself for its files that include nothing of CUDA's.
#if defined(__HIP__) || !defined(CUDA_PORT_OWN_VECTORS)

template <typename T, unsigned int rank> struct HIP_vector_type;

namespace cuda_port {

// HIP's type for one of ours, also behind pointers. Any other type stays.
template <class T> struct native { using type = T; };
template <class T> using native_type = typename native<T>::type;
template <class T> struct native<const T> { using type = const native_type<T>; };
template <class T> struct native<T*> { using type = native_type<T>*; };

template <class T> struct plain { using type = T; };

template <class T> CUDA_PORT_ANYWHERE native_type<T> to_native(const T& value) { return from_bits<native_type<T>>(value); }

template <class Function, class... Arguments>
CUDA_PORT_ANYWHERE auto adapted(Function function, Arguments... arguments)
    -> only_if<std::is_void<decltype(function(to_native(arguments)...))>::value, void> {
  function(to_native(arguments)...);
}

template <class Function, class... Arguments>
CUDA_PORT_ANYWHERE auto adapted(Function function, Arguments... arguments)
    -> only_if<!std::is_void<decltype(function(to_native(arguments)...))>::value,
               typename plain<decltype(function(to_native(arguments)...))>::type> {
  const auto result = function(to_native(arguments)...);
  return from_bits<typename plain<typename std::decay<decltype(result)>::type>::type>(result);
}

template <class Function> CUDA_PORT_ANYWHERE auto adapter(Function function) {
  return [function](auto... arguments) { return adapted(function, arguments...); };
}

}  // namespace cuda_port

#define CUDA_PORT_ADAPTED(...) cuda_port::adapter([](auto... cuda_port_values) { return __VA_ARGS__(cuda_port_values...); })

#define CUDA_PORT_LIST(...) __VA_ARGS__
#define CUDA_PORT_VECTOR(name, T, Native, rank, alignment, parts, parameters)                                         \
  struct alignas(alignment) cuda_port_##name##rank {                                                                  \
    T CUDA_PORT_LIST parts;                                                                                           \
    template <class V, class = cuda_port::only_if<std::is_same<V, HIP_vector_type<Native, rank>>::value, V>>          \
    CUDA_PORT_ANYWHERE operator V() const {                                                                           \
      return V parts;                                                                                                 \
    }                                                                                                                 \
  };                                                                                                                  \
  CUDA_PORT_ANYWHERE constexpr cuda_port_##name##rank make_cuda_port_##name##rank parameters {                        \
    return {CUDA_PORT_LIST parts};                                                                                    \
  }                                                                                                                   \
  template <> struct cuda_port::native<cuda_port_##name##rank> { using type = HIP_vector_type<Native, rank>; };       \
  template <> struct cuda_port::plain<HIP_vector_type<Native, rank>> { using type = cuda_port_##name##rank; };
#define CUDA_PORT_VECTORS(name, T, Native)                                                                            \
  CUDA_PORT_VECTOR(name, T, Native, 1, sizeof(T), (x), (T x))                                                         \
  CUDA_PORT_VECTOR(name, T, Native, 2, 2 * sizeof(T), (x, y), (T x, T y))                                             \
  CUDA_PORT_VECTOR(name, T, Native, 3, sizeof(T), (x, y, z), (T x, T y, T z))                                         \
  CUDA_PORT_VECTOR(name, T, Native, 4, sizeof(T) == 8 ? 16 : 4 * sizeof(T), (x, y, z, w), (T x, T y, T z, T w))
CUDA_PORT_VECTORS(char, signed char, char)
CUDA_PORT_VECTORS(uchar, unsigned char, unsigned char)
CUDA_PORT_VECTORS(short, short, short)
CUDA_PORT_VECTORS(ushort, unsigned short, unsigned short)
CUDA_PORT_VECTORS(int, int, int)
CUDA_PORT_VECTORS(uint, unsigned, unsigned)
CUDA_PORT_VECTORS(long, long, long)
CUDA_PORT_VECTORS(ulong, unsigned long, unsigned long)
CUDA_PORT_VECTORS(longlong, long long, long long)
CUDA_PORT_VECTORS(ulonglong, unsigned long long, unsigned long long)
CUDA_PORT_VECTORS(float, float, float)
CUDA_PORT_VECTORS(double, double, double)
#undef CUDA_PORT_VECTORS
#undef CUDA_PORT_VECTOR
#undef CUDA_PORT_LIST

// cuComplex.h. Its quotient and its magnitude are scaled so that they do not overflow, and HIP's are not.
#define CUDA_PORT_COMPLEX(f, Pair, T, Name)                                                                           \
  CUDA_PORT_ANYWHERE constexpr Pair cuda_port_make_cu##Name##Complex(T x, T y) { return {x, y}; }                     \
  CUDA_PORT_ANYWHERE T cuda_port_cuCreal##f(Pair a) { return a.x; }                                                   \
  CUDA_PORT_ANYWHERE T cuda_port_cuCimag##f(Pair a) { return a.y; }                                                   \
  CUDA_PORT_ANYWHERE Pair cuda_port_cuConj##f(Pair a) { return {a.x, -a.y}; }                                         \
  CUDA_PORT_ANYWHERE Pair cuda_port_cuCadd##f(Pair a, Pair b) { return {a.x + b.x, a.y + b.y}; }                      \
  CUDA_PORT_ANYWHERE Pair cuda_port_cuCsub##f(Pair a, Pair b) { return {a.x - b.x, a.y - b.y}; }                      \
  CUDA_PORT_ANYWHERE Pair cuda_port_cuCmul##f(Pair a, Pair b) {                                                       \
    return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x};                                                            \
  }                                                                                                                   \
  CUDA_PORT_ANYWHERE Pair cuda_port_cuCfma##f(Pair a, Pair b, Pair c) {                                               \
    return cuda_port_cuCadd##f(cuda_port_cuCmul##f(a, b), c);                                                         \
  }                                                                                                                   \
  CUDA_PORT_ANYWHERE Pair cuda_port_cuCdiv##f(Pair a, Pair b) {                                                       \
    const T scale = 1 / (__builtin_fabs##f(b.x) + __builtin_fabs##f(b.y));                                            \
    a = {a.x * scale, a.y * scale}, b = {b.x * scale, b.y * scale};                                                   \
    const T inverse = 1 / (b.x * b.x + b.y * b.y);                                                                    \
    return {(a.x * b.x + a.y * b.y) * inverse, (a.y * b.x - a.x * b.y) * inverse};                                    \
  }                                                                                                                   \
  CUDA_PORT_ANYWHERE T cuda_port_cuCabs##f(Pair a) {                                                                  \
    const T x = __builtin_fabs##f(a.x), y = __builtin_fabs##f(a.y), large = x > y ? x : y, small = x > y ? y : x;     \
    const T ratio = small / large;                                                                                    \
    return large == 0 || __builtin_isinf(large) || __builtin_isinf(small)                                             \
               ? large + small                                                                                        \
               : large * __builtin_sqrt##f(1 + ratio * ratio);                                                        \
  }
CUDA_PORT_COMPLEX(f, cuda_port_float2, float, Float)
CUDA_PORT_COMPLEX(, cuda_port_double2, double, Double)
#undef CUDA_PORT_COMPLEX

CUDA_PORT_ANYWHERE constexpr cuda_port_float2 cuda_port_make_cuComplex(float x, float y) { return {x, y}; }
CUDA_PORT_ANYWHERE cuda_port_double2 cuda_port_cuComplexFloatToDouble(cuda_port_float2 a) { return {a.x, a.y}; }
CUDA_PORT_ANYWHERE cuda_port_float2 cuda_port_cuComplexDoubleToFloat(cuda_port_double2 a) {
  return {static_cast<float>(a.x), static_cast<float>(a.y)};
}

#endif
