// The right factor of an integer product in panels, and the epilogue that goes with it. Each is
// made once if all that it depends on is constant, and otherwise in the workspace on every run.
#pragma once

#include <vector>

#include "dnn/core/algorithm.h"
#include "dnn/cpu/int8_product_kernel.h"
#include "dnn/ops/quantized.h"

namespace relite::cpu {

// What all algorithms for an IntegerProduct with `columns` columns or output channels ask.
const char* DeclineIntegerProduct(const Problem& problem, int64_t columns);

// What turns a code into an unsigned one.
constexpr uint8_t FlipOf(DType codes) { return codes == DType::kI8 ? 0x80 : 0; }

class Int8Filter {
 public:
  struct Shape {
    int64_t groups;
    int64_t columns;  // Of one group.
    int64_t words;    // Of one column.
    bool is_depthwise = false;
    bool is_batched = false;  // Each call of Get may be for another matrix.
  };

  struct Panel {
    int64_t first_column;  // Within its group.
    int64_t vectors;
  };

  struct Ready {
    const int32_t* panels;  // A panel starts at `words` times its first column's Position.
    Int8Epilogue epilogue;
    uint8_t left_zero_point;  // As a cell.
  };

  // Whether a zero point may be off the middle of the codes. Bytes cannot hold the differences.
  static bool MayBeOffCentre(Operands inputs);

  Int8Filter(const Problem& problem, const Int8Kernels& kernels, const Shape& shape,
             const Activation& activation);

  const Shape& shape() const { return shape_; }
  bool is_plain() const { return is_plain_; }
  int64_t panel_count() const { return panel_count_; }  // Of one group.
  Panel panel(int64_t index) const;
  int64_t Position(int64_t group, int64_t column) const { return group * padded_ + column; }
  int64_t panel_bytes() const { return CheckedMul(Position(shape_.groups, 0), 4 * shape_.words); }
  // A multiple of the alignment.
  int64_t workspace_bytes() const;

  // `offsets` says where each cell of a column lies in the factor, or is kNoCell. `format` names
  // what they depend on besides the factor's shape.
  static constexpr int64_t kNoCell = INT64_MIN;
  void Prepare(const Problem& problem, const std::string& format, std::vector<int64_t> offsets,
               int64_t column_stride);

  // Uses the start of the workspace. The matrix starts `offset` elements into the factor.
  Ready Get(const Args& args, int64_t offset = 0) const;

 private:
  using Inputs = std::array<const void*, IntegerProduct::kInputs.most>;

  // An array with an entry per position.
  int64_t array_bytes() const { return RoundUp(4 * Position(shape_.groups, 0), kAlignment); }
  int64_t Scattered(int64_t column) const;
  int32_t RightZeroPoint(const Inputs& inputs, int64_t channel) const;
  template <typename Cell>
  void PackCells(const Inputs& inputs, std::byte* pack) const;
  void Pack(const Inputs& inputs, std::byte* pack) const;
  Ready Finished(const Inputs& inputs, const std::byte* pack, std::byte* arrays) const;

  const Int8Kernels* kernels_;
  Shape shape_;
  int64_t padded_;  // A group's columns, in whole vectors.
  int64_t panel_count_;
  std::array<int64_t, IntegerProduct::kInputs.most> steps_ = {};  // From column to column.
  uint8_t left_flip_, right_flip_;
  DType type_;
  Finish finish_;
  float y_scale_ = 0;
  bool packs_once_, finishes_once_, has_row_factor_, is_plain_;

  std::vector<int64_t> offsets_;
  int64_t column_stride_ = 0;
  Buffer pack_;  // Each column's sum of codes less its zero point, and then the panels.
  Tensor arrays_;
  Ready ready_ = {};
};

}  // namespace relite::cpu
