#include "dnn/cpu/copy_kernel.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "dnn/cpu/copy_kernel.cc"
#include <hwy/foreach_target.h>

#include "dnn/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace relite::cpu::HWY_NAMESPACE {
namespace {

// Loads, stores and shuffles leave every bit pattern alone, so floats stand in for any 4 bytes.

void CopyRows(const CopyPlane& plane, const void* source, void* destination) {
  const CopyPlane p = plane;
  for (int64_t row = 0; row < p.rows; ++row) {
    const float* from = static_cast<const float*>(source) + row * p.from_row;
    float* to = static_cast<float*>(destination) + row * p.to_row;
    ForEachVector(p.columns, [&](int64_t i, int64_t count)
                                 HWY_ATTR { StoreUpTo(LoadUpTo(from + i, count), to + i, count); });
  }
}

// Weaves kWays contiguous runs into one.
template <int kWays>
void Interleave(const CopyPlane& plane, const void* source, void* destination) {
  const auto* from = static_cast<const float*>(source);
  auto* to = static_cast<float*>(destination);
  const int64_t rows = plane.rows;
  const int64_t way_stride = plane.from_column;
  for (int64_t next = 0; next < rows; next += kLanes) {
    const int64_t row = std::min(next, rows - kLanes);  // The last vector overlaps the one before.
    const auto way = [&](int index) HWY_ATTR { return LoadAll(from + index * way_stride + row); };
    if constexpr (kWays == 2) hn::StoreInterleaved2(way(0), way(1), kTag, to + row * kWays);
    if constexpr (kWays == 3) hn::StoreInterleaved3(way(0), way(1), way(2), kTag, to + row * kWays);
    if constexpr (kWays == 4)
      hn::StoreInterleaved4(way(0), way(1), way(2), way(3), kTag, to + row * kWays);
  }
}

CopyKernel Choose(const CopyPlane& p) {
  if (p.to_column != 1) return nullptr;
  if (p.from_column == 1) return CopyRows;
  if (p.from_row != 1 || p.to_row != p.columns || p.rows < kLanes) return nullptr;
  if (p.columns == 2) return Interleave<2>;
  if (p.columns == 3) return Interleave<3>;
  return p.columns == 4 ? Interleave<4> : nullptr;
}

}  // namespace
}  // namespace relite::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace relite::cpu {

CopyKernel VectorCopyFor(Isa isa, const CopyPlane& plane) {
  return RELITE_FOR_ISA(isa, Choose)(plane);
}

}  // namespace relite::cpu
#endif
