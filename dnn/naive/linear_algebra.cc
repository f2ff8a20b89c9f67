// Eigen is slow to compile, so it stays in this file, and both operators share one QR
// decomposition.
#include "dnn/ops/linear_algebra.h"

#define EIGEN_DONT_VECTORIZE  // The same sums on every machine.
#include <eigen3/Eigen/QR>
#include <eigen3/Eigen/SVD>
#include <limits>

#include "dnn/naive/reference.h"

namespace relite::naive {
namespace {

using Matrix = Eigen::MatrixXd;
using Qr = Eigen::HouseholderQR<Matrix>;

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

// Eigen's matrices are column-major, so `body` sees each one transposed.
template <typename Body>
void ForEachTransposed(const Call& call, const Body& body) {
  const Dims& shape = call.inputs[0].shape;
  const int64_t rows = shape[shape.size() - 2];
  const std::vector<double> x = call.Read<double>(0);
  Matrix matrix(shape.back(), rows);
  for (int64_t first = 0; first < std::ssize(x); first += matrix.size()) {
    std::copy_n(&x[first], matrix.size(), matrix.data());
    body(matrix);
  }
}

void Append(const Matrix& matrix, std::vector<double>& values) {
  values.insert(values.end(), matrix.data(), matrix.data() + matrix.size());
}

Matrix Inverse(const Matrix& matrix) {
  const int64_t size = matrix.rows();
  if (!matrix.allFinite()) return Matrix::Constant(size, size, kNan);
  const Qr qr(matrix);
  const double rounding = 4 * std::numeric_limits<double>::epsilon() * static_cast<double>(size);
  for (int64_t i = 0; i < size; ++i) {
    // What is left of a column that the earlier ones span is rounding.
    Require(std::abs(qr.matrixQR()(i, i)) > rounding * matrix.col(i).norm(),
            "the matrix is singular");
  }
  Matrix inverse = Matrix::Identity(size, size);
  inverse.applyOnTheLeft(qr.householderQ());
  inverse.transposeInPlace();
  qr.matrixQR().triangularView<Eigen::Upper>().solveInPlace(inverse);
  return inverse;
}

void RunInverse(const Call& call) {
  std::vector<double> y;
  ForEachTransposed(call, [&](const Matrix& matrix) { Append(Inverse(matrix), y); });
  call.Write(y);
}

struct Factors {
  Matrix u, values, v;
};

// Of a matrix with no more columns than rows. Its triangular factor has the same values and V.
Factors DecomposeTall(const Matrix& matrix, bool full) {
  const int64_t count = matrix.cols();
  Factors factors = {Matrix::Identity(matrix.rows(), full ? matrix.rows() : count),
                     Matrix::Constant(count, 1, kNan), Matrix::Constant(count, count, kNan)};
  const Qr qr(matrix);
  const Matrix triangle = qr.matrixQR().topRows(count).triangularView<Eigen::Upper>();
  constexpr int kOptions =
      int{Eigen::NoQRPreconditioner} | Eigen::ComputeFullU | Eigen::ComputeFullV;
  const Eigen::JacobiSVD<Matrix, kOptions> svd(triangle);
  if (!matrix.allFinite() || svd.info() != Eigen::Success) {
    factors.u.fill(kNan);
    return factors;
  }
  factors.u.topLeftCorner(count, count) = svd.matrixU();
  factors.u.applyOnTheLeft(qr.householderQ());
  factors.values = svd.singularValues();
  factors.v = svd.matrixV();
  return factors;
}

void RunSvd(const Call& call) {
  const auto& op = call.op.Get<Svd>();
  const bool full = op.full_matrices && op.vectors;
  std::vector<double> u, values, v;
  ForEachTransposed(call, [&](Matrix transposed) {
    const bool is_tall = transposed.cols() >= transposed.rows();
    if (is_tall) transposed.transposeInPlace();
    Factors factors = DecomposeTall(transposed, full);
    if (!is_tall) factors.u.swap(factors.v);
    factors.u.transposeInPlace();
    Append(factors.u, u);
    Append(factors.values, values);
    Append(factors.v, v);
  });
  if (!op.vectors) return call.Write(values);
  call.Write(u);
  Store(values, call.outputs[1], call.args.output<void>(1));
  Store(v, call.outputs[2], call.args.output<void>(2));
}

const Register<MatrixInverse> kInverse(Reference<RunInverse>());
const Register<Svd> kSvd(Reference<RunSvd>());

}  // namespace
}  // namespace relite::naive
