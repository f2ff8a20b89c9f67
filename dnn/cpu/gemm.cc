#include "dnn/cpu/gemm.h"

#include "dnn/cpu/caches.h"

namespace relite::cpu {
namespace {

constexpr int64_t kMostBlockRows = 256;
constexpr int64_t kResidentBlockRows = 96;
constexpr int64_t kFloat = sizeof(float);

int64_t BlockDepth(const Panels& panels) {
  // The block in use and the one being prefetched take a quarter of L2 together.
  const int64_t deepest = std::min(kL2Bytes / 8 / (panels[0].width * kFloat), Gemm::kLongestSum);
  return RoundUp(CeilDiv(panels.depth(), CeilDiv(panels.depth(), deepest)),
                 panels.kernels().depth_step);
}

// Lines that follow each other without a gap are one.
RowGrid Merged(const RowGrid& rows) {
  const bool has_gaps =
      (rows.height > 1 && rows.y_stride != rows.width * rows.x_stride) ||
      (rows.images > 1 && rows.image_stride != rows.height * rows.width * rows.x_stride);
  return has_gaps ? rows : RowGrid::Matrix(rows.count(), rows.x_stride);
}

}  // namespace

Gemm::Gemm(const Panels& panels, const RowGrid& rows, const std::vector<Segment>& segments,
           int64_t residual_stride, int64_t out_stride, const Finish& finish, int threads)
    : panels_(panels),
      rows_(Merged(rows)),
      residual_stride_(residual_stride),
      out_stride_(out_stride),
      finish_(finish),
      block_depth_(BlockDepth(panels)) {
  if (!segments.empty()) CutDepth(segments);
  CutTasks(threads);
}

void Gemm::CutDepth(const std::vector<Segment>& segments) {
  int64_t done = 0;
  for (Segment rest : segments) {
    while (rest.length > 0) {
      const int64_t filled = done % block_depth_;
      if (filled == 0) block_starts_.push_back(segments_.size());
      const int64_t length = std::min(rest.length, block_depth_ - filled);
      if (filled > 0 && segments_.back().offset + segments_.back().length == rest.offset) {
        segments_.back().length += length;
      } else {
        segments_.push_back({rest.offset, length});
      }
      done += length;
      rest = {rest.offset + length, rest.length - length};
    }
  }
  block_starts_.push_back(segments_.size());
}

void Gemm::CutTasks(int threads) {
  const int64_t rows = rows_.count();
  const int64_t weight_bytes = panels_.packed_floats() * kFloat;
  // Weights that stay in L2 meet a few rows at a time, so that the output is written in order.
  // Others are streamed once per block of rows, which is then as tall as can be.
  const bool resident = weight_bytes <= kL2Bytes / 4;
  int64_t block_rows = resident ? kResidentBlockRows : 240;
  // Each thread should read only its own part of the larger factor.
  panels_outermost_ = !resident && rows < panels_.columns() && panels_.count() >= threads;
  panel_groups_ = resident ? 1 : panels_.count();
  if (rows <= block_rows * 2 && resident && threads > 1) panel_groups_ = panels_.count();

  // Blocks are whole tiles, except for the last.
  row_unit_ = panels_.kernels().tallest_tile[panels_[0].vectors - 1];
  const int64_t units = CeilDiv(rows, row_unit_);
  row_blocks_ = CeilDiv(units, block_rows / row_unit_);
  constexpr int64_t kLeastTaskProducts = 1 << 16;
  if (rows * panels_.packed_floats() < 2 * kLeastTaskProducts) {
    panel_groups_ = 1;
    row_blocks_ = CeilDiv(units, kMostBlockRows / row_unit_);
  }
  // A few large tasks have to divide evenly among the threads.
  while (task_count() % threads != 0 && task_count() < 8 * threads && row_blocks_ * 2 <= units &&
         rows * panels_.packed_floats() >= (row_blocks_ + 1) * panel_groups_ * kLeastTaskProducts) {
    ++row_blocks_;
  }
}

void Gemm::FindRows(const float* left, int64_t first, std::span<const float*> starts) const {
  const int64_t step = rows_.x_stride;
  int64_t x = first % rows_.width;
  for (int64_t line = first / rows_.width; !starts.empty(); ++line, x = 0) {
    const float* start = left + line / rows_.height * rows_.image_stride +
                         line % rows_.height * rows_.y_stride + x * step;
    const int64_t count = std::min(rows_.width - x, std::ssize(starts));
#pragma unroll 8
    for (int64_t i = 0; i < count; ++i) starts[i] = start + i * step;
    starts = starts.subspan(count);
  }
}

void Gemm::RunTask(int64_t task, const Data& data) const {
  const int64_t row_block = panels_outermost_ ? task % row_blocks_ : task / panel_groups_;
  const int64_t group = panels_outermost_ ? task / row_blocks_ : task % panel_groups_;
  const int64_t units = CeilDiv(rows_.count(), row_unit_);
  const int64_t first_row = units * row_block / row_blocks_ * row_unit_;
  const int64_t rows =
      std::min(units * (row_block + 1) / row_blocks_ * row_unit_, rows_.count()) - first_row;
  RunBlock(first_row, rows, panels_.count() * group / panel_groups_,
           panels_.count() * (group + 1) / panel_groups_, row_block == 0 || panel_groups_ > 1,
           FromRow(first_row, data));
}

void Gemm::RunRows(int64_t first, int64_t count, const Data& data) const {
  const int64_t units = CeilDiv(count, row_unit_);
  const int64_t blocks = CeilDiv(units, kResidentBlockRows / row_unit_);
  for (int64_t block = 0, row = 0; block < blocks; ++block) {
    const int64_t end = std::min(units * (block + 1) / blocks * row_unit_, count);
    RunBlock(first + row, end - row, 0, panels_.count(), false, FromRow(row, data));
    row = end;
  }
}

Gemm::Data Gemm::FromRow(int64_t row, Data data) const {
  data.out += row * out_stride_;
  if (data.residual != nullptr) data.residual += row * residual_stride_;
  return data;
}

void Gemm::RunBlock(int64_t first_row, int64_t rows, int64_t first_panel, int64_t end_panel,
                    bool is_streamed, const Data& data) const {
  std::array<const float*, kMostBlockRows> starts;
  FindRows(data.left, first_row, std::span(starts).first(rows));

  for (int64_t index = first_panel; index < end_panel; ++index) {
    const Panel panel = panels_[index];
    float* const out = data.out + panel.first_column;
    const float* bias = data.bias != nullptr ? data.bias + panel.first_column : nullptr;
    const float* residual = data.residual != nullptr ? data.residual + panel.first_column : nullptr;
    for (int64_t block = 0, first = 0; first < panels_.depth(); ++block, first += block_depth_) {
      const Segment whole = {first, std::min(block_depth_, panels_.depth() - first)};
      const bool is_first = block == 0;
      const float* weights = data.packed + panel.offset + first * panel.width;
      // The weights that follow in memory are the next to be used, often by the next layer.
      const float* next = weights + whole.length * panel.width;
      const int64_t ahead = is_streamed ? whole.length * panel.width : 0;
      // Each later block sums from zero and is then added, which rounds less than one long sum.
      RunPanel(panels_.kernels(), panel, rows, whole.length, ahead * kFloat,
               {.rows = starts.data(),
                .segments = segments_.empty()
                                ? std::span(&whole, 1)
                                : std::span(&segments_[block_starts_[block]],
                                            block_starts_[block + 1] - block_starts_[block]),
                .panel = weights,
                .bias = is_first ? bias : nullptr,
                .residual = is_first ? residual : out,
                .residual_stride = is_first ? residual_stride_ : out_stride_,
                .out = out,
                .out_stride = out_stride_,
                .finish = first + whole.length == panels_.depth() ? &finish_ : &kNoFinish,
                .prefetch = reinterpret_cast<const char*>(ahead > 0 ? next : weights)});
    }
  }
}

}  // namespace relite::cpu
