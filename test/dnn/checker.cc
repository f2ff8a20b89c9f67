#include "test/dnn/checker.h"

#include <cmath>
#include <list>

#include "dnn/core/float_mode.h"
#include "dnn/core/selector.h"
#include "dnn/naive/copy.h"
#include "dnn/naive/evaluate.h"
#include "dnn/ops/halves.h"
#include "test/dnn/fenced.h"
#include "test/support/compare.h"

namespace relite::test {
namespace {

// How the operands lie in memory.
struct Placement {
  const char* name;
  int64_t gap = 0;  // Elements after each innermost run, where the layout allows them.
  bool misaligned = false;
};

constexpr auto kCpuPlacements = std::to_array<Placement>({{""}, {"with gaps, ", 3}});
// A device's kernels have vector paths that depend on both strides and addresses.
constexpr auto kDevicePlacements = std::to_array<Placement>(
    {{""}, {"with gaps, ", 3}, {"with aligned gaps, ", 8}, {"misaligned, ", 0, true}});

struct Variant {
  Placement placement;
  bool alternative = false;  // Three threads on the CPU, and a replay on a device.
  int in_place_input = -1;
};

Dims StridesFor(const Dims& shape, Layout layout, const Dims& free_order, int64_t gap) {
  const int rank = shape.size();
  const bool is_free =
      (layout == Layout::kAny || layout == Layout::kCompact) && free_order.size() == rank;
  const Dims order = is_free ? free_order : OrderFor(layout, RowMajorOrder(rank));
  Dims padded = shape;
  if (rank > 0 &&
      (layout == Layout::kAny || layout == Layout::kChannelsLast || layout == Layout::kUnitInner))
    padded[order.back()] += gap;
  return CompactStrides(padded, order);
}

std::vector<Operand> OperandsOf(const Case& test_case) {
  std::vector<Operand> operands;
  operands.reserve(test_case.inputs.size());
  for (const Input& input : test_case.inputs) {
    operands.push_back(!input.tensor    ? Operand::Absent()
                       : input.constant ? Operand::Of(input.tensor)
                                        : Operand::Of(input.tensor.type()));
  }
  return operands;
}

// The checked output has `type`.
std::vector<Operand> OutputsOf(const Case& test_case, const TensorType& type) {
  std::vector<Operand> outputs;
  for (const TensorType& each : test_case.op.Infer(OperandsOf(test_case)))
    outputs.push_back(Operand::Of(each));
  outputs[test_case.output] = Operand::Of(type);
  return outputs;
}

// Memory for one operand.
Fenced& Place(std::list<Fenced>& memory, const Operand& operand, const Algorithm& algorithm,
              const Placement& placement, const Handle& handle) {
  const int64_t size = SizeOf(operand.dtype);
  return memory.emplace_back(handle, ReachOf(operand.shape, operand.strides).last * size,
                             placement.gap > 0,
                             placement.misaligned ? std::max(size, algorithm.alignment) : 0);
}

void Execute(const Kernel& kernel, const Args& args, bool replayed) {
  const FloatMode mode(FloatMode::kFlushDenormals);
  if (args.handle.device == nullptr) return kernel(args);
  if (replayed) {
    args.handle.stream->record([&] { kernel(args); })();
  } else {
    kernel(args);
  }
  args.handle.stream->Synchronize();
}

// Returns no tensor if the variant does not apply.
Tensor Run(const Case& test_case, const Algorithm& algorithm, Handle handle, const Variant& variant,
           const TensorType& type) {
  const Placement& placement = variant.placement;
  if (handle.device == nullptr) handle.threads = variant.alternative ? 3 : 1;
  std::vector<Operand> inputs = OperandsOf(test_case);
  std::vector<Operand> outputs = OutputsOf(test_case, type);
  Operand& output = outputs[test_case.output];
  const Problem problem = {test_case.op, inputs, outputs, handle};
  const int64_t workspace_bytes = algorithm.workspace(problem);

  for (int i = 0; i < std::ssize(inputs); ++i) {
    const Input& given = test_case.inputs[i];
    if (!given.tensor) continue;
    const Layout layout = algorithm.input_layout(problem, i);
    // The CPU reads a constant where it is, and a device gets a copy in the algorithm's layout.
    if (!given.constant || handle.device != nullptr) {
      inputs[i].strides =
          StridesFor(inputs[i].shape, layout, given.order, given.constant ? 0 : placement.gap);
    }
    Require(inputs[i].Has(layout),
            "a constant does not have the layout that the algorithm asks for");
  }
  const Dims& order =
      test_case.output_order.empty() ? test_case.inputs[0].order : test_case.output_order;
  output.strides = StridesFor(type.shape, algorithm.output_layout, order, placement.gap);
  if (variant.in_place_input >= 0) {
    const Operand& shared = inputs[variant.in_place_input];
    if (!shared.present || shared.type() != type ||
        !SameStrides(type.shape, shared.strides, output.strides))
      return {};
  }

  std::list<Fenced> memory;
  std::vector<void*> data(inputs.size());
  Fenced* written = nullptr;
  for (int i = 0; i < std::ssize(inputs); ++i) {
    const Operand& input = inputs[i];
    if (!input.present) continue;
    Fenced& place = Place(memory, input, algorithm, placement, handle);
    naive::CopyStrided(input, test_case.inputs[i].tensor.data(), RowMajorStrides(input.shape),
                       place.host(), input.strides);
    data[i] = place.address();
    if (i == variant.in_place_input) written = &place;
  }
  if (written == nullptr) written = &Place(memory, output, algorithm, placement, handle);
  std::list<Fenced> unchecked;
  for (const Operand& each : outputs) {
    Fenced& place =
        &each == &output ? *written : Place(unchecked, each, algorithm, placement, handle);
    data.push_back(place.address());
  }
  Fenced& workspace = memory.emplace_back(
      handle, handle.device != nullptr ? workspace_bytes : RoundUp(workspace_bytes, kAlignment),
      placement.gap > 0, 0);

  for (Fenced& place : memory) place.Send();
  Execute(algorithm.prepare(problem),
          {data.data(), problem.inputs.size(), workspace.address(), handle}, variant.alternative);
  for (Fenced& place : memory) {
    const bool changed = place.Fetch();
    Require(!changed || &place == written || &place == &workspace, "it wrote to an input");
  }

  Tensor result(type);
  naive::CopyStrided(type, written->host(), output.strides, result.data(),
                     RowMajorStrides(type.shape));
  const std::array<uint64_t, 1> poison = {~uint64_t{0}};
  naive::CopyStrided(type, reinterpret_cast<const std::byte*>(poison.data()),
                     Dims::Filled(type.rank(), 0), written->host(), output.strides);
  Require(written->is_all_poison(), "it wrote between the output's elements");
  return result;
}

// The same, but a vendor's library may refuse operands that it is given only now.
Tensor RunUnlessRefused(const Case& test_case, const Algorithm& algorithm, const Handle& handle,
                        const Variant& variant, const TensorType& type) {
  try {
    return Run(test_case, algorithm, handle, variant, type);
  } catch (const Error& error) {
    if (handle.device == nullptr || error.code() != ErrorCode::kUnsupported) throw;
    return {};
  }
}

constexpr double kHalfEpsilon = 0x1p-10;  // TF32's too.
constexpr double kSmallestNormalHalf = 0x1p-14;

// Rounding errors add up like a random walk over the terms behind one result.
double ToleranceOf(const Case& test_case, const Algorithm& algorithm, const TensorType& type) {
  if (test_case.op.name() == "Copy" || !IsFloat(type.dtype) || type.dtype == DType::kF64) return 0;
  // Every rounding is part of the definition, but the sign of a zero or NaN is not.
  if (PlainFormOf(test_case.op)) return std::numeric_limits<double>::min();
  const std::vector<Operand> inputs = OperandsOf(test_case);
  const double work = std::max<double>(
      test_case.op.Flops(inputs, std::array{Operand::Of(type)}) / 2, inputs[0].count());
  const double amplification = algorithm.attributes & kAmplifiesRounding ? 4 : 1;
  double tolerance = std::numeric_limits<float>::epsilon() * (4 + std::sqrt(work / type.count()));
  // Each of a term's two factors may lose a unit in its last place, and the terms' errors add up no
  // faster than the terms do.
  if (algorithm.attributes & (kTf32Arithmetic | kF16Arithmetic)) tolerance += 2 * kHalfEpsilon;
  // The result and the reference are each rounded to the type, by up to half a unit.
  if (type.dtype == DType::kF16) tolerance += kHalfEpsilon;
  if (type.dtype == DType::kBF16) tolerance += 0x1p-7;
  return tolerance * amplification;
}

template <typename To, typename From>
Tensor Converted(const Tensor& tensor, DType dtype) {
  Tensor result({dtype, tensor.shape()});
  std::transform(tensor.data<From>(), tensor.data<From>() + tensor.count(), result.data<To>(),
                 [](From value) { return static_cast<To>(value); });
  return result;
}

Tensor Widened(const Tensor& tensor) {
  return tensor.dtype() == DType::kF16    ? Converted<float, _Float16>(tensor, DType::kF32)
         : tensor.dtype() == DType::kBF16 ? Converted<float, __bf16>(tensor, DType::kF32)
                                          : tensor;
}

std::string Mismatch(const Case& test_case, const Algorithm& algorithm, const Tensor& actual,
                     const Tensor& expected) {
  const double tolerance = ToleranceOf(test_case, algorithm, expected.type());
  if (tolerance == 0) return Difference(actual, expected, 0);
  const Tensor wanted = Widened(expected);
  double floor = test_case.error_floor.value_or(LargestMagnitude(wanted));
  if (expected.dtype() == DType::kF16) floor = std::max(floor, kSmallestNormalHalf);
  return Difference(Widened(actual), wanted, tolerance, floor);
}

// Returns false if the algorithm refuses even tight operands.
bool CheckAlgorithm(const Case& test_case, const Algorithm& algorithm, const Handle& handle,
                    const Tensor& expected) {
  const bool on_cpu = handle.device == nullptr;
  const auto run = [&](const Variant& variant) {
    return RunUnlessRefused(test_case, algorithm, handle, variant, expected.type());
  };
  for (const Placement& placement : on_cpu ? std::span<const Placement>(kCpuPlacements)
                                           : std::span<const Placement>(kDevicePlacements)) {
    const bool is_tight = placement.gap == 0 && !placement.misaligned;
    const Tensor first = run({placement});
    if (!first && is_tight) return false;
    if (!first) continue;
    const std::string mismatch = Mismatch(test_case, algorithm, first, expected);
    Require(mismatch.empty(), placement.name, mismatch);

    const auto agrees = [&](const Tensor& other) {
      return algorithm.attributes & kReproducible
                 ? Difference(other, first, 0).empty()
                 : Mismatch(test_case, algorithm, other, expected).empty();
    };
    if (!on_cpu && !is_tight) continue;
    const Tensor second = run({placement, true});
    Require(second && agrees(second), placement.name,
            on_cpu ? "three threads give other bits than one" : "a replay gives another result");
    for (int i = 0; i < std::ssize(test_case.inputs); ++i) {
      if ((algorithm.in_place_inputs >> i & 1) == 0) continue;
      const Tensor in_place = run({placement, true, i});
      Require(!in_place || agrees(in_place), placement.name, "writing over input ", i,
              " changes the result");
    }
  }
  return true;
}

}  // namespace

Case InHalf(Case test_case) {
  test_case.purpose += " in float16";
  for (int i = 0; i < std::ssize(test_case.inputs); ++i) {
    Tensor& tensor = test_case.inputs[i].tensor;
    if (tensor && tensor.dtype() == DType::kF32 && !test_case.op.IsValueInput(i))
      tensor = Converted<_Float16, float>(tensor, DType::kF16);
  }
  return test_case;
}

Verdict Check(const Case& test_case, const Handle& handle) {
  std::vector<Operand> values;
  values.reserve(test_case.inputs.size());
  for (const Input& input : test_case.inputs)
    values.push_back(input.tensor ? Operand::Of(input.tensor) : Operand::Absent());
  const Tensor expected = naive::Evaluate(test_case.op, values)[test_case.output];
  if (expected.count() == 0) return {{"no kernel ever runs for an empty output"}};

  const std::vector<Operand> inputs = OperandsOf(test_case);
  const std::vector<Operand> outputs = OutputsOf(test_case, expected.type());
  const Policy policy = {.forbidden = kNaive,
                         .reduced_precision = kTf32Arithmetic | kF16Arithmetic};
  Verdict verdict;
  std::vector<std::string_view> awaited = test_case.algorithms;
  for (const Algorithm& algorithm : AlgorithmsOf(test_case.op.name(), handle)) {
    try {
      if (!Obstacle(algorithm, {test_case.op, inputs, outputs, handle}, policy).empty() ||
          !CheckAlgorithm(test_case, algorithm, handle, expected))
        continue;
    } catch (const Error& error) {
      verdict.faults.push_back(
          StrCat(algorithm.name, " on ", Operands(inputs), ": ", error.what()));
    }
    std::erase(awaited, algorithm.name);
    verdict.ran.push_back(algorithm.name);
  }
  if (verdict.ran.empty() || !awaited.empty())
    verdict.faults.push_back(StrCat("declined by ", verdict.ran.empty() ? "all" : Join(awaited)));
  return verdict;
}

}  // namespace relite::test
