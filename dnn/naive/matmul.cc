#include "dnn/ops/matmul.h"

#include "dnn/naive/epilogue.h"

namespace relite::naive {
namespace {

template <typename T>
void RunAs(const Call& call) {
  const auto& matmul = call.op.Get<MatMul>();
  const Operand left = matmul.Left(call.inputs);
  const Operand right = matmul.Right(call.inputs);
  const Dims& shape = call.outputs[0].shape;
  const int row_axis = shape.size() - 2;
  const int64_t rows = shape[row_axis];
  const int64_t columns = shape.back();
  const int64_t depth = left.shape.back();

  Dims a_shape = shape;
  Dims b_shape = shape;
  a_shape.back() = b_shape[row_axis] = depth;
  const std::vector<T> a = Load<T>(left, call.args.input<void>(0), a_shape);
  const std::vector<T> b = Load<T>(right, call.args.input<void>(1), b_shape);
  std::vector<T> y(ElementCount(shape));
  for (int64_t row = 0; row < std::ssize(y) / columns; ++row) {
    const int64_t batch = row / rows;
    for (int64_t k = 0; k < depth; ++k) {
      for (int64_t column = 0; column < columns; ++column) {
        T& sum = y[row * columns + column];
        sum = Add(sum, Mul(a[row * depth + k], b[(batch * depth + k) * columns + column]));
      }
    }
  }
  WriteWithEpilogue(call, std::move(y), shape.size() - 1, matmul.activation);
}

void Run(const Call& call) {
  VisitWide(call.inputs[0].dtype, [&]<typename T>(T) { RunAs<T>(call); });
}

const Register<MatMul> kMatMul(Reference<Run>());

}  // namespace
}  // namespace relite::naive
