// Operators that read an image x (N, C, ...) at positions which another input gives.
#pragma once

#include "dnn/core/op.h"
#include "dnn/ops/resize.h"
#include "dnn/ops/window.h"

namespace relite {

// Inputs: x, and a grid (N, ..., axes) with the position of each output pixel, last axis first,
// where -1 and 1 are the ends of x. A NaN lies far before the first. kNearest rounds halves to
// even, and integers that were interpolated are converted as by Cast.
struct GridSample {
  static constexpr std::string_view kName = "GridSample";
  static constexpr Arity kInputs = {2, 2};

  // What a tap outside x reads.
  enum class Padding { kZeros, kBorder, kReflection };

  Resize::Mode mode = Resize::Mode::kLinear;
  Padding padding = Padding::kZeros;
  bool align_corners = false;  // The ends are the centres of the outermost pixels.

  TensorType Infer(Operands inputs) const;

  void Reflect(auto& visit) {
    visit("mode", mode);
    visit("padding", padding);
    visit("align_corners", align_corners);
  }
};

constexpr auto EnumNames(GridSample::Padding) {
  return std::to_array<std::string_view>({"zeros", "border", "reflection"});
}

// The grid that makes GridSample an affine map. Inputs: the matrices (N, axes, axes + 1), and the
// shape of GridSample's output as a vector. An axis of one pixel has it at 0, as in PyTorch.
struct AffineGrid {
  static constexpr std::string_view kName = "AffineGrid";
  static constexpr Arity kInputs = {2, 2};
  static constexpr uint32_t kValueInputs = 0b10;

  bool align_corners = false;

  TensorType Infer(Operands inputs) const;
  void Reflect(auto& visit) { visit("align_corners", align_corners); }
};

// Divides regions of x (N, C, H, W) into `size` bins, and averages bilinear samples in each.
// Inputs: x, the regions as rows of (x1, y1, x2, y2), and the batch index of each.
struct RoiAlign {
  static constexpr std::string_view kName = "RoiAlign";
  static constexpr Arity kInputs = {3, 3};
  // Bounds the work for one bin, far above what models ask for.
  static constexpr int64_t kMostSamples = 1024;

  Dims size = {1, 1};
  float scale = 1;         // From the regions' units to pixels.
  int64_t samples = 0;     // Along each side of a bin. 0 means as many as it spans pixels.
  bool half_pixel = true;  // Else whole coordinates are centres, and a side is at least 1.
  // Takes the largest weighted pixel of any sample instead, which is how ONNX defines it.
  bool max = false;

  TensorType Infer(Operands inputs) const;

  void Reflect(auto& visit) {
    visit("size", size);
    visit("scale", scale);
    visit("samples", samples);
    visit("half_pixel", half_pixel);
    visit("max", max);
  }
};

// The maximum of each of a region's `size` bins, widened to whole pixels, or 0 if it lies outside.
// Inputs: x (N, C, H, W), and rows of (batch index, x1, y1, x2, y2), which include both corners.
struct MaxRoiPool {
  static constexpr std::string_view kName = "MaxRoiPool";
  static constexpr Arity kInputs = {2, 2};

  Dims size = {1, 1};
  float scale = 1;

  TensorType Infer(Operands inputs) const;

  void Reflect(auto& visit) {
    visit("size", size);
    visit("scale", scale);
  }
};

// A Conv whose taps are moved, and interpolated linearly with zeros around x. Inputs: x, filter,
// offsets (N, offset_groups * taps * axes, ...), and optionally a bias and a factor for each tap
// (N, offset_groups * taps, ...).
struct DeformConv {
  static constexpr std::string_view kName = "DeformConv";
  static constexpr Arity kInputs = {3, 5};
  static constexpr int kOffsetsInput = 2, kBiasInput = 3, kMaskInput = 4;

  Window window;
  int64_t groups = 1;
  int64_t offset_groups = 1;

  TensorType Infer(Operands inputs) const;

  void Reflect(auto& visit) {
    window.Reflect(visit);
    visit("groups", groups);
    visit("offset_groups", offset_groups);
  }
};

}  // namespace relite
