// ResizeImage, Warp and Remap, as dnn/ops/sampling.h defines them. A thread takes one element.
#pragma once

#include <cmath>
#include <type_traits>

#include "dnn/cuda/kernels/loops.h"
#include "dnn/cuda/kernels/rounding.h"

namespace relite::cuda {

struct WarpGeometry {
  // kX holds only the channel's offset.
  enum Operand { kY, kX, kImage, kRow, kColumn, kOperands };
  // In the order of Sampling's enums and of Border.
  enum class Source { kMatrix, kFixedAffine, kFixedPerspective, kMap, kScale, kStep };
  enum class Border { kReplicate, kReflect, kReflect101, kWrap, kConstant };

  struct Axis {
    int32_t input, output;
    int64_t stride;
  };
  struct Spot {
    int32_t whole;
    float fraction;
  };

  template <typename T>
  static RELITE_DEVICE T WithinReach(T position) {
    constexpr T kFar = 0x1p29 + 0x1p28;
    return position > -kFar ? (position < kFar ? position : kFar) : -kFar;
  }
  static RELITE_DEVICE Spot Split(float position) {
    const float whole = floorf(WithinReach(position));
    return {static_cast<int32_t>(whole), WithinReach(position) - whole};
  }
  static RELITE_DEVICE int32_t NearestWhole(double value) {
    return static_cast<int32_t>(rint(WithinReach(value)));
  }
  static RELITE_DEVICE Spot SplitFixed(int32_t steps, int bits) {
    const int32_t whole = steps >> bits;
    return {whole < -32768  ? -32768
            : whole < 32767 ? whole
                            : 32767,
            static_cast<float>(steps & ((1 << bits) - 1)) / 32};
  }

  // `given` is the image's matrix or map.
  RELITE_DEVICE Spot Locate(const float* given, int axis, int64_t x, int64_t y) const {
    const int bits = taps == 1 ? 0 : 5;
    const Axis& along = axes[axis];
    const int64_t out = axis == 0 ? x : y;
    if (source == Source::kMap) {
      const float position = given[(y * axes[0].output + x) * 2 + axis];
      return Split(taps == 1 ? rintf(position) : position);
    }
    if (source == Source::kStep)
      return {static_cast<int32_t>(out * (1 / (static_cast<double>(along.output) / along.input))),
              0};
    if (source == Source::kScale) {
      const auto extent = static_cast<float>(along.input);
      const float shift = taps == 1 ? 0 : 0.5f;
      const float position =
          (static_cast<float>(out) + shift) / (static_cast<float>(along.output) / extent) - shift;
      return Split(taps == 4 ? position : fminf(fmaxf(position, 0), extent - 1));
    }
    const float* row = given + int64_t{3} * axis;
    if (source == Source::kMatrix) {
      const auto u = static_cast<float>(x), v = static_cast<float>(y);
      const float depth =
          given_per_image == 9 ? Times(given[6], u) + Times(given[7], v) + given[8] : 1;
      return Split((Times(row[0], u) + Times(row[1], v) + row[2]) / depth);
    }
    const auto u = static_cast<double>(x), v = static_cast<double>(y);
    if (source == Source::kFixedAffine) {
      const int32_t sum =
          NearestWhole(row[0] * u * 1024) + NearestWhole((row[1] * v + row[2]) * 1024);
      return SplitFixed((sum + (512 >> bits)) >> (10 - bits), bits);
    }
    const double depth = given[6] * u + (given[7] * v + given[8]);
    const double factor = depth != 0 ? (1 << bits) / depth : 0;
    return SplitFixed(NearestWhole((row[0] * u + (row[1] * v + row[2])) * factor), bits);
  }

  // -1 stands for the border's value.
  RELITE_DEVICE int32_t Inside(int32_t at, int32_t extent) const {
    if (0 <= at && at < extent) return at;
    if (border == Border::kConstant) return -1;
    if (border == Border::kReplicate || extent == 1) return at < 0 ? 0 : extent - 1;
    const int32_t repeated = border == Border::kReflect ? 1 : 0;
    const int32_t period = border == Border::kWrap ? extent : 2 * (extent - 1 + repeated);
    const int32_t phase = at % period < 0 ? at % period + period : at % period;
    return phase < extent ? phase : period - phase - repeated;
  }

  RELITE_DEVICE float Weight(float fraction, int tap) const {
    if (taps == 1) return 1;
    if (taps == 2) return tap == 0 ? 1 - fraction : fraction;
    const float d = fraction + 1, e = 1 - fraction;
    const float first = Times(Times(Times(-0.75f, d) + 3.75f, d) - 6, d) + 3;
    const float second = Times(Times(Times(1.25f, fraction) - 2.25f, fraction), fraction) + 1;
    const float third = Times(Times(Times(1.25f, e) - 2.25f, e), e) + 1;
    return tap == 0 ? first : tap == 1 ? second : tap == 2 ? third : 1 - first - second - third;
  }

  Loops<kOperands> outputs;
  Axis axes[2];  // The width, then the height.
  int64_t images, image_stride, given_per_image;
  Source source;
  int taps;
  uint32_t rows_first;  // A bit for each column of taps that takes its row's weight first.
  Border border;
  float border_value;
  bool replaces_non_finite;
};

template <typename From, typename To>
struct SampleImages {
  static constexpr uint32_t kMostThreads = 256;

  RELITE_DEVICE void operator()(const Thread& thread) const {
    const WarpGeometry& g = geometry;
    for (int64_t item = thread.GlobalIndex(); item < g.outputs.items;
         item += thread.GlobalCount()) {
      const auto place = g.outputs.At(item);
      const int64_t n = place.offsets[WarpGeometry::kImage];
      const int64_t image = indices != nullptr ? indices[n] : n;
      if (image < 0 || image >= g.images) {
        *fault = Fault::kIndexOutOfRange;
        continue;
      }
      const float* own = given + n * g.given_per_image;
      const int64_t column = place.offsets[WarpGeometry::kColumn],
                    row = place.offsets[WarpGeometry::kRow];
      const float sum = Blend(x + image * g.image_stride + place.offsets[WarpGeometry::kX],
                              g.Locate(own, 0, column, row), g.Locate(own, 1, column, row));
      const bool is_finite = fabsf(sum) < INFINITY;
      y[place.offsets[WarpGeometry::kY]] =
          Narrowed(g.replaces_non_finite && !is_finite ? g.border_value : sum);
    }
  }

  RELITE_DEVICE float Blend(const From* plane, WarpGeometry::Spot across,
                            WarpGeometry::Spot down) const {
    const WarpGeometry& g = geometry;
    const int lead = (g.taps - 1) / 2;
    float sum = 0;
    RELITE_NO_UNROLL
    for (int i = 0; i < g.taps; ++i) {
      const int32_t row = g.Inside(down.whole + i - lead, g.axes[1].input);
      const float vertical = g.Weight(down.fraction, i);
      RELITE_NO_UNROLL
      for (int j = 0; j < g.taps; ++j) {
        const int32_t column = g.Inside(across.whole + j - lead, g.axes[0].input);
        const float horizontal = g.Weight(across.fraction, j);
        const float value =
            row < 0 || column < 0
                ? g.border_value
                : ToFloat(plane[row * g.axes[1].stride + column * g.axes[0].stride]);
        sum += (g.rows_first >> j & 1) != 0 ? Times(Times(value, vertical), horizontal)
                                            : Times(Times(value, horizontal), vertical);
      }
    }
    return sum;
  }

  static RELITE_DEVICE To Narrowed(float value) {
    if constexpr (std::is_integral_v<To>) {
      constexpr float kLeast = std::is_signed_v<To> ? -128 : 0;
      return static_cast<To>(fminf(fmaxf(roundf(value), kLeast), kLeast + 255));
    } else {
      return FromFloat<To>(value);
    }
  }

  WarpGeometry geometry;
  const From* x;
  const float* given;
  const int32_t* indices;
  To* y;
  Fault* fault;
};

}  // namespace relite::cuda
