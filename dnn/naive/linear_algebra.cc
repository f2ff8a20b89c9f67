// Eigen is slow to compile, so it stays in this file. Its own decompositions cannot be interrupted,
// so these are built from its reflections, rotations and triangular solver.
#include "dnn/ops/linear_algebra.h"

#define EIGEN_DONT_VECTORIZE  // The same sums on every machine.
#include <eigen3/Eigen/Householder>
#include <eigen3/Eigen/Jacobi>
#include <limits>
#include <numeric>

#include "dnn/core/memory_limit.h"
#include "dnn/core/work.h"
#include "dnn/naive/reference.h"

namespace relite::naive {
namespace {

using Matrix = Eigen::MatrixXd;

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr double kEpsilon = std::numeric_limits<double>::epsilon();

// Householder's decomposition of a matrix with no more columns than rows.
class Qr {
 public:
  explicit Qr(Matrix matrix) : packed_(std::move(matrix)), factors_(packed_.cols()) {
    for (int64_t i = 0; i < packed_.cols(); ++i) {
      double diagonal = 0;
      packed_.col(i).tail(packed_.rows() - i).makeHouseholderInPlace(factors_[i], diagonal);
      packed_(i, i) = diagonal;
      Reflect(i, packed_.rightCols(packed_.cols() - i - 1));
    }
  }

  // Only the upper triangle is R's.
  const Matrix& r() const { return packed_; }

  // The first columns of Q.
  Matrix Q(int64_t columns) const {
    Matrix q = Matrix::Identity(packed_.rows(), columns);
    for (int64_t i = packed_.cols(); i-- > 0;) Reflect(i, q.rightCols(columns - i));
    return q;
  }

 private:
  void Reflect(int64_t index, Eigen::Ref<Matrix> columns) const {
    const int64_t length = packed_.rows() - index;
    Spend(length * columns.cols());
    std::vector<double> scratch(columns.cols());
    columns.bottomRows(length).applyHouseholderOnTheLeft(packed_.col(index).tail(length - 1),
                                                         factors_[index], scratch.data());
  }

  Matrix packed_;  // R, and below it the vector of each reflection.
  std::vector<double> factors_;
};

// Eigen's matrices are column-major, so `body` sees each one transposed.
template <typename Body>
void ForEachTransposed(const Call& call, const Body& body) {
  const Dims& shape = call.inputs[0].shape;
  const int64_t rows = shape[shape.size() - 2];
  const std::vector<double> x = call.Read<double>(0);
  // Eigen allocates with malloc, which the memory limit does not see.
  constexpr int64_t kMostMatrices = 5;
  int64_t largest = rows * shape.back();
  for (const Operand& output : call.outputs)
    largest = std::max(largest, output.count() / ElementCount(shape.Sub(0, shape.size() - 2)));
  const MemoryClaim claim(kMostMatrices * largest * int64_t{sizeof(double)});
  Matrix matrix(shape.back(), rows);
  for (int64_t first = 0; first < std::ssize(x); first += matrix.size()) {
    std::copy_n(&x[first], matrix.size(), matrix.data());
    body(matrix);
  }
}

void Append(const Matrix& matrix, std::vector<double>& values) {
  values.insert(values.end(), matrix.data(), matrix.data() + matrix.size());
}

// Gaussian elimination, a column at a time. Leaves L below the diagonal and U from it up, and
// returns the former place of each row.
std::vector<int64_t> Eliminate(Matrix& matrix) {
  const int64_t size = matrix.rows();
  const double rounding = 4 * kEpsilon * static_cast<double>(size);
  std::vector<int64_t> rows(size);
  std::iota(rows.begin(), rows.end(), 0);
  for (int64_t i = 0; i < size; ++i) {
    Spend(size * i);
    auto column = matrix.col(i);
    // An element is judged by its own terms, so the units of rows and columns do not matter.
    Eigen::VectorXd terms = column.cwiseAbs();
    for (int64_t k = 0; k < size; ++k) {
      if (std::abs(column[k]) <= rounding * terms[k]) column[k] = 0;
      if (k >= i) continue;
      const auto factors = matrix.col(k).tail(size - k - 1);
      column.tail(factors.size()) -= factors * column[k];
      terms.tail(factors.size()) += factors.cwiseAbs() * std::abs(column[k]);
    }
    Eigen::Index pivot = 0;
    Require(column.tail(size - i).cwiseAbs().maxCoeff(&pivot) > 0, "the matrix is singular");
    matrix.row(i).swap(matrix.row(i + pivot));
    std::swap(rows[i], rows[i + pivot]);
    column.tail(size - i - 1) /= double{column[i]};
  }
  return rows;
}

Matrix Inverse(Matrix matrix) {
  const int64_t size = matrix.rows();
  if (!matrix.allFinite()) return Matrix::Constant(size, size, kNan);
  // Rows of like size compete fairly to be the pivot, and powers of two round nothing.
  std::vector<int> exponents(size);
  for (int64_t i = 0; i < size; ++i) {
    std::frexp(matrix.row(i).cwiseAbs().maxCoeff(), &exponents[i]);
    for (double& element : matrix.row(i)) element = std::ldexp(element, -exponents[i]);
  }
  const std::vector<int64_t> rows = Eliminate(matrix);
  Matrix inverse = Matrix::Zero(size, size);
  for (int64_t i = 0; i < size; ++i) {
    Spend(size * size);
    auto column = inverse.col(rows[i]);
    column[i] = 1;
    matrix.triangularView<Eigen::UnitLower>().solveInPlace(column);
    matrix.triangularView<Eigen::Upper>().solveInPlace(column);
    for (double& element : column) element = std::ldexp(element, -exponents[rows[i]]);
  }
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

// Hestenes' method: turns pairs of columns until all are orthogonal. Returns the whole rotation.
Matrix Orthogonalize(Matrix& matrix) {
  constexpr int kMostSweeps = 60;  // Ten are usual. Rounding could keep the last bit moving.
  const double tolerance = kEpsilon * std::sqrt(matrix.rows());
  // The square of a length that is rounding alone, and has no direction to correct.
  const double negligible = std::pow(kEpsilon * kEpsilon * matrix.norm(), 2);
  Matrix rotation = Matrix::Identity(matrix.cols(), matrix.cols());
  bool moved = true;
  for (int sweep = 0; sweep < kMostSweeps && std::exchange(moved, false); ++sweep) {
    for (int64_t p = 0; p < matrix.cols(); ++p) {
      Spend(matrix.size());
      for (int64_t q = p + 1; q < matrix.cols(); ++q) {
        const double first = matrix.col(p).squaredNorm(), second = matrix.col(q).squaredNorm();
        const double shared = matrix.col(p).dot(matrix.col(q));
        if (std::min(first, second) <= negligible ||
            std::abs(shared) <= tolerance * std::sqrt(first * second))
          continue;
        Eigen::JacobiRotation<double> turn;
        turn.makeJacobi(first, shared, second);
        matrix.applyOnTheRight(p, q, turn);
        rotation.applyOnTheRight(p, q, turn);
        moved = true;
      }
    }
  }
  return rotation;
}

// Of a matrix with no more columns than rows.
Factors DecomposeTall(Matrix matrix, bool full) {
  const int64_t count = matrix.cols();
  const int64_t u_columns = full ? matrix.rows() : count;
  Factors factors = {Matrix::Constant(matrix.rows(), u_columns, kNan),
                     Matrix::Constant(count, 1, kNan), Matrix::Constant(count, count, kNan)};
  if (!matrix.allFinite()) return factors;
  // Keeps the squares in range.
  const double scale = std::max(matrix.cwiseAbs().maxCoeff(), std::numeric_limits<double>::min());
  matrix /= scale;
  const Matrix rotation = Orthogonalize(matrix);

  const Eigen::VectorXd lengths = matrix.colwise().norm();
  std::vector<int64_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](int64_t i) { return lengths[i]; });
  Matrix sorted(matrix.rows(), count);
  for (int64_t i = 0; i < count; ++i) {
    sorted.col(i) = matrix.col(order[i]);
    factors.values(i) = lengths[order[i]] * scale;
    factors.v.col(i) = rotation.col(order[i]);
  }
  // R is diagonal. Unlike dividing by the lengths, this finds a vector for a value of 0 too.
  const Qr qr(std::move(sorted));
  factors.u = qr.Q(u_columns);
  for (int64_t i = 0; i < count; ++i) {
    if (qr.r()(i, i) < 0) factors.u.col(i) *= -1;
  }
  return factors;
}

void RunSvd(const Call& call) {
  const auto& op = call.op.Get<Svd>();
  const bool full = op.full_matrices && op.vectors;
  std::vector<double> u, values, v;
  ForEachTransposed(call, [&](Matrix transposed) {
    const bool is_tall = transposed.cols() >= transposed.rows();
    if (is_tall) transposed.transposeInPlace();
    Factors factors = DecomposeTall(std::move(transposed), full);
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
