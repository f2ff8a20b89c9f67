#include "dnn/ops/matmul.h"

#include "dnn/core/work.h"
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
    Spend(depth * columns);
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

// Gaussian elimination with partial pivoting, which overwrites the matrix.
double Eliminate(double* matrix, int64_t size) {
  const auto row = [&](int64_t index) { return std::span(matrix + index * size, size); };
  double product = 1;
  for (int64_t step = 0; step < size; ++step) {
    Spend((size - step) * (size - step));
    int64_t pivot = step;
    for (int64_t i = step + 1; i < size; ++i) {
      if (std::abs(row(i)[step]) > std::abs(row(pivot)[step]) || std::isnan(row(i)[step]))
        pivot = i;
    }
    if (pivot != step) {
      std::ranges::swap_ranges(row(pivot), row(step));
      product = -product;
    }
    if (row(step)[step] == 0) return 0;
    product *= row(step)[step];
    for (int64_t i = step + 1; i < size; ++i) {
      const double factor = row(i)[step] / row(step)[step];
      for (int64_t j = step + 1; j < size; ++j) row(i)[j] -= factor * row(step)[j];
    }
  }
  return product;
}

void RunDeterminant(const Call& call) {
  const int64_t size = call.inputs[0].shape.back();
  std::vector<double> x = call.Read<double>(0);
  std::vector<double> y(call.outputs[0].count());
  for (size_t i = 0; i < y.size(); ++i) y[i] = Eliminate(x.data() + i * size * size, size);
  call.Write(y);
}

const Register<MatMul> kMatMul(Reference<Run>());
const Register<Determinant> kDeterminant(Reference<RunDeterminant>());

}  // namespace
}  // namespace relite::naive
