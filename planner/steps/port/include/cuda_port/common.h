// What the port's headers share.
#pragma once

#include <type_traits>

#ifdef __HIP__
#define CUDA_PORT_HOST_DEVICE __attribute__((host, device))
#else
#define CUDA_PORT_HOST_DEVICE
#endif
#define CUDA_PORT_DEVICE __attribute__((device, always_inline)) inline
#define CUDA_PORT_ANYWHERE CUDA_PORT_HOST_DEVICE __attribute__((always_inline)) inline

// Makes a function a template, so that it gives way to an ordinary function of the same name.
#define CUDA_PORT_FALLBACK template <int = 0>

namespace cuda_port {

template <bool Condition, class T> using only_if = typename std::enable_if<Condition, T>::type;

// A parameter of this type takes no part in deduction, so its argument converts as it would for an ordinary function.
template <class T> using convertible_to = only_if<true, T>;

template <class To, class From> CUDA_PORT_ANYWHERE To from_bits(const From& from) {
  static_assert(sizeof(To) == sizeof(From), "the two types must have one size");
  To to;
  __builtin_memcpy(static_cast<void*>(&to), &from, sizeof to);
  return to;
}

}  // namespace cuda_port

// An argument of this type lets a template call a global function that HIP or torch declares only later.
template <class T> struct cuda_port_operand {
  template <class From> CUDA_PORT_ANYWHERE cuda_port_operand(const From& from) : value(from) {}
  CUDA_PORT_ANYWHERE operator T() const { return value; }
  T value;
};
