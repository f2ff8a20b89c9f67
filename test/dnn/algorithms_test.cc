#include <gtest/gtest.h>

#include <set>

#include "dnn/core/algorithm.h"
#include "dnn/core/selector.h"
#include "dnn/cpu/elemwise.h"
#include "dnn/cpu/lockstep.h"
#include "dnn/ops/slice.h"
#include "test/dnn/families.h"
#include "test/support/compare.h"

namespace relite::test {
namespace {

class Algorithms : public testing::TestWithParam<std::tuple<Family, Isa>> {};

TEST_P(Algorithms, MatchTheReference) {
  const auto [family, isa] = GetParam();
  if (isa > MachineIsa()) GTEST_SKIP() << "this machine lacks the instruction set";
  for (const Case& test_case : family.cases()) {
    for (const std::string& fault : Check(test_case, {.isa = isa}).faults)
      ADD_FAILURE() << test_case.purpose << ": " << fault;
  }
}

std::string NameOf(const testing::TestParamInfo<Algorithms::ParamType>& info) {
  const auto [family, isa] = info.param;
  return StrCat(family.name, "_", EnumNames(isa)[static_cast<size_t>(isa)]);
}

INSTANTIATE_TEST_SUITE_P(, Algorithms,
                         testing::Combine(testing::ValuesIn(kFamilies),
                                          testing::Values(Isa::kBaseline, Isa::kAvx2,
                                                          Isa::kAvx512)),
                         NameOf);

TEST(Registry, EveryAlgorithmHasACaseAndEveryOperatorAReference) {
  std::set<std::pair<std::string_view, std::string_view>> named;
  for (const Family& family : kFamilies) {
    for (const Case& test_case : family.cases()) {
      for (const std::string_view name : test_case.algorithms)
        named.emplace(test_case.op.name(), name);
    }
  }
  ASSERT_FALSE(OpNames().empty());
  for (const std::string_view op : OpNames()) {
    int references = 0;
    for (const Algorithm& algorithm : AlgorithmsOf(op)) {
      references += (algorithm.attributes & kNaive) != 0;
      EXPECT_TRUE(algorithm.attributes & kNaive || named.contains({op, algorithm.name}))
          << op << " " << algorithm.name;
    }
    EXPECT_EQ(references, MakeOp(op, {}).is_view() ? 0 : 1) << op;
  }
}

TEST(Lockstep, KeepsRoundsInOrderWithFewerThreadsThanParts) {
  constexpr int64_t kParts = 4;
  constexpr int64_t kRounds = 200;
  for (const int threads : {1, 2, 4}) {
    std::atomic<int64_t> calls = 0;
    std::array<int64_t, kParts> next_round = {};
    cpu::RunInLockstep({.threads = threads}, kRounds, kParts, [&](int64_t round, int64_t part) {
      EXPECT_EQ(next_round[part]++, round);
      EXPECT_EQ(calls++ / kParts, round);
    });
    EXPECT_EQ(calls, kRounds * kParts);
  }
}

TEST(Gather, ReportsAnIndexOutOfRange) {
  const Op op = Gather{};
  const std::array inputs = {Operand::Of(TensorType{DType::kF32, {3}}),
                             Operand::Of(TensorType{DType::kI64, {2}})};
  const Operand output = Operand::Of(TensorType{DType::kF32, {2}});
  const Handle handle;
  const Problem problem = {op, inputs, {&output, 1}, handle};
  const Kernel kernel = Select(problem, {.forbidden = kNaive}).prepare(problem);
  const auto error_at = [&](int64_t index) {
    std::array<float, 3> x = {}, y = {};
    std::array<int64_t, 2> indices = {2, index};
    const std::array<void*, 3> data = {x.data(), indices.data(), y.data()};
    return ErrorOf([&] { kernel({data.data(), 2, nullptr, handle}); });
  };
  EXPECT_EQ(error_at(-3), "no error");
  for (const int64_t index : {int64_t{3}, int64_t{-4}, int64_t{1} << 32, INT64_MIN})
    EXPECT_NE(error_at(index).find("out of range"), std::string::npos) << index;
}

TEST(Elemwise, EachBroadcastClassHasAFastPath) {
  using enum cpu::ElemwisePath;
  const auto operand = [](const Dims& shape, bool channels_last = false) {
    const int rank = shape.size();
    return Operand{
        {DType::kF32, shape},
        CompactStrides(shape, channels_last ? ChannelsLastOrder(rank) : RowMajorOrder(rank))};
  };
  const Operand nchw = operand({2, 32, 7, 7});
  const Operand nhwc = operand({2, 32, 7, 7}, true);
  const struct {
    const char* name;
    Operand x, other;
    cpu::ElemwisePath path;
    int64_t columns;
  } rows[] = {
      {"vector", nhwc, nhwc, kRows, 2 * 32 * 49},
      {"scalar", nchw, operand({}), kRows, 2 * 32 * 49},
      {"row", operand({9, 100}), operand({100}), kRows, 100},
      {"channel, NCHW", nchw, operand({1, 32, 1, 1}), kRows, 49},
      {"channel, NHWC", nhwc, operand({1, 32, 1, 1}), kRows, 32},
      {"N1HW, NCHW", nchw, operand({2, 1, 7, 7}), kRows, 49},
      {"N1HW, NHWC", nhwc, operand({2, 1, 7, 7}), kRows, 32},
      {"blocks of 4", operand({2, 8, 7, 7, 4}), operand({1, 8, 1, 1, 4}), kTiledPattern, 4},
      {"blocks of 8", operand({2, 4, 7, 7, 8}), operand({1, 4, 1, 1, 8}), kTiledPattern, 8},
      {"two layouts", nhwc, nchw, kGathered, 32},
  };
  for (const auto& row : rows) {
    for (const std::vector<Operand>& inputs :
         {std::vector{row.x, row.other}, std::vector{row.x, row.other, row.other},
          std::vector{row.x, row.other, row.x, row.other}}) {
      const cpu::LoopNest nest = cpu::ElemwiseNest(inputs, row.x);
      EXPECT_EQ(cpu::PathOf(nest, static_cast<int>(inputs.size())), row.path) << row.name;
      EXPECT_EQ(nest.columns().count, row.columns) << row.name;
    }
  }
}

}  // namespace
}  // namespace relite::test
