// Matrix and vector products.
#include "dnn/ops/matmul.h"
#include "dnn/ops/quantized.h"
#include "dnn/ops/reduce.h"
#include "dnn/ops/reshape.h"
#include "lite/formats/mge/integer_products.h"
#include "lite/formats/mge/layouts.h"

namespace relite::mge {
namespace {

enum class MatrixFormat : uint32_t { kPlain, kMk4, kMk8, kMk4Dot };

ValueId Multiply(Source& op, const MatMul& matmul, ValueId a, ValueId b) {
  if (IsFloat(op.dtype(a))) return op.Add(matmul, {a, b});
  const std::optional<Coding> coding = CodingOfSums(op);
  if (SizeOf(op.dtype(a)) > 1) {
    const ValueId sums = op.Add(matmul, {op.CastTo(DType::kI32, a), op.CastTo(DType::kI32, b)});
    return StatedResult(op, sums, coding);
  }
  const QuantizedMatMul product = {.transpose_a = matmul.transpose_a,
                                   .transpose_b = matmul.transpose_b};
  return StatedResult(op, op.Add(product, {a, b, ZeroPointOfInput(op, 0), ZeroPointOfInput(op, 1)}),
                      coding);
}

Outputs ImportMatrixMul(Source& op) {
  const auto& params = op.Params<fb::MatrixMul>();
  const auto format = static_cast<MatrixFormat>(params.packing());
  if (format == MatrixFormat::kPlain)
    return {Multiply(op, {params.transpose_a(), params.transpose_b()}, op.Input(0), op.Input(1))};
  if (format > MatrixFormat::kMk4Dot) Unsupported("factors in format ", params.packing());

  // Capitals count blocks. A transpose swaps only the first two axes.
  const std::string a_axes =
      StrCat(params.transpose_a() ? "KM" : "MK", format == MatrixFormat::kMk4Dot ? "mk" : "km");
  const auto merge_last_two = [&](ValueId x) {
    Dims shape = Dims::Filled(op.Rank(x) - 1, 0);
    shape.back() = -1;
    return op.Add(Reshape{.zero_copies = true}, {x, op.IntVector(shape)});
  };
  const ValueId a = merge_last_two(Rearrange(op, op.Input(0), a_axes, "MmKk"));
  const ValueId b =
      merge_last_two(Rearrange(op, op.Input(1), params.transpose_b() ? "NKk" : "KNk", "NKk"));
  return {Rearrange(op, Multiply(op, {.transpose_b = true}, a, b), "MmN", "MNm")};
}

Outputs ImportDot(Source& op) {
  if (op.dtype(op.Input(0)) != DType::kF16)
    return {op.Add(Reduce{}, {op.Apply(Elemwise::Mode::kMul, op.Inputs())})};
  // The order of the sum matters, and it is a matrix product's.
  const auto row = [&](size_t index) {
    const ValueId length = op.Add(Shape{}, {op.Input(1 - index)});
    return op.ReshapeTo({1, -1}, op.Add(Broadcast{}, {op.Input(index), length}));
  };
  return {op.ReshapeTo({1}, op.Add(MatMul{.transpose_b = true}, {row(0), row(1)}))};
}

const Importers kFamily = {
    {"BatchedMatrixMul", ImportMatrixMul},
    {"Dot", ImportDot},
    {"MatrixMul", ImportMatrixMul},
};

}  // namespace
}  // namespace relite::mge
