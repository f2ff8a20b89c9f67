#include "test/support/random.h"

#include "dnn/core/strides.h"

namespace relite::test {

Dims Random::Shape(int rank, int64_t largest) {
  Dims shape;
  for (int axis = 0; axis < rank; ++axis) shape.push_back(Int(1, largest));
  return shape;
}

Dims Random::Permutation(int rank) {
  Dims order = RowMajorOrder(rank);
  for (int i = rank - 1; i > 0; --i) std::swap(order[i], order[Int(0, i)]);
  return order;
}

Tensor Random::Floats(const Dims& shape, float low, float high) {
  Tensor tensor({DType::kF32, shape});
  std::generate_n(tensor.data<float>(), tensor.count(), [&] { return Real(low, high); });
  return tensor;
}

Tensor Random::Bytes(const TensorType& type) {
  Tensor tensor(type);
  std::generate_n(tensor.data<uint8_t>(), type.bytes(), [&] { return Next(); });
  return tensor;
}

}  // namespace relite::test
