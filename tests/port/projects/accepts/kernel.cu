#include <add.cuh>

int load(CUmodule* module, const void* image) { return cuModuleLoadData(module, image); }

__global__ void count(int* x) { add_one(x); }
