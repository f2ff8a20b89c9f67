// How a convolution's or pooling's window moves over the spatial axes, which follow N and C.
#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "dnn/core/dims.h"

namespace relite {

// One spatial axis with everything settled. Output `o` reads inputs
// o * stride - pad_begin + tap * dilation, for each tap below `size`.
struct WindowAxis {
  int64_t input, output, size, stride, dilation, pad_begin, pad_end;

  int64_t span() const { return (size - 1) * dilation + 1; }
  int64_t Position(int64_t out, int64_t tap) const {
    return out * stride - pad_begin + tap * dilation;
  }
  // The taps of output `out` that land inside the input are [FirstTap, EndTap).
  int64_t FirstTap(int64_t out) const { return TapsBelow(out, 0); }
  int64_t EndTap(int64_t out) const { return TapsBelow(out, input); }
  int64_t TapsBelow(int64_t out, int64_t position) const {
    return std::min(size, CeilDiv(std::max<int64_t>(position - Position(out, 0), 0), dilation));
  }
};

struct Window {
  // The kSame modes pad so that output = ceil(input / stride), with the odd unit at the end
  // (upper) or at the beginning (lower).
  enum class Padding { kExplicit, kSameUpper, kSameLower };

  // Each list has one entry per spatial axis, or none for the default of 1 or 0.
  Dims stride;
  Dims dilation;
  Dims pad_begin;
  Dims pad_end;
  Padding padding = Padding::kExplicit;

  // `shape` is the whole input's and `size` the window's. With `ceil_mode`, a last window that
  // overhangs the padding counts, if it starts before the input ends. An output is kUnknown if
  // its input or size is.
  std::vector<WindowAxis> Resolve(const Dims& shape, const Dims& size,
                                  bool ceil_mode = false) const;

  void Reflect(auto& visit) {
    visit("stride", stride);
    visit("dilation", dilation);
    visit("pad_begin", pad_begin);
    visit("pad_end", pad_end);
    visit("padding", padding);
  }
};

constexpr auto EnumNames(Window::Padding) {
  return std::to_array<std::string_view>({"explicit", "same_upper", "same_lower"});
}

// (batch, channels, each axis's output).
Dims WindowedShape(int64_t batch, int64_t channels, const std::vector<WindowAxis>& axes);

}  // namespace relite
