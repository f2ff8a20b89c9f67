// The inner loops of the operators on 8-bit codes that are no products.
#pragma once

#include <array>
#include <cstdint>

#include "dnn/core/dtype.h"
#include "dnn/core/isa.h"
#include "dnn/ops/window.h"

namespace relite::cpu {

struct Coding {
  float scale = 1;
  int32_t zero_point = 0;
};

// An element-wise operator on contiguous rows.
struct Int8Map {
  const void* a;
  const void* b;  // The second operand, or a table.
  void* out;
  int64_t rows, columns;
  int64_t a_stride, b_stride, out_stride;  // Between rows, in elements.
  Coding a_coding, b_coding, out_coding;
};

// One window of a channels-last image, without its padding.
struct Int8Window {
  const void* first;
  int64_t height, width, channels;
  int64_t y_stride, x_stride;  // Between taps.
  void* out;
  float divisor;
  Coding coding, out_coding;
};

struct Int8MapKernels {
  using Map = void (*)(const Int8Map&);
  using Pool = void (*)(const Int8Window&);

  static const Int8MapKernels& For(Isa isa, DType codes);

  Map quantize, dequantize, add, multiply, look_up;
  Pool largest, window_mean, image_mean;
  // These round halves away from zero. The real modes of QuantizedBinary are in their order, first
  // for codes and then for an `a` of int32.
  Map quantize_away;
  std::array<std::array<Map, 3>, 2> real;
  Pool integer_mean;
  // The lowest and the highest of 0 and those values that are not NaN.
  std::array<float, 2> (*range)(const float* values, int64_t count);
};

}  // namespace relite::cpu
