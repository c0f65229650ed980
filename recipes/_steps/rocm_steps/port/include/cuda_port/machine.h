// The macros that describe the NVIDIA GPU and the CUDA release that a package's own code sees.
//
// The port defines CUDA_PORT_GPU, such as 800, and CUDA_PORT_VERSION with its major and minor parts.
#pragma once

#define cuda_port_CUDA_VERSION CUDA_PORT_VERSION
#define cuda_port_CUDART_VERSION CUDA_PORT_VERSION
#define cuda_port_CUDART_API_VERSION CUDA_PORT_VERSION

#ifdef __HIP__
#define cuda_port_NVCC__ 1
#define cuda_port_CUDACC_VER_MAJOR__ CUDA_PORT_VERSION_MAJOR
#define cuda_port_CUDACC_VER_MINOR__ CUDA_PORT_VERSION_MINOR
#define cuda_port_CUDACC_VER_BUILD__ 0
#define cuda_port_CUDACC_RELAXED_CONSTEXPR__ 1
#define cuda_port_CUDACC_EXTENDED_LAMBDA__ 1
#define cuda_port_CUDA_ARCH_LIST__ CUDA_PORT_GPU
#endif

#ifdef __HIP_DEVICE_COMPILE__
#define cuda_port_CUDA_ARCH__ CUDA_PORT_GPU
#define cuda_port_CUB_PTX_ARCH CUDA_PORT_GPU
#else
#define cuda_port_CUB_PTX_ARCH 0
#endif

#define cuda_port_C10_WARP_SIZE 32
#define cuda_port_C10_WARP_SIZE_LOWER_BOUND 32
#define cuda_port_C10_WARP_SIZE_UPPER_BOUND 32
#define cuda_port_CUB_PTX_WARP_THREADS 32
#define cuda_port_CUB_PTX_LOG_WARP_THREADS 5
#define cuda_port_CUB_WARP_THREADS(arch) 32
#define cuda_port_CUB_LOG_WARP_THREADS(arch) 5
