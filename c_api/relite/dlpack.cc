#include "c_api/relite/dlpack.h"

#include "c_api/relite/boundary.h"
#include "dnn/core/plugin_loader.h"

namespace relite {
namespace {

DLDataType ToDlpack(DType dtype) {
  DLDataTypeCode code = kDLInt;
  if (IsFloat(dtype)) code = dtype == DType::kBF16 ? kDLBfloat : kDLFloat;
  if (IsUnsigned(dtype)) code = kDLUInt;
  if (dtype == DType::kBool) code = kDLBool;
  return {static_cast<uint8_t>(code), static_cast<uint8_t>(8 * SizeOf(dtype)), 1};
}

DType FromDlpack(DLDataType given) {
  for (size_t i = 0; i < EnumNames(DType{}).size(); ++i) {
    const DLDataType known = ToDlpack(static_cast<DType>(i));
    if (known.code == given.code && known.bits == given.bits && given.lanes == 1)
      return static_cast<DType>(i);
  }
  Fail(ErrorCode::kUnsupported, "the element type with DLPack code ", given.code, ", ", given.bits,
       " bits and ", given.lanes, " lanes is not supported");
}

}  // namespace

const Device* OpenDevice(DLDevice device) {
  if (device.device_type == kDLCUDA || device.device_type == kDLCUDAHost)
    return &OpenCudaDevice(device.device_id);
  if (device.device_type != kDLCPU) {
    Fail(ErrorCode::kDevice, "DLPack device type ", static_cast<int>(device.device_type),
         " is not supported");
  }
  if (device.device_id != 0)
    Fail(ErrorCode::kDevice, "the CPU is device 0, not ", device.device_id);
  return nullptr;
}

DLDevice DlpackDevice(const Device* device, bool on_device) {
  if (device == nullptr) return {kDLCPU, 0};
  return on_device ? DLDevice{kDLCUDA, device->id} : DLDevice{kDLCUDAHost, 0};
}

TensorType TypeFromDlpack(DLDataType dtype, int32_t ndim, const int64_t* shape, bool may_be_free) {
  if (may_be_free && ndim == -1) return TensorType::Unranked(FromDlpack(dtype));
  Require(ndim >= 0, "a tensor cannot have rank ", ndim);
  const TensorType type = {FromDlpack(dtype), Dims(NeedList(shape, ndim, "shape"))};
  for (const int64_t extent : type.shape) {
    Require(extent >= (may_be_free ? kUnknown : 0), "a tensor cannot have the shape ", type.shape);
  }
  type.bytes();  // Fails on overflow.
  return type;
}

TensorRef FromDlpack(const DLTensor& tensor) {
  TensorRef ref = {TypeFromDlpack(tensor.dtype, tensor.ndim, tensor.shape)};
  // Pinned memory is the host's, and needs no device to be read.
  if (tensor.device.device_type != kDLCUDAHost) ref.device = OpenDevice(tensor.device);
  const Dims& shape = ref.type.shape;
  const int64_t size = SizeOf(ref.type.dtype);
  ref.strides = RowMajorStrides(shape);
  if (tensor.strides != nullptr && !shape.contains(0)) {
    // Strides that cannot matter are left row-major, so that they do not cause a second plan.
    for (int axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] != 1) ref.strides[axis] = tensor.strides[axis];
    }
    const Reach reach = ReachOf(shape, ref.strides);
    CheckedMul(CheckedAdd(reach.last, CheckedMul(reach.first, -1)), size);
  }
  if (tensor.data != nullptr) ref.data = static_cast<std::byte*>(tensor.data) + tensor.byte_offset;
  Require(reinterpret_cast<uintptr_t>(ref.data) % size == 0, "the data of a ", ref.type.dtype,
          " tensor must be aligned to ", size, " bytes");
  return ref;
}

DlpackView& DlpackView::operator=(const DlpackView& other) {
  if (this == &other) return *this;
  source_ = other.source_;
  Fill();
  return *this;
}

void DlpackView::Fill() {
  TensorType& type = source_.type;
  tensor_ = {.data = source_.data,
             .device = DlpackDevice(source_.device, true),
             .ndim = type.ranked ? type.rank() : -1,
             .dtype = ToDlpack(type.dtype),
             .shape = type.shape.data(),
             .strides = source_.strides.size() == type.rank() ? source_.strides.data() : nullptr};
}

ManagedTensor::ManagedTensor(const TensorRef& tensor, bool pinned)
    : view_(tensor),
      managed_{.version = {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION},
               .manager_ctx = this,
               .deleter =
                   [](DLManagedTensorVersioned* managed) {
                     delete static_cast<ManagedTensor*>(managed->manager_ctx);
                   },
               .dl_tensor = *view_.get()} {
  if (pinned) managed_.dl_tensor.device.device_type = kDLCUDAHost;
}

DLManagedTensorVersioned* ManagedTensor::Adopt(std::unique_ptr<ManagedTensor> self,
                                               Buffer memory) noexcept {
  self->memory_ = std::move(memory);
  return &self.release()->managed_;
}

}  // namespace relite
