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

void FillRows(const CopyPlane& plane, const void* source, void* destination) {
  const CopyPlane p = plane;
  for (int64_t row = 0; row < p.rows; ++row) {
    const Vec value =
        hn::BroadcastLane<0>(LoadUpTo(static_cast<const float*>(source) + row * p.from_row, 1));
    float* to = static_cast<float*>(destination) + row * p.to_row;
    ForEachVector(p.columns,
                  [&](int64_t i, int64_t count) HWY_ATTR { StoreUpTo(value, to + i, count); });
  }
}

// Takes every second element.
void CopyEvens(const CopyPlane& plane, const void* source, void* destination) {
  const CopyPlane p = plane;
  for (int64_t row = 0; row < p.rows; ++row) {
    const float* from = static_cast<const float*>(source) + row * p.from_row;
    float* to = static_cast<float*>(destination) + row * p.to_row;
    int64_t i = 0;
    for (; i + kLanes < p.columns; i += kLanes) {
      const Vec upper = LoadAll(from + 2 * i + kLanes);
      StoreAll(hn::ConcatEven(kTag, upper, LoadAll(from + 2 * i)), to + i);
    }
    const int64_t reach = 2 * (p.columns - i) - 1;  // Nothing need follow the last element.
    const Vec upper = reach > kLanes ? LoadUpTo(from + 2 * i + kLanes, reach - kLanes) : Splat(0);
    StoreUpTo(hn::ConcatEven(kTag, upper, LoadUpTo(from + 2 * i, reach)), to + i, p.columns - i);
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

// The reverse.
template <int kWays>
void Deinterleave(const CopyPlane& plane, const void* source, void* destination) {
  const CopyPlane p = plane;
  for (int64_t next = 0; next < p.columns; next += kLanes) {
    const int64_t column = std::min(next, p.columns - kLanes);
    const float* from = static_cast<const float*>(source) + column * kWays;
    Vec v[4];
    if constexpr (kWays == 2) hn::LoadInterleaved2(kTag, from, v[0], v[1]);
    if constexpr (kWays == 3) hn::LoadInterleaved3(kTag, from, v[0], v[1], v[2]);
    if constexpr (kWays == 4) hn::LoadInterleaved4(kTag, from, v[0], v[1], v[2], v[3]);
#pragma unroll
    for (int way = 0; way < kWays; ++way)
      StoreAll(v[way], static_cast<float*>(destination) + way * p.to_row + column);
  }
}

// Each round weaves the first half of the vectors with the second, and log2(kLanes) rounds
// transpose the square.
HWY_INLINE void TransposeTile(const float* from, int64_t from_column, float* to, int64_t to_row,
                              int64_t rows, int64_t columns) {
  Vec square[kLanes];
#pragma unroll
  for (int i = 0; i < kLanes; ++i)
    square[i] = i < columns ? LoadUpTo(from + i * from_column, rows) : Splat(0);
#pragma unroll
  for (int round = 1; round < kLanes; round *= 2) {
    Vec woven[kLanes];
#pragma unroll
    for (int64_t i = 0; i < kLanes / 2; ++i) {
      woven[2 * i] = hn::InterleaveWholeLower(kTag, square[i], square[i + kLanes / 2]);
      woven[2 * i + 1] = hn::InterleaveWholeUpper(kTag, square[i], square[i + kLanes / 2]);
    }
#pragma unroll
    for (int i = 0; i < kLanes; ++i) square[i] = woven[i];
  }
#pragma unroll
  for (int i = 0; i < kLanes; ++i) {
    if (i < rows) StoreUpTo(square[i], to + i * to_row, columns);
  }
}

void Transpose(const CopyPlane& plane, const void* source, void* destination) {
  const CopyPlane p = plane;
  const int64_t rows = std::min(p.rows, kLanes);
  const int64_t columns = std::min(p.columns, kLanes);
  // The last tiles overlap those before, so that only a small plane has partial ones.
  for (int64_t next_row = 0; next_row < p.rows; next_row += kLanes) {
    for (int64_t next_column = 0; next_column < p.columns; next_column += kLanes) {
      const int64_t row = std::min(next_row, p.rows - rows);
      const int64_t column = std::min(next_column, p.columns - columns);
      const float* from = static_cast<const float*>(source) + column * p.from_column + row;
      float* to = static_cast<float*>(destination) + row * p.to_row + column;
      if (rows == kLanes && columns == kLanes) {
        TransposeTile(from, p.from_column, to, p.to_row, kLanes, kLanes);
      } else {
        TransposeTile(from, p.from_column, to, p.to_row, rows, columns);
      }
    }
  }
}

// Takes every fourth element.
void CopyFourths(const CopyPlane& plane, const void* source, void* destination) {
  const CopyPlane p = plane;
  for (int64_t row = 0; row < p.rows; ++row) {
    const float* from = static_cast<const float*>(source) + row * p.from_row;
    float* to = static_cast<float*>(destination) + row * p.to_row;
    for (int64_t next = 0; next < p.columns; next += kLanes) {
      const int64_t i = std::min(next, p.columns - kLanes);
      const auto part = [&](int v, int64_t count)
                            HWY_ATTR { return LoadUpTo(from + 4 * i + v * kLanes, count); };
      const Vec lower = hn::ConcatEven(kTag, part(1, kLanes), part(0, kLanes));
      const Vec upper = hn::ConcatEven(kTag, part(3, kLanes - 3), part(2, kLanes));
      StoreAll(hn::ConcatEven(kTag, upper, lower), to + i);
    }
  }
}

CopyKernel Choose(const CopyPlane& p) {
  static constexpr CopyKernel kInterleave[] = {Interleave<2>, Interleave<3>, Interleave<4>};
  static constexpr CopyKernel kDeinterleave[] = {Deinterleave<2>, Deinterleave<3>, Deinterleave<4>};
  if (p.to_column != 1) return nullptr;
  if (p.from_column == 1) return CopyRows;
  if (p.from_column == 0) return FillRows;
  if (p.from_row == 1 && p.rows > 1 && p.columns > 1) {
    if (p.columns <= 4 && p.to_row == p.columns && p.rows >= kLanes)
      return kInterleave[p.columns - 2];
    if (p.rows <= 4 && p.from_column == p.rows && p.columns >= kLanes)
      return kDeinterleave[p.rows - 2];
    // A tile costs about as much as copying a fifth of its elements one by one.
    if (5 * std::min(p.rows, kLanes) * std::min(p.columns, kLanes) > kLanes * kLanes)
      return Transpose;
  }
  if (p.from_column == 2) return CopyEvens;
  return p.from_column == 4 && p.columns >= kLanes ? CopyFourths : nullptr;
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
