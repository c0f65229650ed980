// Stands for torch's ATen/cuda/cub.cuh, through which a package may get CUB.
#pragma once

#include <ATen/hip/cub.cuh>

#include "cub.h"
