#include "dnn/ops/scatter.h"

#include <cstring>

#include "dnn/naive/copy.h"
#include "dnn/naive/indices.h"
#include "dnn/naive/reference.h"
#include "dnn/naive/scatter_mode.h"

namespace relite::naive {
namespace {

// For each element of the indices, the offset that it names in an x with `strides`.
std::vector<int64_t> ElementOffsets(const Call& call, int64_t given_axis, const Dims& strides) {
  const Dims& shape = call.inputs[0].shape;
  const Operand& indices = call.inputs[1];
  const int axis = NormalizeAxis(given_axis, shape.size());
  std::vector<int64_t> offsets = call.Read<int64_t>(1);
  auto offset = offsets.begin();
  ForEachIndex(indices.shape, [&](const Dims& place) {
    const int64_t index = CheckedIndex(*offset, shape[axis], indices.dtype);
    *offset++ = OffsetOf(place, strides) + (index - place[axis]) * strides[axis];
  });
  return offsets;
}

// For each place that the indices hold, the offset of its slab in an x with `strides`.
std::vector<int64_t> SlabOffsets(const Call& call, int batch_axes, const Dims& strides) {
  const Dims& shape = call.inputs[0].shape;
  const Operand& indices = call.inputs[1];
  const std::vector<int64_t> values = call.Read<int64_t>(1);
  auto value = values.begin();
  std::vector<int64_t> offsets;
  ForEachIndex(indices.shape.Sub(0, indices.rank() - 1), [&](const Dims& row) {
    int64_t offset = 0;
    for (int axis = 0; axis < batch_axes + indices.shape.back(); ++axis) {
      offset +=
          strides[axis] *
          (axis < batch_axes ? row[axis] : CheckedIndex(*value++, shape[axis], indices.dtype));
    }
    offsets.push_back(offset);
  });
  return offsets;
}

void RunGatherElements(const Call& call) {
  const Operand& y = call.outputs[0];
  const int64_t size = SizeOf(y.dtype);
  const std::vector<int64_t> offsets =
      ElementOffsets(call, call.op.Get<GatherElements>().axis, call.inputs[0].strides);
  auto offset = offsets.begin();
  ForEachIndex(y.shape, [&](const Dims& place) {
    std::memcpy(call.args.output<std::byte>() + OffsetOf(place, y.strides) * size,
                call.args.input<std::byte>(0) + *offset++ * size, size);
  });
}

void RunGatherND(const Call& call) {
  const Operand& x = call.inputs[0];
  const Operand& y = call.outputs[0];
  const int64_t size = SizeOf(y.dtype);
  const int outer = call.inputs[1].rank() - 1;
  const TensorType slab = {y.dtype, y.shape.Sub(outer, y.rank())};
  const Dims x_strides = x.strides.Sub(x.rank() - slab.rank(), x.rank());
  const Dims y_strides = y.strides.Sub(outer, y.rank());
  const std::vector<int64_t> offsets =
      SlabOffsets(call, static_cast<int>(call.op.Get<GatherND>().batch_axes), x.strides);
  auto offset = offsets.begin();
  ForEachIndex(y.shape.Sub(0, outer), [&](const Dims& row) {
    CopyStrided(slab, call.args.input<std::byte>(0) + *offset++ * size, x_strides,
                call.args.output<std::byte>() + OffsetOf(row, y.strides) * size, y_strides);
  });
}

// Each of the row-major `offsets` takes an equal share of the updates.
void Scatter(const Call& call, ScatterMode mode, const std::vector<int64_t>& offsets) {
  VisitWide(call.inputs[0].dtype, [&]<typename T>(T) {
    std::vector<T> y = call.Read<T>(0);
    const std::vector<T> updates = call.Read<T>(2);
    const size_t share = offsets.empty() ? 0 : updates.size() / offsets.size();
    auto update = updates.begin();
    for (const int64_t offset : offsets) {
      for (T& value : std::span(y).subspan(offset, share)) value = Combine(mode, value, *update++);
    }
    call.Write(y);
  });
}

void RunScatterElements(const Call& call) {
  const auto& op = call.op.Get<ScatterElements>();
  Scatter(call, op.reduction, ElementOffsets(call, op.axis, RowMajorStrides(call.inputs[0].shape)));
}

void RunScatterND(const Call& call) {
  Scatter(call, call.op.Get<ScatterND>().reduction,
          SlabOffsets(call, 0, RowMajorStrides(call.inputs[0].shape)));
}

// Copies single steps of single sequences from an input to the output.
struct StepCopier {
  const Call& call;
  int input, batch_axis, time_axis;

  void operator()(int64_t sequence, int64_t from_step, int64_t to_step) const {
    const Operand& x = call.inputs[input];
    const Operand& y = call.outputs[0];
    TensorType slab = x;
    slab.shape[batch_axis] = slab.shape[time_axis] = 1;
    const auto start = [&](const Dims& strides, int64_t step) {
      return (sequence * strides[batch_axis] + step * strides[time_axis]) * SizeOf(x.dtype);
    };
    CopyStrided(slab, call.args.input<std::byte>(input) + start(x.strides, from_step), x.strides,
                call.args.output<std::byte>() + start(y.strides, to_step), y.strides);
  }
};

void RunTensorScatter(const Call& call) {
  const auto& op = call.op.Get<TensorScatter>();
  const Operand& cache = call.inputs[0];
  const int axis = NormalizeAxis(op.axis, cache.rank());
  const int64_t capacity = cache.shape[axis];
  const int64_t length = call.inputs[1].shape[axis];
  const std::vector<int64_t> starts =
      call.inputs.has(2) ? call.Read<int64_t>(2) : std::vector<int64_t>(cache.shape[0]);
  CopyStrided(cache, call.args.input<std::byte>(0), cache.strides, call.args.output<std::byte>(),
              call.outputs[0].strides);
  const StepCopier copy = {call, 1, 0, axis};
  for (int64_t sequence = 0; sequence < cache.shape[0]; ++sequence) {
    const int64_t start = starts[sequence];
    Require(start >= 0 && (op.circular || start <= capacity - length), length, " steps from index ",
            start, " are out of range for a cache of ", capacity);
    for (int64_t step = 0; step < length; ++step) {
      copy(sequence, step, (start % capacity + step) % capacity);
    }
  }
}

void RunReverseSequence(const Call& call) {
  const int time_axis = call.op.Get<ReverseSequence>().batch_first ? 1 : 0;
  const int64_t steps = call.inputs[0].shape[time_axis];
  const std::vector<int64_t> lengths = call.Read<int64_t>(1);
  const StepCopier copy = {call, 0, 1 - time_axis, time_axis};
  for (int64_t sequence = 0; sequence < std::ssize(lengths); ++sequence) {
    const int64_t length = lengths[sequence];
    Require(0 <= length && length <= steps, "length ", length, " is out of range for ", steps,
            " steps");
    for (int64_t step = 0; step < steps; ++step) {
      copy(sequence, step < length ? length - 1 - step : step, step);
    }
  }
}

const Register<GatherElements> kGatherElements(Reference<RunGatherElements>());
const Register<GatherND> kGatherND(Reference<RunGatherND>());
const Register<ScatterElements> kScatterElements(Reference<RunScatterElements>());
const Register<ScatterND> kScatterND(Reference<RunScatterND>());
const Register<TensorScatter> kTensorScatter(Reference<RunTensorScatter>());
const Register<ReverseSequence> kReverseSequence(Reference<RunReverseSequence>());

}  // namespace
}  // namespace relite::naive
