// Between DLPack's tensors and Relite's.
#pragma once

#include "c_api/relite/relite.h"
#include "lite/runtime/tensor_ref.h"

namespace relite {

// The device that holds or pins such memory, or null for the plain host. Fails if it cannot run.
const Device* OpenDevice(DLDevice device);

// Where the arena or a tensor lies. With a device, memory that is not on it is pinned.
DLDevice DlpackDevice(const Device* device, bool on_device);

// With `may_be_free`, extents and the rank can be -1.
TensorType TypeFromDlpack(DLDataType dtype, int32_t ndim, const int64_t* shape,
                          bool may_be_free = false);

TensorRef FromDlpack(const DLTensor& tensor);

// A DLTensor together with the arrays that it points to.
class DlpackView {
 public:
  DlpackView() = default;
  explicit DlpackView(const TensorRef& tensor) : source_(tensor) { Fill(); }
  // Describes only a type.
  explicit DlpackView(const TensorType& type) : DlpackView(TensorRef{type}) {}
  DlpackView(const DlpackView& other) : DlpackView(other.source_) {}
  DlpackView& operator=(const DlpackView& other);

  const DLTensor* get() const { return &tensor_; }

 private:
  void Fill();

  TensorRef source_;
  DLTensor tensor_ = {};
};

// A tensor for the caller to own. Its memory is set with Adopt, which cannot fail.
class ManagedTensor {
 public:
  explicit ManagedTensor(const TensorRef& tensor, bool pinned = false);
  // Returns the tensor, whose deleter frees this object and `memory`.
  static DLManagedTensorVersioned* Adopt(std::unique_ptr<ManagedTensor> self,
                                         Buffer memory) noexcept;

 private:
  DlpackView view_;
  Buffer memory_;
  DLManagedTensorVersioned managed_;
};

}  // namespace relite
