#include "dnn/cpu/int8_gemm.h"

#include <numeric>

#include "dnn/cpu/caches.h"

namespace relite::cpu {
namespace {

constexpr int64_t kMostBlockRows = 256;

int64_t Extent(const WindowAxis& axis) { return axis.pad_begin + axis.input + axis.pad_end; }

int64_t RunOf(const Int8Gemm::Geometry& g, int64_t cells_per_word) {
  const bool joins_taps = g.depth % cells_per_word != 0 && g.groups == 1 && g.x.dilation == 1;
  return joins_taps ? g.x.size * g.depth : g.depth;
}

}  // namespace

Int8Gemm::Int8Gemm(const Problem& problem, const Geometry& geometry, const Activation& activation)
    : kernels_(&Int8Kernels::For(problem.handle.isa)),
      g_(geometry),
      flip_(FlipOf(problem.inputs[0].dtype)),
      is_staged_(kernels_->cell_bytes() > 1 || flip_ != 0 || g_.is_strided || g_.depth % 4 != 0 ||
                 Extent(g_.y) > g_.y.input || Extent(g_.x) > g_.x.input),
      run_(RunOf(g_, kernels_->cells_per_word)),
      filter_(problem, *kernels_,
              {.groups = g_.groups,
               .columns = g_.columns,
               .words = g_.y.size * g_.x.size * g_.depth / run_ *
                        CeilDiv(run_, kernels_->cells_per_word),
               .is_batched = g_.is_batched},
              activation) {}

int64_t Int8Gemm::workspace_bytes() const {
  if (!is_staged_) return filter_.workspace_bytes();
  const int64_t staged = ElementCount(
      {g_.images, Extent(g_.y), Extent(g_.x), g_.groups * g_.depth, kernels_->cell_bytes()});
  // The last word may reach past the last cell, where its weights are zero.
  return CheckedAdd(filter_.workspace_bytes() + 4, staged);
}

void Int8Gemm::Prepare(const Problem& problem) {
  cells_ = g_.left;
  if (is_staged_) {
    cells_.channel = kernels_->cell_bytes();
    cells_.x = g_.groups * g_.depth * cells_.channel;
    cells_.y = Extent(g_.x) * cells_.x;
    cells_.outer = Extent(g_.y) * cells_.y;
  }
  const int64_t cells_per_word = kernels_->cells_per_word;
  std::vector<int64_t> right_offsets;
  right_offsets.reserve(filter_.shape().words * cells_per_word);
  for (int64_t ty = 0; ty < g_.y.size; ++ty) {
    for (int64_t tx = 0; tx < g_.x.size; tx += run_ / g_.depth) {
      const int64_t start = ty * g_.y.dilation * cells_.y + tx * g_.x.dilation * cells_.x;
      for (int64_t word = 0; word < CeilDiv(run_, cells_per_word); ++word)
        word_offsets_.push_back(start + 4 * word);
      for (int64_t tap = tx; tap < tx + run_ / g_.depth; ++tap) {
        for (int64_t channel = 0; channel < g_.depth; ++channel)
          right_offsets.push_back(ty * g_.right.y + tap * g_.right.x + channel * g_.right.channel);
      }
      right_offsets.resize(word_offsets_.size() * cells_per_word, Int8Filter::kNoCell);
    }
  }
  filter_.Prepare(problem, StrCat("runs of ", run_, " by ", g_.right.channel),
                  std::move(right_offsets), g_.right.outer);
  CutTasks(static_cast<int>(CeilDiv(problem.handle.threads, g_.groups)));
}

void Int8Gemm::CutTasks(int threads) {
  const int64_t rows = row_count();
  const int64_t weight_bytes = filter_.panel_bytes() / g_.groups;
  // Weights that stay in L2 meet a few rows at a time, so that the output is written in order.
  // Others are streamed once per block of rows, which is then as tall as can be.
  const bool is_resident = weight_bytes <= kL2Bytes / 4;
  panel_groups_ = is_resident ? 1 : filter_.panel_count();
  row_unit_ = kernels_->tallest_tile[filter_.panel(0).vectors - 1];
  const int64_t units = CeilDiv(rows, row_unit_);
  row_blocks_ = CeilDiv(units, (is_resident ? 96 : kMostBlockRows) / row_unit_);
  // A few large tasks have to divide evenly among the threads.
  constexpr int64_t kLeastTaskProducts = 1 << 18;
  for (int64_t tasks = row_blocks_ * panel_groups_;
       tasks % threads != 0 && tasks < 8 * threads && row_blocks_ * 2 <= units &&
       rows * weight_bytes >= (tasks + panel_groups_) * kLeastTaskProducts;
       tasks += panel_groups_) {
    ++row_blocks_;
  }
}

void Int8Gemm::Stage(const Handle& handle, const uint8_t* codes, uint8_t padding,
                     uint8_t* cells) const {
  const int64_t channels = g_.groups * g_.depth;
  const int64_t height = Extent(g_.y);
  // A long line, such as a matrix, is shared out in pieces.
  const int64_t pieces = std::min(CeilDiv(cells_.y, 16384), g_.x.input);
  handle.ParallelRanges(
      g_.images * height * pieces, cells_.y / pieces / 16 + 32,
      [&](int64_t first, int64_t last, int) {
        for (int64_t index = first; index < last; ++index) {
          const int64_t line = index / pieces;
          const int64_t y = line % height - g_.y.pad_begin;
          const int64_t begin = g_.x.input * (index % pieces) / pieces;
          const int64_t end = g_.x.input * (index % pieces + 1) / pieces;
          const int64_t before = begin == 0 ? g_.x.pad_begin : 0;
          const int64_t after = end == g_.x.input ? g_.x.pad_end : 0;
          const int64_t pixels = 0 <= y && y < g_.y.input ? end - begin : 0;
          const int64_t offset =
              pixels > 0 ? line / height * g_.left.outer + y * g_.left.y + begin * g_.left.x : 0;
          kernels_->stage(
              {codes + offset, pixels, channels, g_.left.x, g_.left.channel, before * channels,
               (end - begin - pixels + after) * channels, flip_, padding},
              cells + line * cells_.y + (g_.x.pad_begin + begin - before) * cells_.x);
        }
      });
}

void Int8Gemm::FindRows(const uint8_t* left, int64_t first,
                        std::span<const uint8_t*> starts) const {
  const int64_t step = std::min(g_.x.stride, Extent(g_.x)) * cells_.x;
  const int64_t width = g_.x.output;
  int64_t x = first % width;
  int64_t line = first / width;
  for (size_t row = 0; row < starts.size(); ++line, x = 0) {
    const uint8_t* start =
        left + line / g_.y.output * cells_.outer + line % g_.y.output * g_.y.stride * cells_.y;
    for (; x < width && row < starts.size(); ++x) starts[row++] = start + x * step;
  }
}

int32_t Int8Gemm::SumOfRow(const uint8_t* start) const {
  uint32_t sum = 0;
  for (size_t word = 0; word < word_offsets_.size(); word += CeilDiv(run_, 4))
    sum = std::accumulate(start + word_offsets_[word], start + word_offsets_[word] + run_, sum);
  return static_cast<int32_t>(sum);
}

void Int8Gemm::RunTask(int64_t task, const uint8_t* left, const Int8Filter::Ready& right,
                       std::byte* out) const {
  const int64_t group = task / (row_blocks_ * panel_groups_);
  task %= row_blocks_ * panel_groups_;
  // Each thread should read only its own part of the larger factor.
  const bool panels_outermost = row_count() < g_.columns;
  const int64_t row_block = panels_outermost ? task % row_blocks_ : task / panel_groups_;
  const int64_t panel_group = panels_outermost ? task / row_blocks_ : task % panel_groups_;
  const int64_t units = CeilDiv(row_count(), row_unit_);
  const int64_t first_row = units * row_block / row_blocks_ * row_unit_;
  const int64_t rows =
      std::min(units * (row_block + 1) / row_blocks_ * row_unit_, row_count()) - first_row;

  std::array<const uint8_t*, kMostBlockRows> starts;
  std::array<int32_t, kMostBlockRows> row_sums;
  FindRows(left + group * g_.depth * kernels_->cell_bytes(), first_row,
           std::span(starts).first(rows));
  for (int64_t row = 0; right.epilogue.row_factor != nullptr && row < rows; ++row)
    row_sums[row] = SumOfRow(starts[row]);

  const int64_t size = SizeOf(right.epilogue.type);
  const int64_t words = filter_.shape().words;
  const int64_t last_panel = filter_.panel_count() * (panel_group + 1) / panel_groups_;
  for (int64_t index = filter_.panel_count() * panel_group / panel_groups_; index < last_panel;
       ++index) {
    const auto [first_column, vectors] = filter_.panel(index);
    const int64_t width = vectors * kernels_->lanes;
    const int64_t position = filter_.Position(group, first_column);
    const int32_t* panel = right.panels + position * words;
    const int64_t count = CeilDiv(rows, kernels_->tallest_tile[vectors - 1]);
    Int8Tiles tiles = {
        .count = rows % count,
        .rows = starts.data(),
        .row_sums = row_sums.data(),
        .offsets = word_offsets_,
        .panel = panel,
        .first_column = position,
        .columns = std::min(width, g_.columns - first_column),
        .epilogue = &right.epilogue,
        .out = out + (first_row * g_.out_stride + group * g_.columns + first_column) * size,
        .out_stride = g_.out_stride * size,
        // What follows in memory is used next: the next panel, or the next node's first.
        .prefetch = reinterpret_cast<uintptr_t>(panel + width * words),
        .prefetch_step = std::min(CeilDiv(4 * width, count), kAlignment)};
    const auto& by_height = kernels_->tiles[vectors - 1];
    if (tiles.count > 0) by_height[rows / count](tiles);
    tiles.count = count - tiles.count;
    by_height[rows / count - 1](tiles);
  }
}

void Int8Gemm::Run(const Args& args, const Offsets& offsets) const {
  const Int8Filter::Ready right = filter_.Get(args, offsets.right);
  const uint8_t* left = args.input<uint8_t>(0) + offsets.left;
  if (is_staged_) {
    auto* cells = reinterpret_cast<uint8_t*>(args.workspace + filter_.workspace_bytes());
    Stage(args.handle, left, right.left_zero_point, cells);
    left = cells;
  }
  std::byte* out = args.output<std::byte>() + offsets.out * SizeOf(right.epilogue.type);
  args.handle.ParallelFor(g_.groups * row_blocks_ * panel_groups_,
                          [&](int64_t task, int) { RunTask(task, left, right, out); });
}

}  // namespace relite::cpu
