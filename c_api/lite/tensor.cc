#include "c_api/lite/tensor.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "c_api/lite/abi.h"

namespace relite::lite {
namespace {

constexpr size_t kHostAlignment = 64;
// Storage above this size may be too large ever to allocate.
constexpr int64_t kHugeStorage = int64_t{1} << 30;

struct Type {
  const char* name;
  DLDataType dlpack;
};

// By LiteDataType.
constexpr Type kTypes[] = {
    {"float32", {kDLFloat, 32, 1}}, {"float16", {kDLFloat, 16, 1}}, {"int32", {kDLInt, 32, 1}},
    {"int16", {kDLInt, 16, 1}},     {"int8", {kDLInt, 8, 1}},       {"uint8", {kDLUInt, 8, 1}},
    {"uint32", {kDLUInt, 32, 1}},   {"uint16", {kDLUInt, 16, 1}},   {"int64", {kDLInt, 64, 1}},
};

int64_t ElementSize(const LiteLayout& layout) { return kTypes[layout.data_type].dlpack.bits / 8; }

std::string Describe(const LiteLayout& layout) {
  std::string text = StrCat(kTypes[layout.data_type].name, "[");
  for (size_t axis = 0; axis < layout.ndim; ++axis)
    text += StrCat(axis > 0 ? ", " : "", layout.shapes[axis]);
  return text + "]";
}

std::array<int64_t, LAYOUT_MAX_DIM> RowMajorStrides(const LiteLayout& layout) {
  std::array<int64_t, LAYOUT_MAX_DIM> strides = {};
  int64_t stride = 1;
  for (size_t axis = layout.ndim; axis-- > 0;) {
    strides[axis] = stride;
    stride *= std::max<int64_t>(layout.shapes[axis], 1);
  }
  return strides;
}

// From the lowest address of a view that has elements to just past its highest.
std::pair<intptr_t, intptr_t> Span(const View& view) {
  const int64_t size = ElementSize(view.layout);
  intptr_t first = reinterpret_cast<intptr_t>(view.data());
  intptr_t last = first + size;
  for (size_t axis = 0; axis < view.layout.ndim; ++axis) {
    const int64_t reach = view.strides[axis] * size * (int64_t(view.layout.shapes[axis]) - 1);
    (reach < 0 ? first : last) += reach;
  }
  return {first, last};
}

}  // namespace

LiteLayout Checked(const LiteLayout& layout) {
  Require(static_cast<size_t>(layout.data_type) < std::size(kTypes), int{layout.data_type},
          " is not a LiteDataType");
  Require(layout.ndim <= LAYOUT_MAX_DIM, "a tensor can have 7 axes at most, not ", layout.ndim);
  LiteLayout checked = {.ndim = layout.ndim, .data_type = layout.data_type};
  std::copy_n(layout.shapes, layout.ndim, checked.shapes);
  // Zero extents count as 1, so that strides cannot overflow either.
  int64_t bytes = ElementSize(layout);
  for (const size_t extent : checked.shapes) {
    if (__builtin_mul_overflow(bytes, std::max<size_t>(extent, 1), &bytes))
      Fail("the layout ", Describe(checked), " is too large");
  }
  return checked;
}

void RequireUnambiguous(LiteDataType wanted, LiteDataType current) {
  Require(wanted != LITE_UINT || current == LITE_UINT || !kServesPython,
          "data type 6 is refused: it is uint32 in C, but uint16 in the Python package");
}

int64_t ElementCount(const LiteLayout& layout) {
  int64_t count = layout.ndim > 0;
  for (const size_t extent : std::span(layout.shapes, layout.ndim)) count *= extent;
  return count;
}

int64_t ByteCount(const LiteLayout& layout) { return ElementCount(layout) * ElementSize(layout); }

bool SameShape(const LiteLayout& a, const LiteLayout& b) {
  return std::ranges::equal(std::span(a.shapes, a.ndim), std::span(b.shapes, b.ndim));
}

LiteLayout LayoutOf(const DLTensor& type) {
  const int code = type.dtype.code == kDLBool ? kDLUInt : type.dtype.code;
  const Type* known = std::ranges::find_if(kTypes, [&](const Type& candidate) {
    return candidate.dlpack.code == code && candidate.dlpack.bits == type.dtype.bits;
  });
  if (known == std::end(kTypes)) {
    Fail("no LiteDataType stands for ",
         code == kDLFloat    ? "float"
         : code == kDLBfloat ? "bfloat"
                             : "uint",
         int{type.dtype.bits});
  }
  Require(type.ndim <= LAYOUT_MAX_DIM, "a tensor can have 7 axes at most, not ", type.ndim);
  LiteLayout layout = {.data_type = static_cast<LiteDataType>(known - kTypes)};
  if (type.ndim < 0 || std::count(type.shape, type.shape + type.ndim, -1) > 0) return layout;
  layout.shapes[0] = 1;
  layout.ndim = std::max(type.ndim, 1);
  std::copy_n(type.shape, type.ndim, layout.shapes);
  return Checked(layout);
}

DLDevice Place::memory() const {
  if (type == LITE_CUDA) return {pinned ? kDLCUDAHost : kDLCUDA, std::max(id, 0)};
  return {kDLCPU, 0};
}

void RequireKnownDevice(LiteDeviceType type) {
  Require(type != LITE_NPU, "Relite does not support LITE_NPU");
  Require(type == LITE_CPU || type == LITE_CUDA || type == LITE_ATLAS || type == LITE_CAMBRICON ||
              type == LITE_DEVICE_DEFAULT,
          int{type}, " is not a LiteDeviceType");
}

void RequireAvailable(const Place& place) {
  RequireKnownDevice(place.type);
  Require(place.type != LITE_ATLAS, "Relite does not support LITE_ATLAS");
  Require(place.type != LITE_CAMBRICON, "Relite does not support LITE_CAMBRICON");
  if (place.type != LITE_CUDA) return;
  int32_t count = 0;
  ThrowIfFailed(relite_device_count(kDLCUDA, &count));
  Require(-1 <= place.id && std::max(place.id, 0) < count, "there is no CUDA device ", place.id,
          "; the count is ", count);
}

std::byte* Storage::data() {
  if (std::byte* ready = data_) return ready;
  const std::scoped_lock lock(mutex_);
  if (data_ == nullptr) data_ = Allocate();
  return data_;
}

std::byte* Storage::Allocate() {
  if (device_.device_type == kDLCPU) {
    // calloc leaves a large block's pages untouched until they are used.
    size_t room = bytes_ + kHostAlignment;
    void* memory = std::calloc(room, 1);
    Require(memory != nullptr, "out of memory: a tensor needs ", bytes_, " bytes");
    owned_.reset(memory, std::free);
    return static_cast<std::byte*>(std::align(kHostAlignment, bytes_, memory, room));
  }
  const int64_t count = std::max<int64_t>(bytes_, 1);
  auto made = Create<DLManagedTensorVersioned>(relite_tensor_create, device_,
                                               kTypes[LITE_UINT8].dlpack, 1, &count);
  void* memory = made->dl_tensor.data;
  FillZero(View::Borrowed(device_, {{size_t(count)}, 1, LITE_UINT8}, memory));
  owned_ = std::move(made);
  return static_cast<std::byte*>(memory);
}

View View::Fresh(DLDevice device, const LiteLayout& layout) {
  const int64_t bytes = ByteCount(layout);
  return {layout, RowMajorStrides(layout), std::make_shared<Storage>(device, bytes), 0, bytes};
}

View View::Borrowed(DLDevice device, const LiteLayout& layout, void* data) {
  const int64_t bytes = ByteCount(layout);
  return {layout, RowMajorStrides(layout), std::make_shared<Storage>(device, bytes, data), 0,
          bytes};
}

bool View::is_contiguous() const {
  if (ElementCount(layout) == 0) return true;
  const auto row_major = RowMajorStrides(layout);
  for (size_t axis = 0; axis < layout.ndim; ++axis) {
    if (layout.shapes[axis] != 1 && strides[axis] != row_major[axis]) return false;
  }
  return true;
}

bool View::is_aligned() const {
  return reinterpret_cast<uintptr_t>(data()) % ElementSize(layout) == 0;
}

View View::Resized(const LiteLayout& wanted) const {
  if (ByteCount(wanted) > capacity) return Fresh(storage->device(), wanted);
  return {wanted, RowMajorStrides(wanted), storage, offset, capacity};
}

View View::Reshaped(std::span<const int> shape) const {
  Require(layout.ndim > 0, "a tensor without a layout cannot be reshaped");
  Require(is_contiguous(), "a strided view cannot be reshaped; copy it first");
  Require(!shape.empty() && shape.size() <= LAYOUT_MAX_DIM, "a shape needs 1 to 7 extents, not ",
          shape.size());
  Require(std::ranges::count(shape, -1) <= 1, "only one extent can be -1");
  LiteLayout wanted = {.ndim = shape.size(), .data_type = layout.data_type};
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    Require(shape[axis] > 0 || shape[axis] == -1, "an extent must be positive or -1, not ",
            shape[axis]);
    wanted.shapes[axis] = std::abs(shape[axis]);
  }
  const int64_t given = ElementCount(Checked(wanted));
  if (const auto open = std::ranges::find(shape, -1); open != shape.end())
    wanted.shapes[open - shape.begin()] = ElementCount(layout) / given;
  if (ElementCount(wanted) != ElementCount(layout))
    Fail("cannot reshape ", Describe(layout), " to ", Describe(wanted));
  return Resized(wanted);
}

View View::Sliced(size_t axis, int64_t start, int64_t end, int64_t step) const {
  Require(step != 0, "a slice's step cannot be 0");
  const int64_t extent = layout.shapes[axis];
  if (extent == 0) return *this;
  int64_t first = start < 0 ? start + extent : start;
  int64_t stop = end < 0 ? end + extent : end;
  if (step > 0) {
    stop = std::min(stop, extent);
    first = std::min(first, stop);
  } else {
    first = std::min(first, extent - 1);
    stop = std::min(stop, first);
  }
  Require(first >= 0 && stop >= -1, "the slice from ", start, " to ", end, " is outside axis ",
          axis, ", whose extent is ", extent);

  // A step beyond the extent takes one element, whatever its size.
  step = std::clamp(step, -extent, extent);
  View slice = *this;
  slice.layout.shapes[axis] = first == stop ? 0 : (std::abs(stop - first) - 1) / std::abs(step) + 1;
  slice.strides[axis] *= step;
  const int64_t bytes = ByteCount(slice.layout);
  if (bytes > 0) slice.offset += first * strides[axis] * ElementSize(layout);
  slice.capacity = std::min(bytes, storage->bytes() - slice.offset);
  return slice;
}

std::byte* View::AddressOf(std::span<const size_t> index) const {
  Require(layout.ndim > 0, "a tensor without a layout has no memory");
  Require(index.size() <= layout.ndim, index.size(), " indices are too many for ", layout.ndim,
          " axes");
  int64_t elements = 0;
  for (size_t axis = 0; axis < index.size(); ++axis) {
    Require(index[axis] < layout.shapes[axis], "index ", index[axis], " is outside axis ", axis,
            ", whose extent is ", layout.shapes[axis]);
    elements += int64_t(index[axis]) * strides[axis];
  }
  return data() + (ElementCount(layout) > 0 ? elements * ElementSize(layout) : 0);
}

Dlpack::Dlpack(const View& view, Form form) {
  const LiteLayout& layout = view.layout;
  const bool as_bytes = form == Form::kBytes;
  const int64_t scale = as_bytes ? ElementSize(layout) : 1;
  for (size_t axis = 0; axis < layout.ndim; ++axis) {
    shape_[axis] = layout.shapes[axis];
    strides_[axis] = view.strides[axis] * scale;
  }
  shape_[layout.ndim] = scale;
  strides_[layout.ndim] = 1;
  tensor = {.data = form == Form::kType ? nullptr : view.data(),
            .device = view.storage->device(),
            .ndim = static_cast<int32_t>(layout.ndim + as_bytes),
            .dtype = kTypes[as_bytes ? LITE_UINT8 : layout.data_type].dlpack,
            .shape = shape_.data(),
            .strides = strides_.data()};
}

bool MayOverlap(const View& a, const View& b) {
  if (a.on_host() != b.on_host() || ElementCount(a.layout) == 0 || ElementCount(b.layout) == 0)
    return false;
  const auto [a_first, a_last] = Span(a);
  const auto [b_first, b_last] = Span(b);
  return a_first < b_last && b_first < a_last;
}

void Copy(const View& to, const View& from) {
  if (ElementCount(from.layout) == 0) return;
  if (to.on_host() && from.on_host() && to.is_contiguous() && from.is_contiguous()) {
    std::memmove(to.data(), from.data(), ByteCount(from.layout));
    return;
  }
  const View source =
      MayOverlap(to, from) ? View::Fresh(from.storage->device(), from.layout) : from;
  if (source.storage != from.storage) Copy(source, from);
  const auto form =
      to.is_aligned() && source.is_aligned() ? Dlpack::Form::kElements : Dlpack::Form::kBytes;
  const Dlpack destination(to, form);
  const Dlpack origin(source, form);
  ThrowIfFailed(relite_tensor_copy(&destination.tensor, &origin.tensor));
}

void FillZero(const View& view) {
  if (view.on_host() && view.is_contiguous()) {
    std::memset(view.data(), 0, ByteCount(view.layout));
  } else {
    Copy(view, View::Fresh({kDLCPU, 0}, view.layout));
  }
}

LiteLayout JoinedLayout(std::span<const View> parts, int axis) {
  LiteLayout joined = parts.front().layout;
  Require(0 <= axis && size_t(axis) < joined.ndim, "cannot join along axis ", axis, " of ",
          joined.ndim);
  for (const View& part : parts.subspan(1)) {
    LiteLayout alike = part.layout;
    alike.shapes[axis] = joined.shapes[axis];
    if (alike.data_type != joined.data_type || !SameShape(alike, joined)) {
      Fail("cannot join ", Describe(parts.front().layout), " and ", Describe(part.layout),
           " along axis ", axis);
    }
    joined.shapes[axis] += part.layout.shapes[axis];
    joined = Checked(joined);
  }
  return joined;
}

void Join(const View& to, std::span<const View> parts, int axis) {
  int64_t start = 0;
  for (const View& part : parts) {
    const int64_t end = start + part.layout.shapes[axis];
    Copy(to.Sliced(axis, start, end, 1), part);
    start = end;
  }
}

View Tensor::view() const {
  const std::scoped_lock lock(mutex_);
  return view_;
}

void Tensor::Assign(View view) {
  const std::scoped_lock lock(mutex_);
  view_ = std::move(view);
  is_slice_ = false;
}

View Tensor::ResizedLocked(const LiteLayout& layout) const {
  if (is_slice_ && ByteCount(layout) > view_.capacity)
    Fail("a slice cannot grow from ", Describe(view_.layout), " to ", Describe(layout));
  // A huge layout that was never used must not make a smaller one fail.
  const Storage& storage = *view_.storage;
  if (!is_slice_ && storage.bytes() > kHugeStorage && !storage.is_allocated() &&
      view_.storage.use_count() == 1)
    return View::Fresh(place_.memory(), layout);
  return view_.Resized(layout);
}

void Tensor::SetLayout(const LiteLayout& layout) {
  const std::scoped_lock lock(mutex_);
  RequireUnambiguous(layout.data_type, view_.layout.data_type);
  view_ = ResizedLocked(Checked(layout));
}

void Tensor::Reshape(std::span<const int> shape) {
  const std::scoped_lock lock(mutex_);
  view_ = view_.Reshaped(shape);
}

void Tensor::CopyFrom(const View& source) {
  const std::scoped_lock lock(mutex_);
  const LiteLayout& own = view_.layout;
  Require(source.layout.ndim > 0, "the source of a copy has no layout");
  if (own.ndim > 0 && own.data_type != source.layout.data_type)
    Fail("cannot copy ", Describe(source.layout), " to ", Describe(own), ": the types differ");
  if (!view_.is_contiguous() && !SameShape(own, source.layout))
    Fail("cannot copy ", Describe(source.layout), " to a strided view of ", Describe(own));
  View target = view_.is_contiguous() ? ResizedLocked(source.layout) : view_;
  Require(!target.is_contiguous() || !source.is_contiguous() || !MayOverlap(target, source),
          "the source and the destination of a copy overlap");
  Copy(target, source);
  view_ = std::move(target);
}

}  // namespace relite::lite
