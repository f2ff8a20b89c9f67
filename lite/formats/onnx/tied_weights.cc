#include "lite/formats/onnx/tied_weights.h"

#include <bit>

#include "dnn/core/weight_file.h"
#include "dnn/ops/matmul.h"
#include "dnn/ops/reshape.h"
#include "dnn/ops/slice.h"

namespace relite::onnx {
namespace {

// kNoValue unless there is one that is worth the comparison.
ValueId LargestTable(const Graph& graph) {
  ValueId largest = kNoValue;
  int64_t most = 1 << 18;
  for (const Node& node : graph.nodes) {
    const Tensor table = node.op.As<Gather>() ? graph.constant(node.input(0)) : Tensor();
    if (!table || table.dtype() != DType::kF32 || table.shape().size() != 2) continue;
    if (table.count() <= most) continue;
    most = table.count();
    largest = node.input(0);
  }
  return largest;
}

// Bit for bit, in tiles that use whole cache lines of both.
bool IsTransposeOf(const Tensor& table, const Tensor& turned) {
  constexpr int64_t kRows = 512;
  constexpr int64_t kColumns = 16;
  const int64_t rows = table.shape()[0];
  const int64_t columns = table.shape()[1];
  const auto bits = [](const Tensor& of, int64_t at) {
    return std::bit_cast<uint32_t>(of.data<float>()[at]);
  };
  for (int64_t top = 0; top < rows; top += kRows) {
    for (int64_t left = 0; left < columns; left += kColumns) {
      uint32_t differences = 0;
      for (int64_t row = top; row < std::min(top + kRows, rows); ++row) {
        for (int64_t column = left; column < std::min(left + kColumns, columns); ++column)
          differences |= bits(table, row * columns + column) ^ bits(turned, column * rows + row);
      }
      if (differences != 0) return false;
    }
  }
  return true;
}

}  // namespace

void ShareTiedWeights(Graph& graph) {
  const ValueId table_id = LargestTable(graph);
  if (table_id == kNoValue) return;
  const Tensor table = graph.constant(table_id);
  const TensorType turned_type = {DType::kF32, {table.shape()[1], table.shape()[0]}};
  const auto product =
      std::find_if(graph.nodes.rbegin(), graph.nodes.rend(), [&](const Node& node) {
        const Tensor factor = node.op.As<MatMul>() ? graph.constant(node.input(1)) : Tensor();
        return factor && factor.type() == turned_type && factor.data() != table.data();
      });
  if (product == graph.nodes.rend()) return;

  const ValueId turned_id = product->input(1);
  Tensor& turned = graph.values[turned_id].constant;
  const bool is_tied = IsTransposeOf(table, turned);
  Evict(table);
  Evict(turned);
  if (!is_tied) return;
  MatMul multiply = product->op.Get<MatMul>();
  multiply.transpose_b = !multiply.transpose_b;
  product->op = multiply;
  product->inputs[1] = table_id;
  turned = {};
  graph.nodes.insert(graph.nodes.begin(), {Transpose{{1, 0}}, {table_id}, {turned_id}});
}

}  // namespace relite::onnx
