#include "dnn/ops/slice.h"

#include <numeric>

#include "dnn/ops/checks.h"

namespace relite {
namespace {

const RegisterOps<Slice, Split, Concat, Gather> kOps;

enum SliceInput { kBegin = 1, kEnd, kAxes, kStep };

struct Range {
  int axis;
  int64_t first, count, step;  // `count` is kUnknown if the axis's extent is.
};

Range Clamped(int axis, int64_t extent, int64_t begin, int64_t end, int64_t step) {
  Require(step != 0, "a slice's step cannot be 0");
  if (extent <= 0) return {axis, 0, extent, 1};
  if (begin < 0) begin += extent;
  if (end < 0) end += extent;
  step = std::clamp(step, -extent, extent);  // A longer one selects the same single element.
  begin = std::clamp<int64_t>(begin, 0, step > 0 ? extent : extent - 1);
  end = std::clamp<int64_t>(end, -1, extent);
  const int64_t distance = step > 0 ? end - begin : begin - end;
  if (distance <= 0) return {axis, 0, 0, 1};
  return {axis, begin, CeilDiv(distance, std::abs(step)), step};
}

std::vector<Range> Ranges(Operands inputs) {
  const Dims& shape = inputs[0].shape;
  const Dims begin = inputs[kBegin].value.ToDims();
  const Dims end = inputs[kEnd].value.ToDims();
  const Dims axes = NormalizeAxes(
      inputs.has(kAxes) ? inputs[kAxes].value.ToDims() : RowMajorOrder(begin.size()), shape.size());
  const Dims step =
      inputs.has(kStep) ? inputs[kStep].value.ToDims() : Dims::Filled(begin.size(), 1);
  Require(end.size() == begin.size() && axes.size() == begin.size() && step.size() == begin.size(),
          "a slice's begin, end, axes and step must have one length");
  std::vector<Range> ranges;
  ranges.reserve(begin.size());
  for (int i = 0; i < begin.size(); ++i) {
    ranges.push_back(Clamped(static_cast<int>(axes[i]), shape[axes[i]], begin[i], end[i], step[i]));
  }
  return ranges;
}

std::vector<int64_t> PartSizes(const Split& op, Operands inputs) {
  const int64_t extent = inputs[0].shape[NormalizeAxis(op.axis, inputs[0].rank())];
  std::vector<int64_t> sizes(op.parts, kUnknown);
  if (inputs.has(1) ? !inputs[1].value : extent == kUnknown) return sizes;
  if (inputs.has(1)) {
    sizes = inputs[1].value.ToInts();
  } else {
    std::ranges::fill(sizes, CeilDiv(extent, op.parts));
    sizes.back() = extent - sizes.front() * (op.parts - 1);
  }
  int64_t total = 0;
  for (const int64_t size : sizes) total = CheckedAdd(total, size);
  if (std::ssize(sizes) != op.parts || std::ranges::min(sizes) < 0 || !MayEqual(total, extent)) {
    Fail(ErrorCode::kInvalidArgument, "cannot split axis ", op.axis, " of ", inputs[0].type(),
         " into ", op.parts, " parts of sizes ", Join(sizes));
  }
  return sizes;
}

}  // namespace

TensorType Slice::Infer(Operands inputs) const {
  TensorType y = inputs[0];
  const auto known = [](const Operand& input) { return !input.present || input.value; };
  if (std::all_of(inputs.begin() + kBegin, inputs.end(), known)) {
    for (const Range& range : Ranges(inputs)) y.shape[range.axis] = range.count;
    return y;
  }
  const bool axes_known = inputs.has(kAxes) && inputs[kAxes].value;
  for (const int64_t axis : axes_known ? inputs[kAxes].value.ToDims() : RowMajorOrder(y.rank())) {
    y.shape[NormalizeAxis(axis, y.rank())] = kUnknown;
  }
  return y;
}

std::optional<View> Slice::ViewOf(Operands inputs, int, const Dims&) {
  View view = {0, inputs[0].strides};
  for (const Range& range : Ranges(inputs)) {
    view.offset += range.first * view.strides[range.axis];
    view.strides[range.axis] *= range.step;
  }
  return view;
}

std::vector<TensorType> Split::InferUnranked(Operands inputs) const {
  constexpr int64_t kMostParts = 1 << 16;
  Require(0 < parts && parts <= kMostParts, "cannot split into ", parts, " parts; the limit is ",
          kMostParts);
  return {static_cast<size_t>(parts), TensorType::Unranked(inputs[0].dtype)};
}

std::vector<TensorType> Split::Infer(Operands inputs) const {
  std::vector<TensorType> outputs = InferUnranked(inputs);
  const std::vector<int64_t> sizes = PartSizes(*this, inputs);
  for (size_t i = 0; i < outputs.size(); ++i) {
    outputs[i] = inputs[0];
    outputs[i].shape[NormalizeAxis(axis, inputs[0].rank())] = sizes[i];
  }
  return outputs;
}

std::optional<View> Split::ViewOf(Operands inputs, int output, const Dims&) const {
  // This is called for each part, so it must not list the sizes again. Infer has checked them.
  const Operand& x = inputs[0];
  const int along = NormalizeAxis(axis, x.rank());
  int64_t first = output * CeilDiv(x.shape[along], parts);
  if (inputs.has(1)) {
    const Tensor& given = inputs[1].value;
    const Tensor sizes =
        given.dtype() == DType::kI64 ? given : Tensor::FromInts({parts}, given.ToInts());
    first = std::reduce(sizes.data<int64_t>(), sizes.data<int64_t>() + output);
  }
  return View{first * x.strides[along], x.strides};
}

TensorType Concat::Infer(Operands inputs) const {
  TensorType y = {CommonDType(inputs), inputs[0].shape};
  const int joined = NormalizeAxis(axis, y.rank());
  for (const Operand& x : inputs.subspan(1)) {
    Require(x.present && x.rank() == y.rank(), "cannot join ", inputs);
    for (int i = 0; i < y.rank(); ++i) {
      if (i == joined) {
        const bool known = y.shape[i] != kUnknown && x.shape[i] != kUnknown;
        y.shape[i] = known ? CheckedAdd(y.shape[i], x.shape[i]) : kUnknown;
      } else {
        Require(MayEqual(y.shape[i], x.shape[i]), "cannot join ", inputs, " along axis ", axis);
        y.shape[i] = std::max(y.shape[i], x.shape[i]);
      }
    }
  }
  return y;
}

TensorType Gather::Infer(Operands inputs) const {
  const Operand& x = inputs[0];
  const Operand& indices = inputs[1];
  Require(IsInteger(indices.dtype), "the indices must be integers, got ", indices.dtype);
  const int gathered = NormalizeAxis(axis, x.rank());
  Require(x.shape[gathered] != 0 || indices.count() <= 0, "axis ", axis, " of ", x.type(),
          " is empty");
  Dims shape = x.shape.Sub(0, gathered);
  for (const int64_t extent : indices.shape) shape.push_back(extent);
  for (int i = gathered + 1; i < x.rank(); ++i) shape.push_back(x.shape[i]);
  return {x.dtype, shape};
}

}  // namespace relite
