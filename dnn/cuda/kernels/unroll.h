// Loop hints for the GPU. An array stays in registers only if every loop over it is unrolled.
#pragma once

#ifdef __CUDA_ARCH__
#define RELITE_UNROLL _Pragma("unroll")
#define RELITE_NO_UNROLL _Pragma("unroll 1")
#else
#define RELITE_UNROLL
#define RELITE_NO_UNROLL
#endif
