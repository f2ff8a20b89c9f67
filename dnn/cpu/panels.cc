#include "dnn/cpu/panels.h"

#include "dnn/core/memory.h"
#include "dnn/cpu/strided_copy.h"

namespace relite::cpu {

namespace {

const GemmKernels* KernelsFor(Isa isa, int64_t depth, int64_t columns, bool has_even_segments) {
  constexpr int64_t kLeastDepth = 12;  // Which pays for adding up the pairs.
  const GemmKernels* paired = GemmKernels::Paired(isa);
  if (paired != nullptr && has_even_segments && depth >= kLeastDepth) {
    const int64_t vectors = CeilDiv(columns, paired->lanes);
    if (vectors <= paired->widest_panel && paired->tallest_tile[vectors - 1] > 0) return paired;
  }
  return &GemmKernels::For(isa);
}

}  // namespace

Panels::Panels(Isa isa, int64_t depth, int64_t columns, bool has_even_segments)
    : kernels_(KernelsFor(isa, depth, columns, has_even_segments)),
      depth_(depth),
      columns_(columns),
      vectors_(CeilDiv(columns, kernels_->lanes)),
      count_(CeilDiv(vectors_, kernels_->widest_panel)),
      narrow_(vectors_ / count_),
      wide_count_(vectors_ % count_) {}

template <typename OffsetOf>
void Panels::PackWith(const float* source, const OffsetOf& offset_of, int64_t column_stride,
                      float* packed) const {
  const auto pack = [&](const Panel& panel, int64_t first, int64_t last) {
    const float* from = source + panel.first_column * column_stride;
    float* to = packed + panel.offset;
    if (panel.columns < panel.width)
      std::fill(to + first * panel.width, to + last * panel.width, 0.0f);
    const auto is_contiguous = [&] {
      int64_t k = first + 1;
      while (k < last && offset_of(k) == offset_of(k - 1) + 1) ++k;
      return k == last;
    };
    if (kernels_->depth_step == 2) {
      for (int64_t k = first; k < last; ++k) {
        for (int64_t column = 0; column < panel.columns; ++column)
          to[(k - k % 2) * panel.width + 2 * column + k % 2] =
              from[offset_of(k) + column * column_stride];
      }
    } else if (column_stride == 1) {
      for (int64_t k = first; k < last; ++k)
        std::copy_n(from + offset_of(k), panel.columns, to + k * panel.width);
    } else if (is_contiguous()) {
      // It waits for memory, so the narrowest vectors do.
      CopyFloats(Isa::kBaseline, {last - first, panel.columns, 1, column_stride, panel.width, 1},
                 from + offset_of(first), to + first * panel.width);
    } else {
      for (int64_t column = 0; column < panel.columns; ++column) {
        for (int64_t k = first; k < last; ++k)
          to[k * panel.width + column] = from[offset_of(k) + column * column_stride];
      }
    }
  };
  // Both orders read the source in few streams, and keep what is being transposed in L1.
  if (column_stride == 1) {
    constexpr int64_t kRows = 16;
    for (int64_t first = 0; first < depth_; first += kRows) {
      for (int64_t index = 0; index < count_; ++index)
        pack((*this)[index], first, std::min(first + kRows, depth_));
    }
    return;
  }
  constexpr int64_t kBlock = 64;
  for (int64_t index = 0; index < count_; ++index) {
    for (int64_t first = 0; first < depth_; first += kBlock)
      pack((*this)[index], first, std::min(first + kBlock, depth_));
  }
}

void Panels::Pack(const float* source, int64_t depth_stride, int64_t column_stride,
                  float* packed) const {
  PackWith(source, [=](int64_t k) { return k * depth_stride; }, column_stride, packed);
}

void Panels::Pack(const float* source, std::span<const int64_t> depth_offsets,
                  int64_t column_stride, float* packed) const {
  PackWith(source, [=](int64_t k) { return depth_offsets[k]; }, column_stride, packed);
}

void RunPanel(const GemmKernels& kernels, const Panel& panel, int64_t rows, int64_t depth,
              int64_t prefetch_bytes, Tiles tiles) {
  const int64_t count = CeilDiv(rows, kernels.tallest_tile[panel.vectors - 1]);
  const int64_t height = rows / count;
  const int64_t taller = rows % count;
  const auto& by_height = kernels.kernels[panel.vectors - 1];
  tiles.columns = panel.columns;
  tiles.prefetch_step = std::min(CeilDiv(prefetch_bytes, count * depth), kAlignment);
  if (taller > 0) {
    tiles.count = taller;
    by_height[height](tiles);
  }
  tiles.count = count - taller;
  by_height[height - 1](tiles);
}

}  // namespace relite::cpu
