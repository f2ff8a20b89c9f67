#include "dnn/ops/conv_transpose.h"

namespace relite {
namespace {

const RegisterOps<ConvTranspose> kOps;

// The window's own entries, checked. Both extents are kUnknown.
std::vector<WindowAxis> UnsettledAxes(const ConvTranspose& op, const Dims& filter) {
  return op.window.Resolve(Dims::Filled(filter.size(), kUnknown), filter.Sub(2, filter.size()));
}

int64_t Reached(const WindowAxis& axis, int64_t x) {
  return CheckedAdd(CheckedMul(x - 1, axis.stride),
                    CheckedAdd(CheckedMul(axis.size - 1, axis.dilation), 1));
}

int64_t OutputPadding(const ConvTranspose& op, int axis) {
  return op.output_padding.empty() ? 0 : op.output_padding[axis];
}

}  // namespace

std::vector<WindowAxis> ConvTranspose::Axes(const Dims& x, const Dims& filter,
                                            const Dims& y) const {
  std::vector<WindowAxis> axes = UnsettledAxes(*this, filter);
  for (int i = 0; i < std::ssize(axes); ++i) {
    WindowAxis& axis = axes[i];
    axis.input = y[2 + i];
    axis.output = x[2 + i];
    const int64_t cut = Reached(axis, axis.output) - axis.input;
    if (window.padding != Window::Padding::kExplicit) {
      const int64_t total = std::max<int64_t>(CheckedAdd(cut, OutputPadding(*this, i)), 0);
      axis.pad_begin =
          window.padding == Window::Padding::kSameUpper ? total / 2 : total - total / 2;
    }
    axis.pad_end = cut - axis.pad_begin;
  }
  return axes;
}

TensorType ConvTranspose::Infer(Operands inputs) const {
  const Operand& x = inputs[0];
  const Operand& filter = inputs[1];
  const Operands numbers(inputs.data(), std::min(inputs.size(), kSizeInput));
  const DType dtype = CommonDType(numbers);
  RequireFloat(dtype);
  Require(x.rank() >= 3 && filter.rank() == x.rank(),
          "expected an input and a filter of one rank, at least 3, got ", x.type(), " and ",
          filter.type());
  Require(MayEqual(x.shape[1], filter.shape[0]), "expected ", filter.shape[0],
          " input channels, got ", x.type());
  Require(groups > 0 && (filter.shape[0] == kUnknown || filter.shape[0] % groups == 0),
          "the filter ", filter.type(), " does not divide into ", groups, " groups");
  const int rank = x.rank() - 2;
  Require(output_padding.empty() || output_padding.size() == rank, "output_padding ",
          output_padding, " needs one entry for each of ", rank, " spatial axes");
  const bool sized = inputs.has(kSizeInput);
  Dims wanted = Dims::Filled(rank, kUnknown);
  if (sized && inputs[kSizeInput].value) {
    wanted = inputs[kSizeInput].value.ToDims();
    Require(wanted.size() == rank && std::ranges::min(wanted) > 0, "the size ", wanted,
            " does not suit ", x.type());
  }

  const int64_t channels =
      filter.shape[1] == kUnknown ? kUnknown : CheckedMul(filter.shape[1], groups);
  Dims shape = {x.shape[0], channels};
  const std::vector<WindowAxis> axes = UnsettledAxes(*this, filter.shape);
  for (int i = 0; i < rank; ++i) {
    const WindowAxis& axis = axes[i];
    const int64_t extent = x.shape[2 + i];
    const int64_t extra = OutputPadding(*this, i);
    Require(axis.size != 0, "a window cannot have size 0");
    Require(extent != 0, "the input ", x.type(), " has no pixels");
    Require(0 <= extra && extra < std::max(axis.stride, axis.dilation), "output_padding ",
            output_padding, " must be smaller than the stride or the dilation");
    if (extent != kUnknown && axis.size != kUnknown) {
      const int64_t whole = CheckedAdd(Reached(axis, extent), extra);
      if (!sized) {
        wanted[i] = window.padding == Window::Padding::kExplicit
                        ? whole - axis.pad_begin - axis.pad_end
                        : CheckedMul(extent, axis.stride);
        Require(wanted[i] > 0, "the padding leaves nothing of an extent of ", whole);
      }
    }
    shape.push_back(wanted[i]);
  }
  return InferEpilogue(numbers, {dtype, shape}, channels, activation);
}

double ConvTranspose::Flops(Operands inputs, Operands) const {
  const Dims& filter = inputs[1].shape;
  return 2.0 * inputs[0].count() * ElementCount(filter.Sub(1, filter.size()));
}

}  // namespace relite
