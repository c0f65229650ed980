static_assert(warpSize == 32, "this file is ported too");

__device__ inline void add_one(int* x) {
#if __CUDA_ARCH__ >= 800
  asm volatile("red.global.add.s32 [%0], 1;" ::"l"(x));
#else
  atomicAdd(x, 1);
#endif
}
