// Stands in for cuda_runtime.h in a kernel that needs nothing else. See bare.py.
#pragma once
#include <stddef.h>
#include <device_launch_parameters.h>

extern "C" __device__ __device_builtin__ void __syncthreads(void);
