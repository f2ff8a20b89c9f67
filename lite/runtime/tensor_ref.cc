#include "lite/runtime/tensor_ref.h"

#include "dnn/core/selector.h"
#include "dnn/ops/elemwise.h"

namespace relite {
namespace {

// The bytes that a tensor touches when only its axes that step by less than `period` bytes move.
// Nothing if another axis steps by something other than a multiple of `period`.
struct Footprint {
  intptr_t first;
  intptr_t last;
};

std::optional<Footprint> FootprintWithin(const TensorRef& tensor, int64_t period) {
  const int64_t size = SizeOf(tensor.type.dtype);
  Dims shape = tensor.type.shape;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1 || std::abs(tensor.strides[axis]) * size < period) continue;
    if (tensor.strides[axis] * size % period != 0) return std::nullopt;
    shape[axis] = 1;
  }
  const Reach reach = ReachOf(shape, tensor.strides);
  const auto start = reinterpret_cast<intptr_t>(tensor.data);
  return Footprint{start + reach.first * size, start + reach.last * size};
}

// True if, counted modulo `period`, the two lie in ranges that do not meet.
bool AreApartWithin(const TensorRef& a, const TensorRef& b, int64_t period) {
  const std::optional<Footprint> first = FootprintWithin(a, period);
  const std::optional<Footprint> second = FootprintWithin(b, period);
  if (!first || !second) return false;
  int64_t distance = (second->first - first->first) % period;
  if (distance < 0) distance += period;
  return distance >= first->last - first->first &&
         period - distance >= second->last - second->first;
}

}  // namespace

bool MayOverlap(const TensorRef& a, const TensorRef& b) {
  if (a.type.shape.contains(0) || b.type.shape.contains(0)) return false;
  if (AreApartWithin(a, b, std::numeric_limits<int64_t>::max())) return false;
  for (int axis = 0; axis < a.type.rank(); ++axis) {
    if (a.type.shape[axis] == 1 || a.strides[axis] == 0) continue;
    if (AreApartWithin(a, b, std::abs(a.strides[axis]) * SizeOf(a.type.dtype))) return false;
  }
  return true;
}

void CopyTensor(const TensorRef& from, const TensorRef& to) {
  if (from.type.count() == 0) return;
  const Op copy = Copy{};
  const Operand input = {from.type, from.strides};
  const Operand output = {to.type, to.strides};
  const Handle handle = {.isa = DefaultIsa()};
  const Problem problem = {copy, {&input, 1}, {&output, 1}, handle};
  const std::array data = {from.data, to.data};
  Select(problem, {}).prepare(problem)({data.data(), 1, nullptr, handle});
}

}  // namespace relite
