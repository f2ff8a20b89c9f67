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

// Divides regions of x (N, C, H, W) into `size` bins, and pools bilinear samples in each. Inputs:
// x, the regions as rows of (x1, y1, x2, y2), and the batch index of each. Without that third
// input, each row begins with its batch index. A sample at NaN is 0.
struct RoiAlign {
  static constexpr std::string_view kName = "RoiAlign";
  static constexpr Arity kInputs = {2, 3};
  // Bounds the work for one bin, far above what models ask for.
  static constexpr int64_t kMostSamples = 1024;

  enum class Mode {
    kMean,
    kMax,
    kMaxTerm,  // The largest weighted pixel of any sample, which is ONNX's maximum.
    kArgMax,   // The first largest sample's row-major place in its bin, as int32.
  };

  Dims size = {1, 1};
  float scale = 1;      // From the regions' units to pixels.
  float offset = 0.5f;  // Is subtracted after scaling. Whole coordinates are then pixels' centres.
  float least_side = 0;
  // Along each side of a bin. For kMean and kMaxTerm, 0 means as many as it spans pixels.
  Dims samples = {2, 2};
  Mode mode = Mode::kMean;
  // Samples up to a pixel outside x read its border. Otherwise they blend it with zeros.
  bool clamps = false;

  TensorType Infer(Operands inputs) const;
  TensorType InferUnranked(Operands inputs) const;

  void Reflect(auto& visit) {
    visit("size", size);
    visit("scale", scale);
    visit("offset", offset);
    visit("least_side", least_side);
    visit("samples", samples);
    visit("mode", mode);
    visit("clamps", clamps);
  }
};

constexpr auto EnumNames(RoiAlign::Mode) {
  return std::to_array<std::string_view>({"mean", "max", "max_term", "arg_max"});
}

// Pools each of a region's `size` bins, widened to whole pixels. One that lies outside gives 0.
// Inputs: x (N, C, H, W), and rows of (batch index, x1, y1, x2, y2), which include both corners.
struct RoiPool {
  static constexpr std::string_view kName = "RoiPool";
  static constexpr Arity kInputs = {2, 2};

  enum class Mode {
    kMean,
    kMax,
    kArgMax,  // The first largest pixel's row-major place in its plane, or -1, as int32.
  };

  Dims size = {1, 1};
  float scale = 1;
  Mode mode = Mode::kMax;

  TensorType Infer(Operands inputs) const;
  TensorType InferUnranked(Operands inputs) const;

  void Reflect(auto& visit) {
    visit("size", size);
    visit("scale", scale);
    visit("mode", mode);
  }
};

constexpr auto EnumNames(RoiPool::Mode) {
  return std::to_array<std::string_view>({"mean", "max", "arg_max"});
}

// Averages bilinear samples, evenly spaced from the first corner of each of a region's `size` bins.
// Those over half a pixel outside x are left out. Inputs: RoiPool's, and optionally shifts
// (regions, 2 * classes, rows, columns), x before y, on a grid that is stretched over the bins. The
// classes divide x's channels among them.
struct DeformRoiPool {
  static constexpr std::string_view kName = "DeformRoiPool";
  static constexpr Arity kInputs = {2, 3};
  static constexpr int kShiftsInput = 2;

  Dims size = {1, 1};
  float scale = 1;
  int64_t samples = 1;    // Along each side of a bin.
  float shift_scale = 1;  // From a shift to a fraction of the region's side.
  bool counts = false;    // Gives the number of samples instead of their mean.

  TensorType Infer(Operands inputs) const;

  void Reflect(auto& visit) {
    visit("size", size);
    visit("scale", scale);
    visit("samples", samples);
    visit("shift_scale", shift_scale);
    visit("counts", counts);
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
  int64_t offset_groups = 1;  // 0 means as many as the offsets hold.

  // Once the shapes are known.
  static int64_t OffsetGroupsOf(Operands inputs) {
    const Dims window = inputs[1].shape.Sub(2, inputs[1].rank());
    return inputs[kOffsetsInput].shape[1] / window.size() / ElementCount(window);
  }
  TensorType Infer(Operands inputs) const;
  double Flops(Operands inputs, Operands outputs) const;

  void Reflect(auto& visit) {
    window.Reflect(visit);
    visit("groups", groups);
    visit("offset_groups", offset_groups);
  }
};

// FlowNet's cost volume of two images (N, C, H, W), both padded with zeros. Each output channel is
// the mean product of a window of the first and a displaced window of the second. The horizontal
// displacement changes fastest. The first's windows keep `reach` away from the padded edges.
struct Correlation {
  static constexpr std::string_view kName = "Correlation";
  static constexpr Arity kInputs = {2, 2};

  int64_t window = 1;   // Its side. An even one counts as one less.
  int64_t reach = 1;    // No displacement is larger.
  int64_t stride = 1;   // Of the windows.
  int64_t spacing = 1;  // Between displacements.
  int64_t pad = 0;
  bool distance = false;  // Absolute differences take the place of products.

  int64_t side() const { return (window - 1) / 2 * 2 + 1; }
  int64_t displacements() const { return reach / spacing * 2 + 1; }  // Along one axis.
  int64_t Displacement(int64_t index) const { return (index - reach / spacing) * spacing; }
  int64_t Start(int64_t out) const { return out * stride + reach - pad; }

  TensorType Infer(Operands inputs) const;
  double Flops(Operands inputs, Operands outputs) const;

  void Reflect(auto& visit) {
    visit("window", window);
    visit("reach", reach);
    visit("stride", stride);
    visit("spacing", spacing);
    visit("pad", pad);
    visit("distance", distance);
  }
};

// The image of a batch that a region names.
inline int64_t ImageOf(double batch_index, int64_t images) {
  Require(0 <= batch_index && batch_index < images, "batch index ", batch_index,
          " is out of range for a batch of ", images);
  return static_cast<int64_t>(batch_index);
}

}  // namespace relite
