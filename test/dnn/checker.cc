#include "test/dnn/checker.h"

#include <sys/mman.h>

#include <cmath>
#include <cstring>
#include <list>

#include "dnn/core/float_mode.h"
#include "dnn/core/selector.h"
#include "dnn/naive/copy.h"
#include "dnn/naive/evaluate.h"
#include "test/support/compare.h"

namespace relite::test {
namespace {

constexpr int kPoison = 0xff;  // NaN in every float type.

// Poisoned memory between two unmapped pages, pushed against one of them.
class Fenced {
 public:
  Fenced(int64_t bytes, bool at_start) : bytes_(bytes), mapped_(RoundUp(bytes, kPage) + 2 * kPage) {
    mapping_ = static_cast<std::byte*>(
        mmap(nullptr, mapped_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    mprotect(mapping_ + kPage, mapped_ - 2 * kPage, PROT_READ | PROT_WRITE);
    data_ = mapping_ + (at_start ? kPage : mapped_ - kPage - bytes);
    std::memset(data_, kPoison, bytes);
  }
  Fenced(const Fenced&) = delete;
  ~Fenced() { munmap(mapping_, mapped_); }

  std::byte* data() const { return data_; }
  bool is_all_poison() const {
    return std::all_of(data_, data_ + bytes_,
                       [](std::byte byte) { return byte == std::byte{kPoison}; });
  }

 private:
  static constexpr int64_t kPage = 4096;
  int64_t bytes_;
  int64_t mapped_;
  std::byte* mapping_;
  std::byte* data_;
};

struct Variant {
  bool gapped;
  int threads;
  int in_place_input = -1;
};

Dims StridesFor(const Dims& shape, Layout layout, const Dims& free_order, bool gapped) {
  const int rank = shape.size();
  const bool is_free =
      (layout == Layout::kAny || layout == Layout::kCompact) && free_order.size() == rank;
  const Dims order = layout == Layout::kChannelsLast ? ChannelsLastOrder(rank)
                     : is_free                       ? free_order
                                                     : RowMajorOrder(rank);
  Dims padded = shape;
  if (gapped && rank > 0 && layout != Layout::kRowMajor && layout != Layout::kCompact)
    padded[order.back()] += 3;
  return CompactStrides(padded, order);
}

int64_t BytesOf(const Operand& operand) {
  return ReachOf(operand.shape, operand.strides).last * SizeOf(operand.dtype);
}

std::vector<Operand> OperandsOf(const Case& test_case) {
  std::vector<Operand> operands;
  for (const Input& input : test_case.inputs) {
    operands.push_back(!input.tensor    ? Operand::Absent()
                       : input.constant ? Operand::Of(input.tensor)
                                        : Operand::Of(input.tensor.type()));
  }
  return operands;
}

// Returns no tensor if the variant does not apply.
Tensor Run(const Case& test_case, const Algorithm& algorithm, Isa isa, const Variant& variant,
           const TensorType& type) {
  const Handle handle = {.isa = isa, .threads = variant.threads};
  std::vector<Operand> inputs = OperandsOf(test_case);
  Operand output = Operand::Of(type);
  const Problem problem = {test_case.op, inputs, {&output, 1}, handle};
  const int64_t workspace_bytes = algorithm.workspace(problem);

  std::list<Fenced> memory;
  std::vector<void*> data(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Input& given = test_case.inputs[i];
    Operand& input = inputs[i];
    if (!given.tensor) continue;
    const Layout layout = algorithm.input_layout(problem, static_cast<int>(i));
    if (!given.constant)
      input.strides = StridesFor(input.shape, layout, given.order, variant.gapped);
    Require(input.Has(layout), "a constant does not have the layout that the algorithm asks for");
    std::byte* start = memory.emplace_back(BytesOf(input), variant.gapped).data();
    naive::CopyStrided(input, given.tensor.data(), RowMajorStrides(input.shape), start,
                       input.strides);
    data[i] = start;
  }
  const Dims& order =
      test_case.output_order.empty() ? test_case.inputs[0].order : test_case.output_order;
  output.strides = StridesFor(type.shape, algorithm.output_layout, order, variant.gapped);
  const Fenced own_output(BytesOf(output), variant.gapped);
  data.push_back(own_output.data());
  if (variant.in_place_input >= 0) {
    const Operand& shared = inputs[variant.in_place_input];
    if (!shared.present || shared.type() != type ||
        !SameStrides(type.shape, shared.strides, output.strides))
      return {};
    data.back() = data[variant.in_place_input];
  }

  const Fenced workspace(RoundUp(workspace_bytes, kAlignment), variant.gapped);
  const Kernel kernel = algorithm.prepare(problem);
  const FloatMode mode(FloatMode::kFlushDenormals);
  kernel({data.data(), problem.inputs.size(), workspace.data(), handle});

  Tensor result(type);
  naive::CopyStrided(type, static_cast<std::byte*>(data.back()), output.strides, result.data(),
                     RowMajorStrides(type.shape));
  const std::array<uint64_t, 1> poison = {~uint64_t{0}};
  naive::CopyStrided(type, reinterpret_cast<const std::byte*>(poison.data()),
                     Dims::Filled(type.rank(), 0), own_output.data(), output.strides);
  Require(own_output.is_all_poison(), "it wrote between the output's elements");
  return result;
}

// Rounding errors add up like a random walk over the terms behind one result.
double ToleranceOf(const Case& test_case, const Algorithm& algorithm, const TensorType& type) {
  if (test_case.op.name() == "Copy") return 0;
  const std::vector<Operand> inputs = OperandsOf(test_case);
  const double work = std::max<double>(
      test_case.op.Flops(inputs, std::array{Operand::Of(type)}) / 2, inputs[0].count());
  const double amplification = algorithm.attributes & kAmplifiesRounding ? 4 : 1;
  return std::numeric_limits<float>::epsilon() * (4 + std::sqrt(work / type.count())) *
         amplification;
}

void CheckAlgorithm(const Case& test_case, const Algorithm& algorithm, Isa isa,
                    const Tensor& expected) {
  const double tolerance = ToleranceOf(test_case, algorithm, expected.type());
  const double floor =
      tolerance > 0 ? test_case.error_floor.value_or(LargestMagnitude(expected)) : 0;
  for (const bool gapped : {false, true}) {
    const Tensor alone = Run(test_case, algorithm, isa, {gapped, 1}, expected.type());
    const std::string difference = Difference(alone, expected, tolerance, floor);
    Require(difference.empty(), gapped ? "with gaps, " : "", difference);
    Require(
        Difference(Run(test_case, algorithm, isa, {gapped, 3}, expected.type()), alone, 0).empty(),
        "three threads give other bits than one");
    for (int i = 0; i < std::ssize(test_case.inputs); ++i) {
      if ((algorithm.in_place_inputs >> i & 1) == 0) continue;
      const Tensor in_place = Run(test_case, algorithm, isa, {gapped, 3, i}, expected.type());
      Require(!in_place || Difference(in_place, alone, 0).empty(), "writing over input ", i,
              " changes the result");
    }
  }
}

}  // namespace

std::vector<std::string> Check(const Case& test_case, Isa isa) {
  std::vector<Tensor> tensors;
  tensors.reserve(test_case.inputs.size());
  for (const Input& input : test_case.inputs) tensors.push_back(input.tensor);
  const Tensor expected = naive::Compute(test_case.op, tensors);

  const Handle handle = {.isa = isa};
  const std::vector<Operand> inputs = OperandsOf(test_case);
  const Operand output = Operand::Of(expected.type());
  std::vector<std::string> faults;
  std::vector<std::string_view> awaited = test_case.algorithms;
  int ran = 0;
  for (const Algorithm& algorithm : AlgorithmsOf(test_case.op.name())) {
    if (!Obstacle(algorithm, {test_case.op, inputs, {&output, 1}, handle}, {.forbidden = kNaive})
             .empty())
      continue;
    std::erase(awaited, algorithm.name);
    ++ran;
    try {
      CheckAlgorithm(test_case, algorithm, isa, expected);
    } catch (const Error& error) {
      faults.push_back(StrCat(algorithm.name, " on ", Operands(inputs), ": ", error.what()));
    }
  }
  if (ran == 0 || !awaited.empty())
    faults.push_back(StrCat("declined by ", ran == 0 ? "all" : Join(awaited)));
  return faults;
}

}  // namespace relite::test
