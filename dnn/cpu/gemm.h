// out = activation(left * right + bias + residual), blocked for the caches and cut into tasks.
#pragma once

#include <vector>

#include "dnn/cpu/panels.h"

namespace relite::cpu {

// Where the rows of the left factor start. They count through a grid of images, as the output
// pixels of a convolution do.
struct RowGrid {
  static RowGrid Matrix(int64_t rows, int64_t stride) { return {1, 1, rows, 0, 0, stride}; }

  int64_t count() const { return images * height * width; }

  int64_t images, height, width;
  int64_t image_stride, y_stride, x_stride;
};

class Gemm {
 public:
  // A sum's rounding error grows with its length. Sums of 1,536 cost Whisper's encoder a factor
  // of 3.
  static constexpr int64_t kLongestSum = 512;

  struct Data {
    const float* left;
    const float* packed;
    const float* bias;      // May be null.
    const float* residual;  // May be null, and may be `out`.
    float* out;
  };

  // The segments' lengths add up to the panels' depth. None stand for contiguous rows, and then
  // nothing is allocated. No result depends on `threads`.
  Gemm(const Panels& panels, const RowGrid& rows, const std::vector<Segment>& segments,
       int64_t residual_stride, int64_t out_stride, const Finish& finish, int threads);

  const Panels& panels() const { return panels_; }
  int64_t task_count() const { return row_blocks_ * panel_groups_; }
  void RunTask(int64_t task, const Data& data) const;
  // Computes whole rows on this thread. Here `out` and `residual` are those of the first.
  void RunRows(int64_t first, int64_t count, const Data& data) const;

 private:
  void CutDepth(const std::vector<Segment>& segments);
  void CutTasks(int threads);
  void RunBlock(int64_t first_row, int64_t rows, int64_t first_panel, int64_t end_panel,
                bool is_streamed, const Data& data) const;
  Data FromRow(int64_t row, Data data) const;
  void FindRows(const float* left, int64_t first, std::span<const float*> starts) const;

  Panels panels_;
  RowGrid rows_;
  int64_t residual_stride_;
  int64_t out_stride_;
  Finish finish_;
  // So much of a panel's depth stays in cache while all rows pass over it.
  int64_t block_depth_;
  std::vector<Segment> segments_;     // None crosses from one block of depth to the next.
  std::vector<size_t> block_starts_;  // In `segments_`, and then their end.
  int64_t row_unit_ = 1;
  int64_t row_blocks_ = 1;
  int64_t panel_groups_ = 1;
  bool panels_outermost_ = false;
};

}  // namespace relite::cpu
