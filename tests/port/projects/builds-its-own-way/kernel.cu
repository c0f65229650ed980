#include <hip/hip_runtime.h>

__global__ void count(int* x) { *x = warpSize; }
