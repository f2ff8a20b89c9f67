// Pooling.
#pragma once

#include <type_traits>

#include "dnn/cuda/kernels/activation.h"
#include "dnn/cuda/kernels/teams.h"
#include "dnn/cuda/windows/pixel_quads.h"

namespace relite::cuda {

// How a window's elements become one. T is float, Half, int8_t or uint8_t.
template <typename T>
struct Pooler {
  static constexpr bool kIsInteger = std::is_integral_v<T>;
  using Value = std::conditional_t<kIsInteger, int, float>;

  RELITE_DEVICE Value Initial() const {
    if constexpr (kIsInteger) {
      return maximum ? (std::is_signed_v<T> ? INT8_MIN : 0) : 0;
    } else {
      return maximum ? -INFINITY : 0;
    }
  }

  static RELITE_DEVICE Value Widen(T element) {
    if constexpr (kIsInteger) {
      return element;
    } else {
      return ToFloat(element);
    }
  }

  RELITE_DEVICE Value operator()(Value a, Value b) const {
    if (!maximum) return a + b;
    if constexpr (kIsInteger) {
      return a > b ? a : b;
    } else {
      return Larger(a, b);
    }
  }

  RELITE_DEVICE T Finish(Value value, float divisor) const {
    if constexpr (kIsInteger) {
      const int count = static_cast<int>(divisor);
      if (maximum || count == 0) return static_cast<T>(value);
      const int half = counts_padding ? 0 : count / 2;
      return static_cast<T>((value < 0 ? value - half : value + half) / count);
    } else {
      return FromFloat<T>(maximum ? value : value / divisor);
    }
  }

  bool maximum;
  bool counts_padding;
};

// A thread for every four channels of an output pixel.
template <typename T>
struct PoolQuads {
  static constexpr uint32_t kMostThreads = 256;

  RELITE_DEVICE void operator()(const Thread& thread) const {
    for (int64_t item = thread.GlobalIndex(); item < quads.items; item += thread.GlobalCount()) {
      const PixelQuads::Place at = quads.At(item);
      const TapRun down = rows.TapsOf(at.row);
      const TapRun across = columns.TapsOf(at.column);
      typename Pooler<T>::Value values[4];
      RELITE_UNROLL
      for (auto& value : values) value = pooler.Initial();
      for (int i = 0; i < down.count; ++i) {
        for (int j = 0; j < across.count; ++j) {
          const Quad<T> quad =
              x.Load({at.image, down.Position(i), across.Position(j), at.channel, at.lanes});
          RELITE_UNROLL
          for (int lane = 0; lane < 4; ++lane) {
            values[lane] = pooler(values[lane], pooler.Widen(quad.lanes[lane]));
          }
        }
      }
      const float divisor = MeanDivisor(rows, columns, at.row, at.column, pooler.counts_padding);
      Quad<T> result;
      RELITE_UNROLL
      for (int lane = 0; lane < 4; ++lane)
        result.lanes[lane] = pooler.Finish(values[lane], divisor);
      y.Store(at, result);
    }
  }

  Pooler<T> pooler;
  SlidingAxis rows, columns;
  PixelQuads quads;
  QuadImage<const T> x;
  QuadImage<T> y;
};

// A team of threads for every output element, in any layout and rank.
template <typename T>
struct PoolTeams {
  static constexpr uint32_t kMostThreads = Teams::kThreads;
  enum Operand { kY, kXPlane, kPixel, kOperands };

  struct Shared {
    typename Pooler<T>::Value slots[kMostThreads];
  };

  RELITE_DEVICE void operator()(const Thread& thread, Shared& shared) const {
    const Seat seat = teams.SeatOf(thread);
    const bool has_work = seat.team < outputs.items;
    const auto place = outputs.At(has_work ? seat.team : 0);
    TapBox box;
    sliding.TapsOf(place.offsets[kPixel], box);
    auto value = pooler.Initial();
    TapBox::Choice tap;
    for (uint32_t i = seat.member; has_work && i < static_cast<uint32_t>(box.count);
         i += seat.size) {
      box.Choose(static_cast<int>(i), tap);
      value = pooler(value, pooler.Widen(x[place.offsets[kXPlane] + tap.Offset(x_strides)]));
    }
    value = seat.Combined(value, shared.slots, pooler);
    if (has_work && seat.member == 0) {
      y[place.offsets[kY]] =
          pooler.Finish(value, sliding.MeanDivisor(box.pixel, pooler.counts_padding));
    }
  }

  Pooler<T> pooler;
  Sliding sliding;
  Teams teams;
  Loops<kOperands> outputs;
  SpatialStrides x_strides;
  const T* x;
  T* y;
};

}  // namespace relite::cuda
