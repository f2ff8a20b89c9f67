#include "dnn/core/strides.h"

#include <cstdlib>
#include <numeric>

namespace relite {

bool HasLayout(const Dims& shape, const Dims& strides, Layout layout) {
  if (layout == Layout::kAny || shape.contains(0)) return true;
  switch (layout) {
    case Layout::kAny:
      return true;
    case Layout::kRowMajor:
      return SameStrides(shape, strides, RowMajorStrides(shape));
    case Layout::kChannelsLast: {
      Dims pixels = shape;
      pixels[1] = 1;
      const int64_t pixel_stride = PixelStride(shape, strides);
      Dims expected = RowMajorStrides(pixels);
      for (int64_t& stride : expected) stride *= pixel_stride;
      expected[1] = 1;
      return pixel_stride >= shape[1] && SameStrides(shape, strides, expected);
    }
    case Layout::kDenseChannelsLast:
      return SameStrides(shape, strides, CompactStrides(shape, ChannelsLastOrder(shape.size())));
    case Layout::kUnitInner:
      return shape.empty() || shape.back() == 1 || strides.back() == 1;
    case Layout::kCompact:
      return SameStrides(shape, strides, CompactStrides(shape, OrderOf(shape, strides)));
  }
  return false;
}

Dims RowMajorOrder(int rank) {
  Dims order = Dims::Filled(rank, 0);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

Dims ChannelsLastOrder(int rank) {
  Dims order = RowMajorOrder(rank);
  if (rank > 2) std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return order;
}

Dims OrderFor(Layout layout, const Dims& preferred) {
  if (layout == Layout::kAny || layout == Layout::kCompact) return preferred;
  const bool row_major = layout == Layout::kRowMajor || layout == Layout::kUnitInner;
  return row_major ? RowMajorOrder(preferred.size()) : ChannelsLastOrder(preferred.size());
}

Dims OrderOf(const Dims& shape, const Dims& strides) {
  Dims places;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != 1 && strides[axis] != 0) places.push_back(axis);
  }
  Dims sorted = places;
  std::ranges::sort(sorted, {},
                    [&](int64_t axis) { return std::pair(-std::abs(strides[axis]), axis); });
  Dims order = RowMajorOrder(shape.size());
  for (int i = 0; i < places.size(); ++i) order[places[i]] = sorted[i];
  return order;
}

Dims CompactStrides(const Dims& shape, const Dims& order) {
  Dims strides = shape;
  int64_t stride = 1;
  for (int i = shape.size() - 1; i >= 0; --i) {
    strides[order[i]] = stride;
    stride = CheckedMul(stride, std::max<int64_t>(shape[order[i]], 1));
  }
  return strides;
}

Dims RowMajorStrides(const Dims& shape) {
  Dims strides = shape;
  int64_t stride = 1;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    strides[axis] = stride;
    stride = CheckedMul(stride, std::max<int64_t>(shape[axis], 1));
  }
  return strides;
}

bool SameStrides(const Dims& shape, const Dims& a, const Dims& b) {
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != 1 && a[axis] != b[axis]) return false;
  }
  return true;
}

int64_t PixelStride(const Dims& shape, const Dims& strides) {
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    if (axis != 1 && shape[axis] != 1) return strides[axis];
  }
  return shape[1];
}

Dims BroadcastStrides(const Dims& shape, const Dims& strides, const Dims& target) {
  Dims result = Dims::Filled(target.size(), 0);
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != 1) result[target.size() - shape.size() + axis] = strides[axis];
  }
  return result;
}

std::optional<Dims> ReshapeStrides(const Dims& shape, const Dims& strides, const Dims& target) {
  Dims result = RowMajorStrides(target);
  if (shape.contains(0)) return result;
  // From the inside out, each target axis is cut from a run: source axes that step as one.
  int source = shape.size();
  int64_t run_left = 1;
  int64_t stride = 1;
  for (int axis = target.size() - 1; axis >= 0; --axis) {
    while (run_left % target[axis] != 0) {
      --source;
      if (shape[source] == 1) continue;
      if (run_left == 1) stride = strides[source];
      if (strides[source] != stride * run_left) return std::nullopt;
      run_left *= shape[source];
    }
    result[axis] = stride;
    stride *= target[axis];
    run_left /= target[axis];
  }
  return result;
}

Reach ReachOf(const Dims& shape, const Dims& strides) {
  if (shape.contains(0)) return {};
  Reach reach = {0, 1};
  for (int axis = 0; axis < shape.size(); ++axis) {
    const int64_t span = CheckedMul(shape[axis] - 1, strides[axis]);
    int64_t& side = span < 0 ? reach.first : reach.last;
    side = CheckedAdd(side, span);
  }
  return reach;
}

bool HasDistinctElements(const Dims& shape, const Dims& strides) {
  if (shape.contains(0)) return true;
  const Dims order = OrderOf(shape, strides);
  int64_t covered = 1;
  for (int i = shape.size() - 1; i >= 0; --i) {
    const int64_t axis = order[i];
    if (shape[axis] == 1) continue;
    if (std::abs(strides[axis]) < covered) return false;
    covered += (shape[axis] - 1) * std::abs(strides[axis]);
  }
  return true;
}

}  // namespace relite
