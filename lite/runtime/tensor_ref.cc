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

// Between two tensors in the handle's memory.
void CopyWithin(const Handle& handle, const TensorRef& from, const TensorRef& to) {
  const Op copy = Copy{};
  const Operand input = {from.type, from.strides};
  const Operand output = {to.type, to.strides};
  const Problem problem = {copy, {&input, 1}, {&output, 1}, handle};
  const std::array data = {from.data, to.data};
  Select(problem, {.workspace_limit = 0}).prepare(problem)({data.data(), 1, nullptr, handle});
}

// The tensor itself if it is row-major in `device`'s memory, and otherwise new memory that is.
TensorRef RowMajorOn(const Device* device, const TensorRef& tensor, Buffer& memory) {
  if (tensor.device == device && HasLayout(tensor.type.shape, tensor.strides, Layout::kRowMajor))
    return tensor;
  memory =
      device != nullptr ? device->allocate(tensor.type.bytes()) : AllocateHost(tensor.type.bytes());
  return {tensor.type, RowMajorStrides(tensor.type.shape), memory.get(), device};
}

}  // namespace

bool MayOverlap(const TensorRef& a, const TensorRef& b) {
  if (a.device != b.device || a.type.shape.contains(0) || b.type.shape.contains(0)) return false;
  if (AreApartWithin(a, b, std::numeric_limits<int64_t>::max())) return false;
  for (int axis = 0; axis < a.type.rank(); ++axis) {
    if (a.type.shape[axis] == 1 || a.strides[axis] == 0) continue;
    if (AreApartWithin(a, b, std::abs(a.strides[axis]) * SizeOf(a.type.dtype))) return false;
  }
  return true;
}

void CopyTensor(const TensorRef& from, const TensorRef& to, std::shared_ptr<const Stream> stream) {
  if (from.type.count() == 0) return;
  const Device* device = from.device != nullptr ? from.device : to.device;
  if (device == nullptr) return CopyWithin({.isa = DefaultIsa()}, from, to);
  const Handle handle = {device, stream ? std::move(stream) : device->make_stream()};

  Buffer device_memory;
  Buffer host_memory;
  if (from.device == to.device) {
    CopyWithin(handle, from, to);
  } else if (from.device == device) {
    const TensorRef source = RowMajorOn(device, from, device_memory);
    const TensorRef target = RowMajorOn(nullptr, to, host_memory);
    if (device_memory) CopyWithin(handle, from, source);
    handle.stream->download(target.data, source.data, from.type.bytes());
    handle.stream->Synchronize();
    if (host_memory) CopyTensor(target, to);
    return;
  } else {
    const TensorRef source = RowMajorOn(nullptr, from, host_memory);
    const TensorRef target = RowMajorOn(device, to, device_memory);
    if (host_memory) CopyTensor(from, source);
    handle.stream->upload(target.data, source.data, from.type.bytes());
    if (device_memory) CopyWithin(handle, target, to);
  }
  handle.stream->Synchronize();
}

Tensor CopyToHost(const TensorRef& from, std::shared_ptr<const Stream> stream) {
  Tensor copy(from.type);
  CopyTensor(from, TensorRef::Of(copy), std::move(stream));
  return copy;
}

}  // namespace relite
