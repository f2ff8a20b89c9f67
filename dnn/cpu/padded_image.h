// A dense channels-last copy of a convolution's input, with its padding written out as zeros.
#pragma once

#include "dnn/cpu/image.h"
#include "dnn/cpu/strided_copy.h"

namespace relite::cpu {

class PaddedImage {
 public:
  // Of one image.
  static double Pixels(const ImageGeometry& g) {
    return static_cast<double>(Extent(g.y)) * Extent(g.x);
  }
  static int64_t Bytes(const ImageGeometry& g) {
    return TensorType{DType::kF32, {g.images, Extent(g.y), Extent(g.x), g.in_channels}}.bytes();
  }

  PaddedImage(const Problem& problem, const ImageGeometry& geometry);

  int64_t height() const { return Extent(g_.y); }
  int64_t width() const { return Extent(g_.x); }

  // Returns `padded`.
  const float* Fill(const Handle& handle, const float* input, float* padded) const;

 private:
  static int64_t Extent(const WindowAxis& axis) {
    return axis.pad_begin + axis.input + axis.pad_end;
  }
  Dims Strides(int rank) const;

  ImageGeometry g_;
  StridedCopy interior_;
};

}  // namespace relite::cpu
