// An integer convolution as a matrix product whose rows are read in place. A matrix is an image of
// one line.
#pragma once

#include <vector>

#include "dnn/cpu/int8_filter.h"

namespace relite::cpu {

class Int8Gemm {
 public:
  struct Strides {
    int64_t outer;  // Between images, or the filter's output channels.
    int64_t channel, y, x;
  };

  struct Geometry {
    WindowAxis y, x;
    int64_t images, groups;
    int64_t depth, columns;  // The input and output channels of one group.
    Strides left, right;
    int64_t out_stride;  // Between pixels.
    bool is_strided;     // The left factor's channels may lie apart.
    bool is_batched;     // The right factor has several matrices.
  };

  // Where one product's operands start, in elements.
  struct Offsets {
    int64_t left = 0, right = 0, out = 0;
  };

  // Until Prepare, no stride matters.
  Int8Gemm(const Problem& problem, const Geometry& geometry, const Activation& activation);

  int64_t workspace_bytes() const;
  void Prepare(const Problem& problem);
  void Run(const Args& args, const Offsets& offsets) const;

 private:
  int64_t row_count() const { return g_.images * g_.y.output * g_.x.output; }
  void CutTasks(int threads);
  void Stage(const Handle& handle, const uint8_t* codes, uint8_t padding, uint8_t* cells) const;
  void FindRows(const uint8_t* left, int64_t first, std::span<const uint8_t*> starts) const;
  int32_t SumOfRow(const uint8_t* start) const;
  void RunTask(int64_t task, const uint8_t* left, const Int8Filter::Ready& right,
               std::byte* out) const;

  const Int8Kernels* kernels_;
  Geometry g_;
  uint8_t flip_;
  // The left factor is first copied, as dense cells with the padding written out.
  bool is_staged_;
  // The adjacent cells that are rounded up to whole words: a tap's, or a row of taps'.
  int64_t run_;
  Int8Filter filter_;

  Strides cells_ = {};  // Of what the tiles read, in bytes.
  std::vector<int64_t> word_offsets_;
  int64_t row_unit_ = 1;
  int64_t row_blocks_ = 1;
  int64_t panel_groups_ = 1;
};

}  // namespace relite::cpu
