// Work that outgrows its memory has to be counted, or else it can neither be cancelled nor kept out
// of a load.
#include "dnn/core/work.h"

#include <gtest/gtest.h>

#include "dnn/core/cancellation.h"
#include "dnn/core/selector.h"
#include "dnn/cpu/lockstep.h"
#include "dnn/naive/evaluate.h"
#include "test/support/compare.h"
#include "test/support/random.h"

namespace relite::test {
namespace {

struct Row {
  std::string_view op;
  Attributes attributes;
  std::vector<Tensor> inputs;
};

Tensor Floats(const Dims& shape) { return Random(1).Floats(shape); }
Tensor Codes(const Dims& shape) { return Random(1).Bytes({DType::kU8, shape}); }
Tensor List(const Dims& shape, const std::vector<float>& values) {
  return Tensor::FromFloats(shape, values);
}
Tensor Zeros(const Dims& shape) {
  return Tensor::FromInts(shape, std::vector<int64_t>(ElementCount(shape)));
}

// No two overlap.
Tensor Boxes(int64_t count) {
  std::vector<float> corners;
  for (int64_t i = 0; i < count; ++i) {
    const auto left = static_cast<float>(i);
    corners.insert(corners.end(), {left, 0, left + 1, 1});
  }
  return List({1, count, 4}, corners);
}

// Each covers an image of 32 by 32.
Tensor Regions(int64_t count) {
  std::vector<float> rows;
  for (int64_t i = 0; i < count; ++i) rows.insert(rows.end(), {0, 0, 0, 31, 31});
  return List({count, 5}, rows);
}

std::vector<Operand> OperandsOf(const std::vector<Tensor>& tensors) {
  std::vector<Operand> operands(tensors.size());
  std::ranges::transform(tensors, operands.begin(), [](const Tensor& x) { return Operand::Of(x); });
  return operands;
}

TEST(Work, EveryReferenceCountsWhatOutgrowsItsOperands) {
  using Ints = std::vector<int64_t>;
  const Tensor square = Floats({100, 100}), line = Floats({1, 1, 1000});
  const Tensor image = Floats({1, 1, 32, 32});
  const std::vector<Row> rows = {
      {"MatMul", {}, {square, square}},
      {"QuantizedMatMul", {}, {Codes({100, 100}), Codes({100, 100})}},
      {"Conv", {}, {Floats({100, 100, 1}), Floats({100, 100, 1})}},
      {"ConvTranspose", {}, {line, line}},
      {"QuantizedConv", {}, {Codes({100, 100, 1}), Codes({100, 100, 1})}},
      {"DeformConv", {}, {Floats({100, 100, 1}), Floats({100, 100, 1}), Floats({100, 1, 1})}},
      {"Attention", {}, {square, square, square}},
      {"Recurrent", {}, {Floats({100, 1, 100}), square}},
      {"LinearAttention", {}, std::vector(3, Floats({1, 100, 1, 100}))},
      {"Determinant", {}, {square}},
      {"MatrixInverse", {}, {square}},
      {"Svd", {}, {square}},
      {"Pool", {{"size", Ints{100}}}, {Floats({1, 100, 200})}},
      {"LpPool", {{"size", Ints{100}}}, {Floats({1, 100, 200})}},
      {"LocalResponseNorm", {{"size", Ints{1000}}}, {Floats({1, 1000, 1})}},
      {"Correlation", {{"window", Ints{101}}, {"pad", Ints{40}}}, {image, image}},
      {"RoiAlign", {{"samples", Ints{200, 200}}}, {image, Regions(1)}},
      {"RoiPool", {}, {image, Regions(100)}},
      {"DeformRoiPool", {{"samples", Ints{200}}}, {image, Regions(1)}},
      {"KeepBoxes", {{"limit", Ints{500}}}, {Boxes(500)}},
      {"NonMaxSuppression", {}, {Boxes(500), Floats({1, 1, 500}), Tensor::FromInts({500})}},
      {"CountNgrams", {{"columns", Ints{1}}}, {Zeros({500}), Zeros({500, 1}), Zeros({500})}},
      {"SeparableFilter", {}, {image, Floats({201}), Floats({201})}},
      {"Resize", {}, {Floats({1, 300}), Tensor::FromInts({300, 1})}},
  };
  for (const Row& row : rows) {
    SCOPED_TRACE(row.op);
    const auto check = [&] {
      const Op op = MakeOp(row.op, row.attributes);
      const std::vector<Operand> inputs = OperandsOf(row.inputs);
      const std::vector<TensorType> types = op.Infer(inputs);
      int64_t allowance = 0;
      for (const Operand& input : inputs) allowance += 8 * input.count();
      for (const TensorType& type : types) allowance += 8 * type.count();
      EXPECT_FALSE(naive::EvaluateWithin(allowance, op, inputs, types));
      allowance = 1 << 30;
      EXPECT_TRUE(naive::EvaluateWithin(allowance, op, inputs, types));
    };
    EXPECT_EQ(ErrorOf(check), "no error");
  }
}

TEST(Work, CountingIsACheckpoint) {
  Cancellation cancellation;
  cancellation.Request();
  const Cancellation::Scope scope(&cancellation);
  const auto spend = [] {
    for (int i = 0; i < 1000; ++i) Spend(1000);
  };
  EXPECT_EQ(ErrorOf(spend), "the run was cancelled");
}

// Each row is a single task, so only a check within it sees the request.
TEST(Work, ATaskThatGrowsWithItsOperandsCanBeCancelled) {
  using Ints = std::vector<int64_t>;
  const Tensor square = Floats({100, 100}), pixel = Floats({1, 1, 1, 1});
  const std::vector<Row> rows = {
      {"Attention", {}, {square, square, square}},
      {"Recurrent", {}, {Floats({100, 1, 100}), square}},
      {"KeepBoxes", {{"limit", Ints{500}}}, {Boxes(500)}},
      {"Correlation", {{"window", Ints{101}}, {"pad", Ints{51}}}, {pixel, pixel}},
      {"Pool", {{"size", Ints{1, 500}}}, {Codes({1, 1, 1, 1000})}},
      {"Reduce", {{"axes", Ints{0}}}, {Floats({1 << 20})}},
  };
  for (const Row& row : rows) {
    SCOPED_TRACE(row.op);
    const Op op = MakeOp(row.op, row.attributes);
    const std::vector<Operand> inputs = OperandsOf(row.inputs);
    std::vector<Tensor> all = row.inputs;
    for (const TensorType& type : op.Infer(inputs)) all.emplace_back(type);
    const std::vector<Operand> outputs = OperandsOf({all.begin() + std::ssize(inputs), all.end()});
    std::vector<void*> data(all.size());
    std::ranges::transform(all, data.begin(), [](const Tensor& x) { return x.data(); });
    const Handle handle;
    const Problem problem = {op, inputs, outputs, handle};
    const Algorithm& algorithm = Select(problem, {.forbidden = kNaive});
    const Buffer workspace = AllocateHost(algorithm.workspace(problem));
    const Kernel kernel = algorithm.prepare(problem);

    Cancellation cancellation;
    cancellation.Request();
    const Cancellation::Scope scope(&cancellation);
    EXPECT_EQ(
        ErrorOf([&] { kernel({data.data(), problem.inputs.size(), workspace.get(), handle}); }),
        "the run was cancelled");
  }
}

TEST(Work, ALineThatCouldNotBeCancelledIsLeftToTheReference) {
  const auto choice = [](const Op& op, int64_t length, int inputs) {
    const auto line = [](int64_t count) {
      return Operand::Of(TensorType{DType::kF32, {1, 1, count}});
    };
    const std::array operands = {line(2 * length), line(length)};
    const Operand output = line(length + 1);
    const Handle handle;
    return Select({op, {operands.data(), static_cast<size_t>(inputs)}, {&output, 1}, handle}, {})
        .name;
  };
  const auto pool = [](int64_t size) { return MakeOp("Pool", {{"size", std::vector{size}}}); };
  EXPECT_NE(choice(pool(1000), 1000, 1), "naive");
  EXPECT_EQ(choice(pool(1000000), 1000000, 1), "naive");
  EXPECT_NE(choice(MakeOp("Conv", {}), 1000000, 2), "depthwise");
}

TEST(Work, ThreadsInLockstepAllStop) {
  for (const int threads : {1, 2, 4}) {
    Cancellation cancellation;
    const Cancellation::Scope scope(&cancellation);
    std::atomic<int64_t> calls = 0;
    const auto run = [&] {
      cpu::RunInLockstep({.threads = threads}, 1000, 3, [&](int64_t, int64_t) {
        if (++calls == 50) cancellation.Request();
      });
    };
    EXPECT_EQ(ErrorOf(run), "the run was cancelled");
    EXPECT_LT(calls, 100);
  }
}

}  // namespace
}  // namespace relite::test
