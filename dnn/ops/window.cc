#include "dnn/ops/window.h"

namespace relite {
namespace {

// Far above any real window, and low enough that no product of two entries overflows.
constexpr int64_t kLargestEntry = int64_t{1} << 30;

Dims PerAxis(std::string_view name, const Dims& given, int rank, int64_t least) {
  if (given.empty()) return Dims::Filled(rank, least);
  Require(given.size() == rank, name, " ", given, " needs one entry for each of ", rank,
          " spatial axes");
  for (const int64_t entry : given) {
    Require(least <= entry && entry <= kLargestEntry, name, " ", given, " is out of range");
  }
  return given;
}

void SettleOutput(WindowAxis& axis, Window::Padding padding, bool ceil_mode) {
  Require(0 < axis.size && axis.size <= kLargestEntry, "a window cannot have size ", axis.size);
  if (padding != Window::Padding::kExplicit) {
    axis.output = CeilDiv(axis.input, axis.stride);
    const int64_t total =
        std::max<int64_t>(CheckedAdd((axis.output - 1) * axis.stride, axis.span()) - axis.input, 0);
    axis.pad_begin = padding == Window::Padding::kSameUpper ? total / 2 : total - total / 2;
    axis.pad_end = total - axis.pad_begin;
    return;
  }
  const int64_t padded = CheckedAdd(axis.input, axis.pad_begin + axis.pad_end);
  const int64_t room = CheckedAdd(padded - axis.span(), ceil_mode ? axis.stride - 1 : 0);
  Require(room >= 0, "a window that spans ", axis.span(), " does not fit an extent of ", padded);
  axis.output = room / axis.stride + 1;
  if (ceil_mode && axis.Position(axis.output - 1, 0) >= axis.input) --axis.output;
}

}  // namespace

std::vector<WindowAxis> Window::Resolve(const Dims& shape, const Dims& size, bool ceil_mode) const {
  const int rank = size.size();
  Require(rank > 0 && shape.size() == rank + 2, "a window of size ", size,
          " does not suit an input of rank ", shape.size());
  const Dims strides = PerAxis("stride", stride, rank, 1);
  const Dims dilations = PerAxis("dilation", dilation, rank, 1);
  const Dims begins = PerAxis("pad_begin", pad_begin, rank, 0);
  const Dims ends = PerAxis("pad_end", pad_end, rank, 0);
  std::vector<WindowAxis> axes;
  for (int i = 0; i < rank; ++i) {
    WindowAxis axis = {shape[2 + i], kUnknown,  size[i], strides[i],
                       dilations[i], begins[i], ends[i]};
    if (axis.input != kUnknown && axis.size != kUnknown) SettleOutput(axis, padding, ceil_mode);
    axes.push_back(axis);
  }
  return axes;
}

Dims WindowedShape(int64_t batch, int64_t channels, const std::vector<WindowAxis>& axes) {
  Dims shape = {batch, channels};
  for (const WindowAxis& axis : axes) shape.push_back(axis.output);
  return shape;
}

}  // namespace relite
