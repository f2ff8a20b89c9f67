#include <gtest/gtest.h>

#include "dnn/core/selector.h"
#include "dnn/cuda/kernels/loops.h"
#include "dnn/cuda/launch.h"
#include "dnn/naive/copy.h"
#include "dnn/naive/evaluate.h"
#include "dnn/ops/conv.h"
#include "dnn/ops/elemwise.h"
#include "dnn/ops/generate.h"
#include "dnn/ops/recurrent.h"
#include "dnn/ops/slice.h"
#include "test/cuda/harness.h"
#include "test/cuda/kernels/cases.h"
#include "test/dnn/families.h"
#include "test/support/compare.h"
#include "test/support/random.h"

namespace relite::test {
namespace {

void ExpectMatchInBothTypes(const std::vector<Case>& cases) {
  ExpectMatch(cases);
  ExpectMatch(InHalf(cases));
}

// The emulator takes every `step`-th case of a long table, and a GPU takes all.
std::vector<Case> Thinned(const std::vector<Case>& cases, size_t step) {
  std::vector<Case> kept;
  for (size_t i = 0; i < cases.size(); i += Emulator() != nullptr ? step : 1)
    kept.push_back(cases[i]);
  return kept;
}

// The same device, which claims an H100's number of multiprocessors. That decides tiles and splits.
const Handle& WideHandle() {
  static cuda::DeviceState state = {CudaHandle().device->id, cuda::LimitsOf(CudaHandle())};
  static Device device = *CudaHandle().device;
  static const Handle handle = {&device, CudaHandle().stream};
  state.limits.multiprocessors = 132;
  device.state = &state;
  return handle;
}

// An input that is a window onto `memory`.
struct Viewed {
  Tensor memory;
  Dims shape;
  View view;

  static Viewed Whole(const Tensor& tensor) {
    return {tensor, tensor.shape(), {0, RowMajorStrides(tensor.shape())}};
  }
  Operand operand() const { return {{memory.dtype(), shape}, view.strides}; }
  int64_t first_byte() const { return view.offset * SizeOf(memory.dtype()); }
};

// With the algorithm that the selector picks, into a row-major result.
Tensor RunOnDevice(const Op& op, const std::vector<Viewed>& given) {
  const Handle& handle = CudaHandle();
  std::vector<Operand> inputs;
  std::vector<Buffer> buffers;
  std::vector<void*> data;
  for (const Viewed& input : given) {
    const int64_t bytes = input.memory.type().bytes();
    std::byte* start = buffers.emplace_back(handle.device->allocate(bytes)).get();
    handle.stream->upload(start, input.memory.data(), bytes);
    inputs.push_back(input.operand());
    data.push_back(start + input.first_byte());
  }
  const Operand output = Operand::Of(op.Infer(inputs).front());
  data.push_back(buffers.emplace_back(handle.device->allocate(output.bytes())).get());
  const Problem problem = {op, inputs, {&output, 1}, handle};
  Select(problem, {}).prepare(problem)({data.data(), problem.inputs.size(), nullptr, handle});
  Tensor result(output.type());
  handle.stream->download(result.data(), data.back(), output.bytes());
  handle.stream->Synchronize();
  return result;
}

std::string ErrorOf(const Op& op, const Tensor& x, const Tensor& y) {
  try {
    RunOnDevice(op, {Viewed::Whole(x), Viewed::Whole(y)});
  } catch (const Error& error) {
    return error.what();
  }
  return {};
}

TEST(Divisor, IsExactAroundEveryPowerOfTwo) {
  std::vector<int64_t> numbers = {7, 49, 641, 1000003, 6700417};
  for (int bits = 1; bits < 41; ++bits) {
    for (const int offset : {-1, 0, 1}) numbers.push_back((int64_t{1} << bits) + offset);
  }
  for (const int64_t value : numbers) {
    const cuda::Divisor divisor = cuda::Divisor::Of(value);
    for (const int64_t near : numbers) {
      for (const int64_t n : {near, near / value * value, (near / value + 1) * value - 1})
        ASSERT_EQ(divisor.Quotient(n), n / value) << n << " / " << value;
    }
  }
}

TEST(Loops, ReachPast32Bits) {
  constexpr int64_t kSide = 100003;
  const cuda::Divisor side = cuda::Divisor::Of(kSide);
  const cuda::Loops<2> loops = {kSide * kSide, 2, {{side, {1, kSide}}, {side, {kSide, -1}}}};
  for (const int64_t item : {int64_t{INT32_MAX}, int64_t{INT32_MAX} + 1, loops.items - 2}) {
    EXPECT_EQ(loops.At(item).offsets[0], item);
    EXPECT_EQ(loops.At(item).offsets[1], item % kSide * kSide - item / kSide);
  }
}

TEST(Copy, MatchesTheReference) {
  ExpectMatch(Awaiting({"words"}, CopyCases()));
  ExpectMatch(WideCopyCases());
}

TEST(Elementwise, TakesNegativeAndZeroStrides) {
  const Tensor memory = Random(1).Floats({40, 16});
  for (const Viewed& x :
       {Viewed{memory, {40, 16}, {39 * 16, {-16, 1}}}, Viewed{memory, {40, 16}, {15, {16, -1}}},
        Viewed{memory, {16, 40}, {39 * 16, {1, -16}}}, Viewed{memory, {9, 16}, {16, {0, 1}}},
        Viewed{memory, {9, 16}, {3, {1, 0}}}}) {
    Tensor expected(x.operand().type());
    naive::CopyStrided(expected.type(), memory.data() + x.first_byte(), x.view.strides,
                       expected.data(), RowMajorStrides(x.shape));
    for (const Op& op : {Op(Copy{}), Op(Elemwise{})})
      EXPECT_EQ(Difference(RunOnDevice(op, {x}), expected, 0), "") << ToString(x.view.strides);
  }
}

TEST(Gather, ReportsAnIndexOutOfRange) {
  const Tensor x = Random(2).Floats({5, 4});
  for (const int64_t index : {int64_t{5}, int64_t{-6}, INT64_MAX, INT64_MIN}) {
    EXPECT_NE(ErrorOf(Gather{}, x, Tensor::FromInts({0, index})).find("out of range"),
              std::string::npos);
  }
  EXPECT_EQ(ErrorOf(Gather{}, x, Tensor::FromInts({4, -5})), "");
}

TEST(TopK, MatchesTheReference) {
  const std::vector<Case> cases = Awaiting({"merged_ranks"}, TopKCases());
  ExpectMatch(Thinned(cases, 3));
  ExpectMatch(InHalf(Thinned(cases, 7)));
}

TEST(KeepBoxes, MatchesTheReference) {
  ExpectMatchInBothTypes(Awaiting({"block_per_list"}, Thinned(KeepBoxesCases(), 3)));
}

TEST(Recurrent, MatchesTheReference) {
  std::vector<Case> cases = Thinned(RecurrentCases(), 5);
  for (const auto kind : {GateFunction::Kind::kElu, GateFunction::Kind::kSoftplus}) {
    cases.push_back({"functions that the CPU's table lacks",
                     Recurrent{.candidate = {kind, 0.4f}},
                     {{Random(3).Floats({2, 2, 5})}, {Random(4).Floats({5, 5})}}});
  }
  cases = Awaiting({"teams"}, cases);
  ExpectMatch(cases);
  ExpectMatch(InHalf(Thinned(cases, 5)));
}

TEST(Cast, MatchesTheReference) { ExpectMatch(CastCases()); }

// The checker would let a float be off by one unit.
TEST(Cast, RoundsExactly) {
  for (const Case& test_case : CastCases()) {
    const Tensor& x = test_case.inputs[0].tensor;
    const auto in_float64 = [](const Tensor& tensor) {
      Tensor wide = naive::Compute(Cast{DType::kF64}, std::vector{tensor});
      std::replace_if(
          wide.data<double>(), wide.data<double>() + wide.count(),
          [](double value) { return value != value; }, std::numeric_limits<double>::quiet_NaN());
      return wide;
    };
    EXPECT_EQ(Difference(in_float64(RunOnDevice(test_case.op, {Viewed::Whole(x)})),
                         in_float64(naive::Compute(test_case.op, std::vector{x})), 0),
              "")
        << test_case.op.Describe() << " " << test_case.purpose;
  }
}

TEST(Range, MatchesTheReference) {
  std::vector<Case> cases;
  const auto add = [&](DType dtype, float start, float limit, float step) {
    std::vector<Input> inputs;
    for (const float value : {start, limit, step})
      inputs.push_back(
          Constant(naive::Compute(Cast{dtype}, {Tensor::FromFloats({}, {&value, 1})})));
    cases.push_back({StrCat(dtype, " from ", start), Range{}, inputs, {"any_type"}});
  };
  for (const DType dtype : {DType::kI16, DType::kI32, DType::kI64, DType::kF16, DType::kF32}) {
    add(dtype, 0, 700, 1);
    add(dtype, 9, -200, -3);
  }
  add(DType::kI64, 0x1p40f, 0x1p41f, 0x1p33f);
  add(DType::kF32, -0.3f, 50, 0.1f);
  add(DType::kF64, 0.5f, 9, 0.25f);
  ExpectMatch(cases);
}

TEST(Elemwise, MatchesTheReferenceOnFloats) {
  const std::vector<Case> cases = Awaiting({"quads"}, ElemwiseCases());
  ExpectMatch(cases);
  ExpectMatch(InHalf(Thinned(cases, 3)));
  ExpectMatchInBothTypes(OtherModeCases());
  ExpectMatchInBothTypes(ChainCases());
}

TEST(Elemwise, MatchesTheReferenceOnIntegers) { ExpectMatch(IntegerCases()); }

TEST(Elemwise, ReportsADivisionByZero) {
  const Elemwise op = {Elemwise::Mode::kMod};
  const Tensor x = Tensor::FromInts({7, 8});
  EXPECT_NE(ErrorOf(op, x, Tensor::FromInts({2, 0})).find("by zero"), std::string::npos);
  EXPECT_EQ(ErrorOf(op, x, Tensor::FromInts({2, 3})), "");
}

TEST(Reduce, MatchesTheReference) {
  const std::vector<Case> cases = Awaiting({"teams"}, ReduceCases());
  ExpectMatch(cases);
  ExpectMatch(InHalf(Thinned(cases, 5)));
  ExpectMatchInBothTypes(Awaiting({"teams"}, SplitReduceCases()));
  ExpectMatchInBothTypes(Awaiting({"teams"}, ArgReduceCases()));
}

TEST(Pool, MatchesTheReferenceOnWholeImages) {
  std::vector<Case> cases = PoolCases();
  std::erase_if(cases, [](const Case& test_case) { return test_case.algorithms[0] != "global"; });
  ExpectMatchInBothTypes(Awaiting({"global"}, cases));
}

TEST(Softmax, MatchesTheReference) {
  const std::vector<Case> cases = Awaiting({"teams"}, SoftmaxCases());
  ExpectMatch(cases);
  ExpectMatch(InHalf(Thinned(cases, 5)));
}

TEST(Conv, MatchesTheReference) {
  ExpectMatch(Awaiting({"tiled_32x32", "direct"}, Thinned(ConvCases(), 3)));
}

TEST(MatMul, MatchesTheReference) {
  ExpectMatch(Awaiting({"tiled_32x32"}, Thinned(MatMulCases(), 2)));
}

TEST(Products, MatchTheReferenceOnEveryPath) {
  ExpectMatchInBothTypes(DeviceProductCases());
  ExpectMatchInBothTypes(DirectCases());
}

TEST(WideDevice, MatchesTheReferenceWithManyParts) {
  for (const std::vector<Case>& cases :
       {DeviceProductCases(), Awaiting({"teams"}, SplitReduceCases())}) {
    for (const Case& test_case : cases) {
      for (const std::string& fault : Check(test_case, WideHandle()).faults)
        ADD_FAILURE() << test_case.purpose << ": " << fault;
    }
  }
}

TEST(WideDevice, SplitsTheDepthOnlyOfLayersThatCannotFillIt) {
  const auto cheapest = [](const Dims& x, const Dims& filter, int64_t groups = 1) {
    const Op op = Conv{{.padding = Window::Padding::kSameUpper}, groups};
    const std::array inputs = {Operand::Of({DType::kF32, x}), Operand::Of({DType::kF32, filter})};
    const Operand output = Operand::Of(op.Infer(inputs).front());
    for (const Algorithm* algorithm : Candidates({op, inputs, {&output, 1}, WideHandle()}, {})) {
      if (!algorithm->name.starts_with("cu")) return algorithm->name;  // Not a vendor's.
    }
    return std::string_view();
  };
  EXPECT_TRUE(cheapest({1, 512, 7, 7}, {512, 512, 3, 3}).ends_with("_split"));
  EXPECT_TRUE(cheapest({1, 256, 14, 14}, {256, 256, 3, 3}).ends_with("_split"));
  EXPECT_EQ(cheapest({256, 256, 14, 14}, {256, 256, 3, 3}), "tiled_128x64");
  EXPECT_EQ(cheapest({1, 960, 7, 7}, {960, 1, 3, 3}, 960), "depthwise");
  EXPECT_EQ(cheapest({1, 1152, 1, 1}, {48, 1152, 1, 1}), "few_rows");
}

}  // namespace
}  // namespace relite::test
