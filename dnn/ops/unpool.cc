#include "dnn/ops/unpool.h"

namespace relite {
namespace {

const RegisterOps<MaxUnpool, Col2Im, SlidingWindows, SlidingWindowsTranspose> kOps;

}  // namespace

Dims MaxUnpool::IndexedShape(const Dims& x) const {
  Require(window.padding == Window::Padding::kExplicit, "the padding must be explicit");
  std::vector<WindowAxis> axes = window.Resolve(Dims::Filled(x.size(), kUnknown), size);
  for (int i = 0; i < size.size(); ++i) {
    WindowAxis& axis = axes[i];
    Require(axis.size > 0, "a window cannot have size ", size);
    if (x[2 + i] == kUnknown) continue;
    const int64_t last =
        CheckedAdd(CheckedMul(x[2 + i] - 1, axis.stride), CheckedMul(axis.size - 1, axis.dilation));
    axis.output = CheckedAdd(last, 1 - axis.pad_begin - axis.pad_end);
    Require(axis.output >= 0, "the padding leaves nothing of an extent of ", last + 1);
  }
  return WindowedShape(x[0], x[1], axes);
}

TensorType MaxUnpool::Infer(Operands inputs) const {
  const Operand& x = inputs[0];
  const Operand& indices = inputs[1];
  Require(IsInteger(indices.dtype) && MayEqual(indices.type(), {indices.dtype, x.shape}),
          "the indices ", indices.type(), " do not suit ", x.type());
  const Dims least = IndexedShape(x.shape);
  if (!inputs.has(2)) return {x.dtype, least};
  if (!inputs[2].value) return {x.dtype, Dims::Filled(x.rank(), kUnknown)};
  const Dims wanted = inputs[2].value.ToDims();
  Require(std::ranges::equal(wanted, least, std::greater_equal()) && !wanted.contains(kUnknown),
          "the shape ", wanted, " does not hold ", least);
  return {x.dtype, wanted};
}

TensorType Col2Im::Infer(Operands inputs) const {
  const Operand& x = inputs[0];
  Require(x.rank() == 3, "expected an input of rank 3, got ", x.type());
  const int64_t rank = inputs[1].count();
  if (rank == kUnknown) return TensorType::Unranked(x.dtype);
  Dims shape = Dims::Filled(CheckedAdd(rank, 2), kUnknown);
  shape[0] = x.shape[0];
  if (!inputs[1].value || !inputs[2].value) return {x.dtype, shape};

  const Dims image = inputs[1].value.ToDims();
  const Dims size = inputs[2].value.ToDims();
  Require(!image.empty() && std::ranges::min(image) >= 0 && !size.contains(kUnknown),
          "an image of ", image, " cannot have windows of size ", size);
  std::ranges::copy(image, shape.begin() + 2);
  const int64_t windows = ElementCount(WindowedShape(1, 1, window.Resolve(shape, size)));
  const int64_t taps = ElementCount(size);
  Require(MayEqual(x.shape[2], windows) && (x.shape[1] == kUnknown || x.shape[1] % taps == 0),
          "expected ", windows, " windows of ", taps, " taps, got ", x.type());
  if (x.shape[1] != kUnknown) shape[1] = x.shape[1] / taps;
  return {x.dtype, shape};
}

TensorType SlidingWindows::Infer(Operands inputs) const {
  const Operand& x = inputs[0];
  const std::vector<WindowAxis> axes = Axes(x.shape);
  Require(std::ranges::min(size) > 0, "a window cannot have size ", size);
  TensorType y = {x.dtype, WindowedShape(x.shape[0], x.shape[1], axes)};
  for (const int64_t extent : size) y.shape.push_back(extent);
  return y;
}

TensorType SlidingWindowsTranspose::Infer(Operands inputs) const {
  const Operand& windows = inputs[0];
  Require(windows.rank() > 2 && windows.dtype != DType::kBool, "cannot add up ", windows.type());
  Require(!image.empty() && std::ranges::min(image) >= 0, "an image cannot have size ", image);
  TensorType y = {windows.dtype, windows.shape.Sub(0, 2)};
  for (const int64_t extent : image) y.shape.push_back(extent);
  const TensorType expected = forward.Infer(std::array{Operand::Of(y)});
  Require(MayEqual(windows.type(), expected), "expected windows of ", expected, ", got ",
          windows.type());
  return y;
}

}  // namespace relite
