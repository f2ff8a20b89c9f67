#include "c_api/relite/boundary.h"
#include "c_api/relite/dlpack.h"
#include "lite/runtime/arena.h"

using namespace relite;

relite_status relite_tensor_create(DLDevice device, DLDataType dtype, int32_t ndim,
                                   const int64_t* shape, DLManagedTensorVersioned** tensor) {
  return Guard([&] {
    auto& out = Need(tensor, "tensor");
    const TensorType type = TypeFromDlpack(dtype, ndim, shape);
    const Device* owner = OpenDevice(device);
    const bool on_device = device.device_type == kDLCUDA;
    Buffer memory = DefaultAllocator(owner, on_device, type.bytes());
    const TensorRef made = {type, RowMajorStrides(type.shape), memory.get(),
                            on_device ? owner : nullptr};
    out = ManagedTensor::Adopt(
        std::make_unique<ManagedTensor>(made, device.device_type == kDLCUDAHost),
        std::move(memory));
  });
}

void relite_tensor_destroy(DLManagedTensorVersioned* tensor) {
  if (tensor != nullptr && tensor->deleter != nullptr) tensor->deleter(tensor);
}

relite_status relite_tensor_copy(const DLTensor* destination, const DLTensor* source) {
  return Guard([&] {
    const TensorRef to = FromDlpack(Need(destination, "destination"));
    const TensorRef from = FromDlpack(Need(source, "source"));
    Require(to.type == from.type, "cannot copy ", from.type, " to ", to.type);
    Require(to.type.count() == 0 || (to.data != nullptr && from.data != nullptr),
            "a tensor's data is null");
    Require(HasDistinctElements(to.type.shape, to.strides), "the destination's strides ",
            to.strides, " make its elements overlap");
    Require(!MayOverlap(to, from), "the source and the destination overlap");
    CopyTensor(from, to);
  });
}
