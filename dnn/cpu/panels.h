// The right factor of a product, cut into panels of columns and stored in the order it is read.
#pragma once

#include <span>

#include "dnn/core/dims.h"
#include "dnn/cpu/gemm_kernel.h"

namespace relite::cpu {

struct Panel {
  int64_t first_column;
  int64_t columns;
  int64_t vectors;
  int64_t width;   // `columns`, padded to whole vectors.
  int64_t offset;  // In the packed floats.
};

class Panels {
 public:
  // With `has_even_segments`, a narrow factor gets the paired kernels.
  Panels(Isa isa, int64_t depth, int64_t columns, bool has_even_segments = false);

  const GemmKernels& kernels() const { return *kernels_; }
  int64_t depth() const { return depth_; }
  int64_t columns() const { return columns_; }
  int64_t padded_columns() const { return vectors_ * kernels_->lanes; }
  int64_t count() const { return count_; }
  int64_t packed_floats() const { return CheckedMul(depth_, padded_columns()); }

  // The panels are as equal in width as they can be, since a narrow one runs slowly.
  Panel operator[](int64_t index) const {
    const int64_t first = index * narrow_ + std::min(index, wide_count_);
    const int64_t vectors = narrow_ + (index < wide_count_);
    const int64_t first_column = first * kernels_->lanes;
    const int64_t width = vectors * kernels_->lanes;
    return {first_column, std::min(width, columns_ - first_column), vectors, width,
            first_column * depth_};
  }

  // Element (k, column) of the factor is source[k * depth_stride + column * column_stride].
  void Pack(const float* source, int64_t depth_stride, int64_t column_stride, float* packed) const;
  // Or it is source[depth_offsets[k] + column * column_stride].
  void Pack(const float* source, std::span<const int64_t> depth_offsets, int64_t column_stride,
            float* packed) const;

 private:
  template <typename OffsetOf>
  void PackWith(const float* source, const OffsetOf& offset_of, int64_t column_stride,
                float* packed) const;

  const GemmKernels* kernels_;
  int64_t depth_;
  int64_t columns_;
  int64_t vectors_;
  int64_t count_;
  int64_t narrow_;      // The vectors of the narrower panels.
  int64_t wide_count_;  // How many have one more.
};

// Runs `rows` rows against `panel`, in tiles that are as equal in height as they can be, and
// spreads prefetches of the `prefetch_bytes` at `tiles.prefetch` over the work.
void RunPanel(const GemmKernels& kernels, const Panel& panel, int64_t rows, int64_t depth,
              int64_t prefetch_bytes, Tiles tiles);

}  // namespace relite::cpu
