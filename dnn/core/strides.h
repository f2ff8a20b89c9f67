// Strides, in elements, and the layouts that an algorithm can ask for.
#pragma once

#include <cstdint>
#include <optional>

#include "dnn/core/dims.h"

namespace relite {

// The stride of an axis of extent 1 never matters.
enum class Layout {
  kAny,
  kRowMajor,
  // Axis 1 has stride 1, and all other axes together step by one free pixel stride.
  kChannelsLast,
  // The same without gaps between the pixels.
  kDenseChannelsLast,
  // The last axis has stride 1.
  kUnitInner,
  // No gaps, in any order of axes. An output has its first input's order.
  kCompact,
};

bool HasLayout(const Dims& shape, const Dims& strides, Layout layout);

// An order lists the axes from the outermost in memory to the innermost.
Dims RowMajorOrder(int rank);
Dims ChannelsLastOrder(int rank);
// The order that `layout` asks for, or else `preferred`.
Dims OrderFor(Layout layout, const Dims& preferred);
// Axes of extent 1 and broadcast axes keep their places.
Dims OrderOf(const Dims& shape, const Dims& strides);

Dims CompactStrides(const Dims& shape, const Dims& order);
Dims RowMajorStrides(const Dims& shape);

bool SameStrides(const Dims& shape, const Dims& a, const Dims& b);

// The distance between neighbouring pixels of a kChannelsLast tensor.
int64_t PixelStride(const Dims& shape, const Dims& strides);

// The strides that read a tensor as if it had been broadcast to `target`.
Dims BroadcastStrides(const Dims& shape, const Dims& strides, const Dims& target);

// The strides that read a tensor as `target` in row-major order, if there are any.
std::optional<Dims> ReshapeStrides(const Dims& shape, const Dims& strides, const Dims& target);

// The offsets that a tensor touches lie in [first, last). Both are 0 for an empty tensor.
struct Reach {
  int64_t first = 0;
  int64_t last = 0;
};
Reach ReachOf(const Dims& shape, const Dims& strides);

// True if no two elements can share an address. Interleaved axes count as sharing.
bool HasDistinctElements(const Dims& shape, const Dims& strides);

inline int64_t OffsetOf(const Dims& index, const Dims& strides) {
  int64_t offset = 0;
  for (int axis = 0; axis < index.size(); ++axis) offset += index[axis] * strides[axis];
  return offset;
}

}  // namespace relite
