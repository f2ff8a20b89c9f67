// Resizing of up to three axes, in any layout. A thread takes four neighbours along the output's
// innermost axis unless that is a resized one.
#pragma once

#include <cmath>

#include "dnn/cuda/kernels/loops.h"
#include "dnn/cuda/kernels/quad.h"

namespace relite::cuda {

inline constexpr int kMostResizedAxes = 3;

struct SampledAxis {
  // In double, because a float would pick the wrong neighbour near a tie and on a long axis.
  RELITE_DEVICE double Position(int64_t out) const {
    const double position = (static_cast<double>(out) * step + offset) / divisor;
    return rounds_to_float ? static_cast<float>(position) : position;
  }
  RELITE_DEVICE int64_t Inside(int64_t at) const {
    return at < 0 ? 0 : at < extent ? at : extent - 1;
  }

  double step = 0, offset = 0, divisor = 1;
  bool rounds_to_float = false;
  int64_t extent = 1;
  int64_t stride = 0;
};

struct ResizeGeometry {
  // kX leaves the resized axes out, and the output's index along each of those follows.
  enum Operand { kY, kX, kFirstIndex, kOperands = kFirstIndex + kMostResizedAxes };
  using Place = Loops<kOperands>::Place;

  RELITE_DEVICE int LanesAt(const Place& place) const {
    return quad_extent == 0 ? 1 : LanesBelow(4 * place.inner, quad_extent);
  }

  Loops<kOperands> outputs;
  int64_t quad_extent;  // Of the innermost loop if that steps by quads, and otherwise 0.
  Lanes x_lanes, y_lanes;
  int resized;  // The axes after these are as constructed.
  SampledAxis axes[kMostResizedAxes];
};

// T is the unsigned integer of the element's size.
template <typename T>
struct ResizeNearest {
  static constexpr uint32_t kMostThreads = 256;

  RELITE_DEVICE void operator()(const Thread& thread) const {
    const auto& outputs = geometry.outputs;
    for (int64_t item = thread.GlobalIndex(); item < outputs.items; item += thread.GlobalCount()) {
      const auto place = outputs.At(item);
      int64_t from = place.offsets[ResizeGeometry::kX];
      RELITE_UNROLL
      for (int i = 0; i < kMostResizedAxes; ++i) {
        if (i >= geometry.resized) break;
        const SampledAxis& axis = geometry.axes[i];
        const double position =
            axis.Position(place.offsets[ResizeGeometry::kFirstIndex + i]) + shift;
        from += axis.Inside(static_cast<int64_t>(rounds_up ? ceil(position) : floor(position))) *
                axis.stride;
      }
      const int lanes = geometry.LanesAt(place);
      geometry.y_lanes.Store(geometry.x_lanes.Load(x + from, lanes),
                             y + place.offsets[ResizeGeometry::kY], lanes);
    }
  }

  ResizeGeometry geometry;
  double shift;  // Added before rounding.
  bool rounds_up;
  const T* x;
  T* y;
};

template <typename T>
struct ResizeFiltered {
  static constexpr uint32_t kMostThreads = 256;

  // The taps of one output along one axis.
  struct Taps {
    int count;
    int64_t first;
    float position;  // Counted from the element just below it.
    float scale;
  };

  RELITE_DEVICE void operator()(const Thread& thread) const {
    const auto& outputs = geometry.outputs;
    for (int64_t item = thread.GlobalIndex(); item < outputs.items; item += thread.GlobalCount()) {
      const auto place = outputs.At(item);
      const int lanes = geometry.LanesAt(place);
      const Taps a = TapsAlong(0, place), b = TapsAlong(1, place), c = TapsAlong(2, place);
      Quad<float> sum = {};
      RELITE_NO_UNROLL
      for (int k = 0; k < c.count; ++k) {
        RELITE_NO_UNROLL
        for (int j = 0; j < b.count; ++j) {
          if (IsDropped(2, c, k) || IsDropped(1, b, j)) continue;
          const T* line = x + place.offsets[ResizeGeometry::kX] + Offset(2, c, k) + Offset(1, b, j);
          AddLine(sum, line, a, Weight(c, k) * Weight(b, j), lanes);
        }
      }
      geometry.y_lanes.Store(FromFloats<T>(sum), y + place.offsets[ResizeGeometry::kY], lanes);
    }
  }

  RELITE_DEVICE void AddLine(Quad<float>& sum, const T* line, const Taps& taps, float line_weight,
                             int lanes) const {
    for (int i = 0; i < taps.count; ++i) {
      if (IsDropped(0, taps, i)) continue;
      const Quad<float> values = ToFloats(geometry.x_lanes.Load(line + Offset(0, taps, i), lanes));
      const float weight = line_weight * Weight(taps, i);
      RELITE_UNROLL
      for (int lane = 0; lane < 4; ++lane) sum.lanes[lane] += weight * values.lanes[lane];
    }
  }

  RELITE_DEVICE Taps TapsAlong(int axis, const ResizeGeometry::Place& place) const {
    if (axis >= geometry.resized) return {1, 0, 0, 1};
    const double position =
        geometry.axes[axis].Position(place.offsets[ResizeGeometry::kFirstIndex + axis]);
    const double below = floor(position);
    Taps taps = {2 * radius, static_cast<int64_t>(below) - radius + 1,
                 static_cast<float>(position - below), 1};
    if (excludes_outside) {
      float total = 0;
      for (int i = 0; i < taps.count; ++i) total += IsDropped(axis, taps, i) ? 0 : Weight(taps, i);
      taps.scale = 1 / total;
    }
    return taps;
  }

  RELITE_DEVICE bool IsDropped(int axis, const Taps& taps, int i) const {
    return excludes_outside && geometry.axes[axis].Inside(taps.first + i) != taps.first + i;
  }
  RELITE_DEVICE int64_t Offset(int axis, const Taps& taps, int i) const {
    return geometry.axes[axis].Inside(taps.first + i) * geometry.axes[axis].stride;
  }
  RELITE_DEVICE float Weight(const Taps& taps, int i) const {
    if (taps.count == 1) return 1;
    const float d = fabsf(static_cast<float>(i - radius + 1) - taps.position);
    if (radius == 1) return taps.scale * (1 - d);
    // Factored, as the expanded cubics cancel most of a float's digits.
    const float a = cubic_coefficient;
    return taps.scale * (d - 1) * (d <= 1 ? ((a + 2) * d - 1) * d - 1 : a * (d - 2) * (d - 2));
  }

  ResizeGeometry geometry;
  int radius;  // 1 for linear and 2 for cubic.
  float cubic_coefficient;
  bool excludes_outside;
  const T* x;
  T* y;
};

}  // namespace relite::cuda
