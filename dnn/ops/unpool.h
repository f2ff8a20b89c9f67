// Operators that take sliding windows from an image, or put back in place what those took.
#pragma once

#include "dnn/core/op.h"
#include "dnn/ops/window.h"

namespace relite {

// Inputs: maxima (N, C, ...) and their row-major MaxPoolIndices. The output is 0 elsewhere, and has
// the least size that pools to the maxima's. An optional vector gives a larger shape, which adds
// zeros at the end of each axis and, as in ONNX's tests, does not change what an index means.
struct MaxUnpool {
  static constexpr std::string_view kName = "MaxUnpool";
  static constexpr Arity kInputs = {2, 3};
  static constexpr uint32_t kValueInputs = 0b100;

  Dims size;
  Window window;

  // The shape that the indices count in.
  Dims IndexedShape(const Dims& x) const;
  TensorType Infer(Operands inputs) const;

  void Reflect(auto& visit) {
    visit("size", size);
    window.Reflect(visit);
  }
};

// Adds up the windows of an image. Inputs: x (N, C * taps, windows), and the image's spatial
// extents and the window's size as vectors.
struct Col2Im {
  static constexpr std::string_view kName = "Col2Im";
  static constexpr Arity kInputs = {3, 3};
  static constexpr uint32_t kValueInputs = 0b110;

  Window window;

  TensorType Infer(Operands inputs) const;
  void Reflect(auto& visit) { window.Reflect(visit); }
};

// Every window of x (N, C, ...), with zeros for the padding. The output has the axes N and C, those
// that count the windows, and those of one window.
struct SlidingWindows {
  static constexpr std::string_view kName = "SlidingWindows";
  static constexpr Arity kInputs = {1, 1};

  Dims size;
  Window window;

  std::vector<WindowAxis> Axes(const Dims& x) const { return window.Resolve(x, size); }
  TensorType Infer(Operands inputs) const;

  void Reflect(auto& visit) {
    visit("size", size);
    window.Reflect(visit);
  }
};

// Adds such windows up into an image with the spatial extents `image`.
struct SlidingWindowsTranspose {
  static constexpr std::string_view kName = "SlidingWindowsTranspose";
  static constexpr Arity kInputs = {1, 1};

  SlidingWindows forward;
  Dims image;

  TensorType Infer(Operands inputs) const;

  void Reflect(auto& visit) {
    forward.Reflect(visit);
    visit("image", image);
  }
};

}  // namespace relite
