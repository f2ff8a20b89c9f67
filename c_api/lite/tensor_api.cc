// The entry points of tensor_c.h.

#include <vector>

#include "c_api/lite/tensor.h"

using namespace relite::lite;

namespace {

std::shared_ptr<Tensor> Find(LiteTensor tensor) { return Handles<Tensor>().Find(tensor); }

LiteTensor Publish(const Place& place, View view, bool is_slice = false) {
  return Handles<Tensor>().Add(std::make_shared<Tensor>(place, std::move(view), is_slice));
}

View ViewWithLayout(const Tensor& tensor) {
  View view = tensor.view();
  Require(view.layout.ndim > 0, "the tensor has no layout");
  return view;
}

template <typename T, typename Get>
int Report(LiteTensor tensor, T* result, const Get& get) {
  return Guard([&] {
    T& out = Need(result, "result");
    out = get(*Find(tensor));
  });
}

}  // namespace

const LiteLayout default_layout = {.data_type = LITE_FLOAT};
const LiteTensorDesc default_desc = {.layout = {.data_type = LITE_FLOAT}, .device_type = LITE_CPU};

int LITE_make_tensor(LiteTensorDesc description, LiteTensor* tensor) {
  return Guard([&] {
    LiteTensor& out = Need(tensor, "tensor");
    const Place place = {description.device_type, description.device_id,
                         description.is_pinned_host != 0};
    RequireAvailable(place);
    RequireUnambiguous(description.layout.data_type, LITE_FLOAT);
    out = Publish(place, View::Fresh(place.memory(), Checked(description.layout)));
  });
}

int LITE_destroy_tensor(LiteTensor tensor) {
  return Guard([&] { Handles<Tensor>().Remove(tensor); });
}

int LITE_set_tensor_layout(LiteTensor tensor, LiteLayout layout) {
  return Guard([&] { Find(tensor)->SetLayout(layout); });
}

int LITE_reset_tensor_memory(LiteTensor tensor, void* data, size_t bytes) {
  return Guard([&] {
    const auto self = Find(tensor);
    const View view = ViewWithLayout(*self);
    Require(data != nullptr, "the argument `data` is null");
    Require(bytes >= size_t(ByteCount(view.layout)), "the tensor needs ", ByteCount(view.layout),
            " bytes, but the memory has ", bytes);
    self->Assign(View::Borrowed(self->place().memory(), view.layout, data));
  });
}

int LITE_reset_tensor(LiteTensor tensor, LiteLayout layout, void* data) {
  return Guard([&] {
    const auto self = Find(tensor);
    Require(data != nullptr, "the argument `data` is null");
    Require(layout.ndim > 0, "the layout is empty");
    RequireUnambiguous(layout.data_type, self->view().layout.data_type);
    self->Assign(View::Borrowed(self->place().memory(), Checked(layout), data));
  });
}

int LITE_tensor_reshape(LiteTensor tensor, const int* shape, int ndim) {
  return Guard([&] { Find(tensor)->Reshape(NeedList(shape, std::max(ndim, 0), "shape")); });
}

int LITE_tensor_slice(LiteTensor tensor, const size_t* start, const size_t* end, const size_t* step,
                      size_t count, LiteTensor* slice) {
  return Report(tensor, slice, [&](const Tensor& self) {
    View view = ViewWithLayout(self);
    Require(count <= view.layout.ndim, "cannot slice ", count, " axes of ", view.layout.ndim);
    const auto starts = NeedList(start, count, "start");
    const auto ends = NeedList(end, count, "end");
    for (size_t axis = 0; axis < count; ++axis)
      view = view.Sliced(axis, starts[axis], ends[axis], step != nullptr ? step[axis] : 1);
    view.capacity = std::min(view.capacity, ByteCount(view.layout));
    return Publish(self.place(), std::move(view), true);
  });
}

int LITE_tensor_fill_zero(LiteTensor tensor) {
  return Guard([&] { FillZero(ViewWithLayout(*Find(tensor))); });
}

int LITE_tensor_copy(LiteTensor destination, LiteTensor source) {
  return Guard([&] { Find(destination)->CopyFrom(Find(source)->view()); });
}

int LITE_tensor_share_memory_with(LiteTensor destination, LiteTensor source) {
  return Guard([&] {
    const auto self = Find(destination);
    View view = ViewWithLayout(*Find(source));
    const DLDevice own = self->place().memory();
    Require(view.on_host()
                ? own.device_type != kDLCUDA
                : own.device_type == kDLCUDA && own.device_id == view.storage->device().device_id,
            "tensors on different devices cannot share memory");
    view.data();
    self->Assign(std::move(view));
  });
}

int LITE_tensor_concat(LiteTensor* tensors, int count, int axis, LiteDeviceType device_type,
                       int device_id, LiteTensor* result) {
  return Guard([&] {
    LiteTensor& out = Need(result, "result");
    Require(count >= 0, "cannot join ", count, " tensors");
    std::vector<View> parts;
    parts.reserve(count);
    for (LiteTensor part : NeedList(tensors, count, "tensors")) parts.push_back(Find(part)->view());
    const Place first = parts.empty() ? Place() : Find(tensors[0])->place();
    const Place place = {device_type != LITE_DEVICE_DEFAULT ? device_type : first.reported_type(),
                         device_id != -1 ? device_id : first.id};
    RequireAvailable(place);
    View joined =
        View::Fresh(place.memory(), parts.empty() ? default_layout : JoinedLayout(parts, axis));
    Join(joined, parts, axis);
    out = Publish(place, std::move(joined));
  });
}

int LITE_get_tensor_memory(LiteTensor tensor, void** data) {
  return LITE_get_tensor_memory_with_index(tensor, nullptr, 0, data);
}

int LITE_get_tensor_memory_with_index(LiteTensor tensor, const size_t* index, size_t count,
                                      void** data) {
  return Report(tensor, data, [&](const Tensor& self) {
    return self.view().AddressOf(NeedList(index, count, "index"));
  });
}

int LITE_get_tensor_total_size_in_byte(LiteTensor tensor, size_t* bytes) {
  return Report(tensor, bytes, [](const Tensor& self) { return ByteCount(self.view().layout); });
}

int LITE_get_tensor_layout(LiteTensor tensor, LiteLayout* layout) {
  return Report(tensor, layout, [](const Tensor& self) { return self.view().layout; });
}

int LITE_get_tensor_device_type(LiteTensor tensor, LiteDeviceType* device_type) {
  return Report(tensor, device_type,
                [](const Tensor& self) { return self.place().reported_type(); });
}

int LITE_get_tensor_device_id(LiteTensor tensor, int* device_id) {
  return Report(tensor, device_id, [](const Tensor& self) { return self.place().id; });
}

int LITE_is_pinned_host(LiteTensor tensor, int* is_pinned_host) {
  return Report(tensor, is_pinned_host, [](const Tensor& self) { return self.place().pinned; });
}

int LITE_is_memory_continue(LiteTensor tensor, int* is_contiguous) {
  return Report(tensor, is_contiguous, [](const Tensor& self) {
    const View view = self.view();
    // MegEngine says no for a layout without elements.
    return view.layout.ndim == 0 || (ElementCount(view.layout) > 0 && view.is_contiguous());
  });
}
