// Layouts, storage, and the views of it that LiteTensor handles stand for.
#pragma once

#include <lite-c/tensor_c.h>

#include <array>
#include <mutex>
#include <optional>

#include "c_api/lite/handles.h"

namespace relite::lite {

// ---- Layouts ----

// The layout with its unused extents zeroed. Fails for a bad type, rank or size.
LiteLayout Checked(const LiteLayout& layout);

// Fails where LITE_UINT may be a Python caller's uint16, which is half as large.
void RequireUnambiguous(LiteDataType wanted, LiteDataType current);

int64_t ElementCount(const LiteLayout& layout);
int64_t ByteCount(const LiteLayout& layout);
bool SameShape(const LiteLayout& a, const LiteLayout& b);

// How this API shows a model's type: bool as LITE_UINT8, a scalar as [1], and a shape that is not
// fully known with an ndim of 0. Fails for other element types and for a rank above 7.
LiteLayout LayoutOf(const DLTensor& type);

// ---- Devices ----

// Where a tensor lives.
struct Place {
  LiteDeviceType type = LITE_CPU;
  int id = 0;
  bool pinned = false;
  bool reports_cpu = false;  // As a CUDA network's pinned tensors do.

  LiteDeviceType reported_type() const { return reports_cpu ? LITE_CPU : type; }
  DLDevice memory() const;
};

// Fails for a type that is not one that MegEngine Lite can count.
void RequireKnownDevice(LiteDeviceType type);
// Fails, with the reason, if the device cannot be used.
void RequireAvailable(const Place& place);

// ---- Memory ----

class Storage {
 public:
  // Allocated and zeroed on first use.
  Storage(DLDevice device, int64_t bytes) : device_(device), bytes_(bytes) {}
  Storage(DLDevice device, int64_t bytes, void* borrowed)
      : device_(device), bytes_(bytes), data_(static_cast<std::byte*>(borrowed)) {}

  DLDevice device() const { return device_; }
  int64_t bytes() const { return bytes_; }
  bool is_allocated() const { return data_ != nullptr; }
  std::byte* data();  // Never null.

 private:
  std::byte* Allocate();

  const DLDevice device_;
  const int64_t bytes_;
  std::mutex mutex_;
  std::atomic<std::byte*> data_ = nullptr;
  std::shared_ptr<void> owned_;
};

struct View {
  // Contiguous, in new storage or in the caller's.
  static View Fresh(DLDevice device, const LiteLayout& layout);
  static View Borrowed(DLDevice device, const LiteLayout& layout, void* data);

  std::byte* data() const { return storage->data() + offset; }
  bool on_host() const { return storage->device().device_type != kDLCUDA; }
  bool is_contiguous() const;
  bool is_aligned() const;  // To its element size, as relite.h wants.

  // Contiguous from the same first element if that fits, and otherwise in new storage.
  View Resized(const LiteLayout& wanted) const;
  View Reshaped(std::span<const int> shape) const;
  // As Python slices, except that a start before the first element fails.
  View Sliced(size_t axis, int64_t start, int64_t end, int64_t step) const;
  std::byte* AddressOf(std::span<const size_t> index) const;

  LiteLayout layout;
  std::array<int64_t, LAYOUT_MAX_DIM> strides;  // In elements.
  std::shared_ptr<Storage> storage;
  int64_t offset;    // In bytes, of the first element.
  int64_t capacity;  // The bytes from there that the view may grow into.
};

// A view as relite.h takes it.
class Dlpack {
 public:
  enum class Form {
    kType,  // Without data, so that nothing is allocated.
    kElements,
    kBytes,  // With one more axis, over each element's bytes. It needs no alignment.
  };

  Dlpack(const View& view, Form form);
  Dlpack(const Dlpack&) = delete;

  DLTensor tensor;

 private:
  std::array<int64_t, LAYOUT_MAX_DIM + 1> shape_;
  std::array<int64_t, LAYOUT_MAX_DIM + 1> strides_;
};

// True if the ranges of addresses that they span meet.
bool MayOverlap(const View& a, const View& b);

// Between views of one type and shape, which may overlap.
void Copy(const View& to, const View& from);
void FillZero(const View& view);

// The layout of the parts joined along an axis, and the copy that fills a view of it.
LiteLayout JoinedLayout(std::span<const View> parts, int axis);
void Join(const View& to, std::span<const View> parts, int axis);

// ---- Tensors ----

class Tensor {
 public:
  static constexpr char kKind[] = "tensor";

  Tensor(const Place& place, View view, bool is_slice = false)
      : place_(place), view_(std::move(view)), is_slice_(is_slice) {}

  const Place& place() const { return place_; }
  View view() const;

  // Makes it a tensor that is not a slice.
  void Assign(View view);
  void SetLayout(const LiteLayout& layout);
  void Reshape(std::span<const int> shape);
  void CopyFrom(const View& source);

 private:
  View ResizedLocked(const LiteLayout& layout) const;

  const Place place_;
  mutable std::mutex mutex_;  // A run in the background updates outputs while getters read them.
  View view_;
  bool is_slice_;
};

// A tensor with a handle that only its network can end.
class NetworkTensor {
 public:
  NetworkTensor(const Place& place, const LiteLayout& layout)
      : tensor_(std::make_shared<Tensor>(place, View::Fresh(place.memory(), layout))),
        handle_(Handles<Tensor>().Add(tensor_, Owner::kNetwork)) {}

  Tensor* operator->() const { return tensor_.get(); }
  LiteTensor handle() const { return handle_.get(); }

 private:
  struct Release {
    void operator()(void* handle) const { Handles<Tensor>().Remove(handle, Owner::kNetwork); }
  };

  std::shared_ptr<Tensor> tensor_;
  std::unique_ptr<void, Release> handle_;
};

}  // namespace relite::lite
