// The operators that only move elements.
#include "dnn/naive/copy.h"

#include <cstring>

#include "dnn/naive/indices.h"
#include "dnn/naive/reference.h"
#include "dnn/ops/elemwise.h"
#include "dnn/ops/reshape.h"
#include "dnn/ops/slice.h"

namespace relite::naive {

void CopyStrided(const TensorType& type, const std::byte* from, const Dims& from_strides,
                 std::byte* to, const Dims& to_strides) {
  const int64_t size = SizeOf(type.dtype);
  // The innermost axes that have no gaps on either side move as one run.
  int outer = type.rank();
  int64_t run = 1;
  for (; outer > 0; --outer) {
    const int64_t extent = type.shape[outer - 1];
    if (extent != 1 && (from_strides[outer - 1] != run || to_strides[outer - 1] != run)) break;
    run *= extent;
  }
  if (run == 0) return;
  if (outer == 0) return static_cast<void>(std::memcpy(to, from, run * size));
  const int last = outer - 1;
  ForEachIndex(type.shape.Sub(0, last), [&](const Dims& index) {
    const int64_t source = OffsetOf(index, from_strides);
    const int64_t target = OffsetOf(index, to_strides);
    for (int64_t i = 0; i < type.shape[last]; ++i) {
      std::memcpy(to + (target + i * to_strides[last]) * size,
                  from + (source + i * from_strides[last]) * size, run * size);
    }
  });
}

namespace {

void RunCopy(const Call& call) {
  CopyStrided(call.inputs[0], call.args.input<std::byte>(0), call.inputs[0].strides,
              call.args.output<std::byte>(), call.outputs[0].strides);
}

void RunConcat(const Call& call) {
  const Operand& y = call.outputs[0];
  const int axis = NormalizeAxis(call.op.Get<Concat>().axis, y.rank());
  int64_t first = 0;
  for (int i = 0; i < call.inputs.size(); ++i) {
    const Operand& x = call.inputs[i];
    CopyStrided(x, call.args.input<std::byte>(i), x.strides,
                call.args.output<std::byte>() + first * y.strides[axis] * SizeOf(y.dtype),
                y.strides);
    first += x.shape[axis];
  }
}

void RunGather(const Call& call) {
  const Operand& x = call.inputs[0];
  const Operand& y = call.outputs[0];
  const Dims& index_shape = call.inputs[1].shape;
  const int axis = NormalizeAxis(call.op.Get<Gather>().axis, x.rank());
  const int64_t extent = x.shape[axis];
  const int64_t size = SizeOf(x.dtype);

  // One index selects a slab: x without that axis, which is y without the indices' axes.
  const auto without = [axis](const Dims& dims, int count) {
    Dims rest = dims.Sub(0, axis);
    for (int i = axis + count; i < dims.size(); ++i) rest.push_back(dims[i]);
    return rest;
  };
  const TensorType slab = {x.dtype, without(x.shape, 1)};
  const Dims x_strides = without(x.strides, 1);
  const Dims y_strides = without(y.strides, index_shape.size());
  const Dims index_strides = y.strides.Sub(axis, axis + index_shape.size());

  const std::vector<int64_t> indices = call.Read<int64_t>(1);
  auto index = indices.begin();
  ForEachIndex(index_shape, [&](const Dims& place) {
    const int64_t row = CheckedIndex(*index, extent, call.inputs[1].dtype);
    CopyStrided(slab, call.args.input<std::byte>(0) + row * x.strides[axis] * size, x_strides,
                call.args.output<std::byte>() + OffsetOf(place, index_strides) * size, y_strides);
    ++index;
  });
}

void RunShape(const Call& call) {
  const Dims extents = call.op.Get<Shape>().Extents(call.inputs[0].shape);
  call.Write(std::vector<int64_t>(extents.begin(), extents.end()));
}

const Register<Copy> kCopy(Reference<RunCopy>());
const Register<Concat> kConcat(Reference<RunConcat>());
const Register<Gather> kGather(Reference<RunGather>());
const Register<Shape> kShape(Reference<RunShape>());

}  // namespace
}  // namespace relite::naive
