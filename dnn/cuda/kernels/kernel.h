// What a kernel body is written against. nvcc compiles a body for the GPU, and the tests compile
// the same body for the CPU and run it over the same grid.
//
// A body is a trivially copyable struct of a launch's arguments, with
//   static constexpr uint32_t kMostThreads                its largest block
//   RELITE_DEVICE void operator()(const Thread&) const
// or, if its threads cooperate,
//   struct Shared                                         a block's shared memory, uninitialized
//   RELITE_DEVICE void operator()(const Thread&, Shared&) const
//
// Headers that nvcc reads use no part of the standard library but <cstdint>, <cmath>, <cstring>,
// <limits> and <type_traits>, and no header of the project but their own kind.
#pragma once

#include <cstdint>

#ifdef __CUDACC__
#define RELITE_DEVICE __host__ __device__ __forceinline__
#else
#define RELITE_DEVICE inline
#endif

namespace relite::cuda {

// Blocks have one dimension. The fields are wide so that a launch can check them before they
// narrow.
struct Grid {
  int64_t x = 1, y = 1, z = 1;
  int64_t threads = 1;
};

struct Thread {
  uint32_t index;  // Within its block.
  uint32_t count;  // Of its block.
  uint32_t block_x, block_y, block_z;
  uint32_t blocks_x, blocks_y, blocks_z;

  // Along x, for loops that step over more items than there are threads.
  RELITE_DEVICE int64_t GlobalIndex() const { return int64_t{block_x} * count + index; }
  RELITE_DEVICE int64_t GlobalCount() const { return int64_t{blocks_x} * count; }
};

// Waits for every thread of the block, all of which must get here. Only for bodies with Shared.
#ifdef __CUDACC__
RELITE_DEVICE void SyncBlock() {
#ifdef __CUDA_ARCH__
  __syncthreads();
#endif
}
#else
void SyncBlock(int line = __builtin_LINE());
#endif

// An IEEE half, for storage. Kernels compute in float.
struct Half {
  uint16_t bits;
};

RELITE_DEVICE float ToFloat(float value) { return value; }
RELITE_DEVICE float ToFloat(Half value) {
#if defined(__CUDA_ARCH__)
  float result;
  asm("cvt.f32.f16 %0, %1;" : "=f"(result) : "h"(value.bits));
  return result;
#elif defined(__CUDACC__)
  return 0;  // nvcc's pass for the host never runs a body.
#else
  return __builtin_bit_cast(_Float16, value.bits);
#endif
}

template <typename T>
RELITE_DEVICE T FromFloat(float value) {
  return value;
}
template <>
RELITE_DEVICE Half FromFloat<Half>(float value) {
  Half result = {};
#if defined(__CUDA_ARCH__)
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(result.bits) : "f"(value));
#elif !defined(__CUDACC__)
  result.bits = __builtin_bit_cast(uint16_t, static_cast<_Float16>(value));
#endif
  return result;
}

// Where a kernel reports a bad value in its input. The stream's next wait then fails.
enum class Fault : int32_t { kNone, kIndexOutOfRange, kDivisionByZero };

// Returns a cudaError_t. A .cu file includes "dnn/cuda/kernels/instantiate.h" and has the line
//   template int Enqueue(const Body&, const Grid&, void*);
// for each body. Algorithms go through Launch, in "dnn/cuda/launch.h".
template <typename Body>
int Enqueue(const Body& body, const Grid& grid, void* stream);

}  // namespace relite::cuda
