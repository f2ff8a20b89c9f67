// The element-wise operators that take their types at run time, one element per thread.
#include <bit>

#include "dnn/cuda/cost.h"
#include "dnn/cuda/elemwise/cast_kernel.h"
#include "dnn/cuda/elemwise/element_type.h"
#include "dnn/cuda/elemwise/integer_kernel.h"
#include "dnn/cuda/elemwise/range_kernel.h"
#include "dnn/cuda/launch.h"
#include "dnn/cuda/loop_nest.h"
#include "dnn/ops/elemwise.h"
#include "dnn/ops/generate.h"

namespace relite::cuda {
namespace {

// Narrow accesses and 64-bit arithmetic fall well short of the memory's rate.
double Cost(const Problem& problem) { return 2 * StreamingCost(problem); }

Kernel PrepareCast(const Problem& problem) {
  const Operand& y = problem.outputs[0];
  const CastElements prepared = {.to_type = ElementTypeOf(y.dtype),
                                 .from_type = ElementTypeOf(problem.inputs[0].dtype),
                                 .loops = ToLoops<2>(BroadcastNest(y, problem.inputs))};
  return [prepared, grid = GridForItems(problem.handle, y.count())](const Args& args) {
    CastElements body = prepared;
    body.to = args.output<void>();
    body.from = args.input<void>(0);
    Launch(args, grid, body);
  };
}

// The bits of a single number as float64, or as a 64-bit integer.
uint64_t WideBits(const Tensor& number) {
  return VisitDType(number.dtype(), [&]<typename T>(std::type_identity<T>) -> uint64_t {
    const T value = *number.data<T>();
    if constexpr (std::is_same_v<T, Bool>) {
      return value.byte;
    } else if constexpr (std::is_integral_v<T>) {
      return static_cast<uint64_t>(value);
    } else {
      return std::bit_cast<uint64_t>(static_cast<double>(value));
    }
  });
}

Kernel PrepareRange(const Problem& problem) {
  const Operand& y = problem.outputs[0];
  const RangeElements prepared = {
      .cast = {.to_type = ElementTypeOf(y.dtype),
               .from_type = ElementTypeOf(IsFloat(y.dtype) ? DType::kF64 : DType::kI64)},
      .start = WideBits(problem.inputs[0].value),
      .step = WideBits(problem.inputs[2].value),
      .count = y.count(),
      .stride = y.strides[0]};
  return [prepared, grid = GridForItems(problem.handle, y.count())](const Args& args) {
    RangeElements body = prepared;
    body.cast.to = args.output<void>();
    Launch(args, grid, body);
  };
}

Kernel PrepareIntegers(const Problem& problem) {
  const auto& op = problem.op.Get<Elemwise>();
  const Operand& y = problem.outputs[0];
  IntegerElemwise prepared = {
      .mode = ModeOf(op.mode),
      .relu = static_cast<bool>(op.activation),
      .is_signed = ElementTypeOf(problem.inputs.back().dtype).kind == ElementType::Kind::kSigned,
      .input_count = problem.inputs.size(),
      .output_type = ElementTypeOf(y.dtype),
      .loops = ToLoops<IntegerElemwise::kMostInputs + 1>(BroadcastNest(y, problem.inputs))};
  for (int i = 0; i < prepared.input_count; ++i)
    prepared.input_types[i] = ElementTypeOf(problem.inputs[i].dtype);
  return [prepared, grid = GridForItems(problem.handle, y.count())](const Args& args) {
    IntegerElemwise body = prepared;
    body.output = args.output<void>();
    std::copy_n(args.data, body.input_count, body.inputs);
    body.fault = StateOf(args.handle).fault;
    Launch(args, grid, body);
  };
}

const Register<Cast> kCast({.name = "any_type", .cost = Cost, .prepare = PrepareCast});
const Register<Range> kRange({.name = "any_type", .cost = Cost, .prepare = PrepareRange});

const Register<Elemwise> kIntegers({
    .name = "integers",
    .decline = [](const Problem& problem) -> const char* {
      return IsFloat(problem.inputs.back().dtype) ? "takes only integers and bool" : nullptr;
    },
    .in_place_inputs = (1 << IntegerElemwise::kMostInputs) - 1,
    .cost = Cost,
    .prepare = PrepareIntegers,
});

}  // namespace
}  // namespace relite::cuda
