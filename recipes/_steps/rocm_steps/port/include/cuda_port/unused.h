// Stands for a header of NVIDIA's, such as mma.h, when every use of it is in a branch for a newer GPU.
#pragma once

namespace nvcuda {
namespace wmma {}
}  // namespace nvcuda
