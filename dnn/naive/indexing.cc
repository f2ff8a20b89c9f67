#include "dnn/ops/indexing.h"

#include <cstring>

#include "dnn/naive/copy.h"
#include "dnn/naive/indices.h"
#include "dnn/naive/reference.h"
#include "dnn/naive/scatter_mode.h"
#include "dnn/ops/slice.h"

namespace relite::naive {
namespace {

struct Selected {
  Dims shape;
  std::vector<int64_t> offsets;  // Of each element, in an x with the given strides.
};

// The indices are the inputs from `first` on.
Selected Locate(const Call& call, const AxisIndices& op, int first, const Dims& strides) {
  const Operand& x = call.inputs[0];
  const Operands indices(call.inputs.begin() + first, call.inputs.end());
  const AxisIndices::Selection selection = op.Select(x, indices);
  const Dims axes = NormalizeAxes(op.axes, x.rank());
  Dims steps = Dims::Filled(selection.shape.size(), 0);
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (!axes.contains(axis)) steps[selection.of_x[axis]] = strides[axis];
  }
  std::vector<int64_t> offsets;
  ForEachIndex(selection.shape,
               [&](const Dims& place) { offsets.push_back(OffsetOf(place, steps)); });

  for (int i = 0; i < axes.size(); ++i) {
    Operand spread = {{indices[i].dtype, Dims::Filled(steps.size(), 1)},
                      Dims::Filled(steps.size(), 0)};
    for (int axis = 0; axis < indices[i].rank(); ++axis) {
      spread.shape[selection.of_indices[i][axis]] = indices[i].shape[axis];
      spread.strides[selection.of_indices[i][axis]] = indices[i].strides[axis];
    }
    auto offset = offsets.begin();
    for (const int64_t index :
         Load<int64_t>(spread, call.args.input<void>(first + i), selection.shape)) {
      *offset++ += strides[axes[i]] * CheckedIndex(index, x.shape[axes[i]], spread.dtype);
    }
  }
  return {selection.shape, std::move(offsets)};
}

// Copies to each place of the output the element of input 0 at `offset_for(place)`.
template <typename OffsetFor>
void Collect(const Call& call, const OffsetFor& offset_for) {
  const Operand& y = call.outputs[0];
  const int64_t size = SizeOf(y.dtype);
  ForEachIndex(y.shape, [&](const Dims& place) {
    std::memcpy(call.args.output<std::byte>() + OffsetOf(place, y.strides) * size,
                call.args.input<std::byte>(0) + offset_for(place) * size, size);
  });
}

void RunGatherAxes(const Call& call) {
  const Selected selected = Locate(call, call.op.Get<GatherAxes>(), 1, call.inputs[0].strides);
  auto offset = selected.offsets.begin();
  Collect(call, [&](const Dims&) { return *offset++; });
}

void RunScatterAxes(const Call& call) {
  const auto& op = call.op.Get<ScatterAxes>();
  const Selected selected = Locate(call, op, 2, RowMajorStrides(call.inputs[0].shape));
  VisitWide(call.inputs[0].dtype, [&]<typename T>(T) {
    std::vector<T> y = call.Read<T>(0);
    auto offset = selected.offsets.begin();
    for (const T update : call.Read<T>(1, selected.shape)) {
      T& value = y[*offset++];
      value = Combine(op.reduction, value, update);
    }
    call.Write(y);
  });
}

void RunScatterSlice(const Call& call) {
  const Operand& y = call.outputs[0];
  auto* data = call.args.output<std::byte>();
  CopyStrided(y, call.args.input<std::byte>(0), call.inputs[0].strides, data, y.strides);
  const Operand of_output[] = {y, call.inputs[1], call.inputs[2], call.inputs[3], call.inputs[4]};
  const TensorType slice = Slice{}.Infer(of_output);
  const View view = Slice::ViewOf(of_output, 0, slice.shape).value_or(View());
  const Operand& updates = call.inputs[ScatterSlice::kUpdatesInput];
  CopyStrided(slice, call.args.input<std::byte>(ScatterSlice::kUpdatesInput),
              BroadcastStrides(updates.shape, updates.strides, slice.shape),
              data + view.offset * SizeOf(y.dtype), view.strides);
}

bool Holds(TakeWhere::Mode mode, double element, double value, double epsilon) {
  switch (mode) {
    case TakeWhere::Mode::kEqual:
      return std::abs(element - value) < epsilon;
    case TakeWhere::Mode::kNotEqual:
      return !Holds(TakeWhere::Mode::kEqual, element, value, epsilon);
    case TakeWhere::Mode::kLess:
      return element < value;
    case TakeWhere::Mode::kLessEqual:
      return element <= value;
    case TakeWhere::Mode::kGreater:
      return element > value;
    case TakeWhere::Mode::kGreaterEqual:
      return element >= value;
  }
  return false;
}

double RoundedTo(DType dtype, double value) {
  const Operand scalar = Operand::Of(TensorType{dtype});
  uint64_t storage = 0;
  Store(std::vector{value}, scalar, &storage);
  return Load<double>(scalar, &storage, {}).front();
}

void RunTakeWhere(const Call& call) {
  const auto& op = call.op.Get<TakeWhere>();
  const DType mask_type = call.inputs[1].dtype;
  const double value = RoundedTo(mask_type, op.value);
  const double epsilon = IsFloat(mask_type) ? op.epsilon : 0.5;
  const std::vector<double> mask = call.Read<double>(1);
  std::vector<int64_t> positions(mask.size());
  int64_t count = 0;
  VisitWide(call.inputs[0].dtype, [&]<typename T>(T) {
    std::vector<T> x = call.Read<T>(0);
    for (int64_t i = 0; i < std::ssize(mask); ++i) {
      if (!Holds(op.mode, mask[i], value, epsilon)) continue;
      x[count] = x[i];
      positions[count++] = i;
    }
    std::fill(x.begin() + count, x.end(), 0);
    call.Write(x);
  });
  Store(positions, call.outputs[1], call.args.output<void>(1));
  Store(std::vector{count}, call.outputs[2], call.args.output<void>(2));
}

void RunDiag(const Call& call) {
  const int64_t offset = call.op.Get<Diag>().offset;
  const Dims start = {std::max<int64_t>(-offset, 0), std::max<int64_t>(offset, 0)};
  const Operand& x = call.inputs[0];
  if (x.rank() == 2) {
    return Collect(call, [&](const Dims& place) {
      return OffsetOf({start[0] + place[0], start[1] + place[0]}, x.strides);
    });
  }
  VisitWide(x.dtype, [&]<typename T>(T) {
    const int64_t side = call.outputs[0].shape[0];
    const std::vector<T> diagonal = call.Read<T>(0);
    std::vector<T> y(call.outputs[0].count());
    for (int64_t i = 0; i < x.count(); ++i) y[(start[0] + i) * side + start[1] + i] = diagonal[i];
    call.Write(y);
  });
}

void RunRepeat(const Call& call) {
  const Dims counts = call.inputs[1].value.ToDims();
  Collect(call, [&](Dims place) {
    for (int axis = 0; axis < place.size(); ++axis) place[axis] /= counts[axis];
    return OffsetOf(place, call.inputs[0].strides);
  });
}

const Register<GatherAxes> kGatherAxes(Reference<RunGatherAxes>());
const Register<ScatterAxes> kScatterAxes(Reference<RunScatterAxes>());
const Register<ScatterSlice> kScatterSlice(Reference<RunScatterSlice>());
const Register<TakeWhere> kTakeWhere(Reference<RunTakeWhere>());
const Register<Diag> kDiag(Reference<RunDiag>());
const Register<Repeat> kRepeat(Reference<RunRepeat>());

}  // namespace
}  // namespace relite::naive
