#include "dnn/cpu/padded_image.h"

namespace relite::cpu {

PaddedImage::PaddedImage(const Problem& problem, const ImageGeometry& geometry)
    : g_(geometry),
      interior_(problem.inputs[0], problem.inputs[0].strides, Strides(problem.inputs[0].rank()),
                problem.handle.isa) {}

Dims PaddedImage::Strides(int rank) const {
  const int64_t line = width() * g_.in_channels;
  return rank == 4 ? Dims{height() * line, 1, line, g_.in_channels} : Dims{line, 1, g_.in_channels};
}

const float* PaddedImage::Fill(const Handle& handle, const float* input, float* padded) const {
  const int64_t line = width() * g_.in_channels;
  const int64_t first = g_.y.pad_begin * line + g_.x.pad_begin * g_.in_channels;
  // Zeros go everywhere between one line of the input and the next.
  float* gap = padded;
  for (int64_t image = 0; image < g_.images; ++image) {
    for (int64_t y = 0; y < g_.y.input; ++y) {
      float* start = padded + (image * height() + y) * line + first;
      std::fill(gap, start, 0.0f);
      gap = start + g_.x.input * g_.in_channels;
    }
  }
  std::fill(gap, padded + g_.images * height() * line, 0.0f);
  interior_.Run(handle, input, padded + first);
  return padded;
}

}  // namespace relite::cpu
