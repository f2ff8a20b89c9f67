#include <gtest/gtest.h>

#include <map>
#include <set>

#include "dnn/core/selector.h"
#include "dnn/ops/conv.h"
#include "test/support/compare.h"
#include "test/support/random.h"

namespace relite::test {
namespace {

std::vector<int64_t> Offsets(const Dims& shape, const Dims& strides) {
  std::vector<int64_t> offsets;
  ForEachIndex(shape, [&](const Dims& index) { offsets.push_back(OffsetOf(index, strides)); });
  return offsets;
}

TEST(Strides, AReshapeIsAViewExactlyWhenStridesCanExpressIt) {
  Random random(1);
  int views = 0;
  constexpr int kTrials = 3000;
  for (int trial = 0; trial < kTrials; ++trial) {
    const int rank = static_cast<int>(random.Int(0, 4));
    const Dims shape = random.Shape(rank, 4);
    Dims padded = shape;
    for (int64_t& extent : padded) extent += random.Int(0, 5) == 0;
    const Dims strides =
        CompactStrides(padded, random.Flip() ? RowMajorOrder(rank) : random.Permutation(rank));
    Dims target;
    int64_t left = ElementCount(shape);
    for (int i = 0; i < 4; ++i) {
      if (const int64_t factor = random.Int(1, 6); left % factor == 0) {
        target.push_back(factor);
        left /= factor;
      }
    }
    target.push_back(left);

    // The only candidate: the distance from the first element to its neighbour along each axis.
    const std::vector<int64_t> wanted = Offsets(shape, strides);
    Dims candidate = RowMajorStrides(target);
    for (int axis = 0; axis < target.size(); ++axis)
      candidate[axis] = target[axis] > 1 ? wanted[candidate[axis]] : 0;
    const std::optional<Dims> found = ReshapeStrides(shape, strides, target);
    ASSERT_EQ(found.has_value(), Offsets(target, candidate) == wanted)
        << StrCat(shape, strides, target);
    if (found) ASSERT_EQ(Offsets(target, *found), wanted);
    views += found.has_value();
  }
  EXPECT_GT(views, kTrials / 4);
  EXPECT_LT(views, kTrials * 9 / 10);
}

TEST(Strides, ElementsCalledDistinctAre) {
  Random random(2);
  int distinct = 0;
  for (int trial = 0; trial < 2000; ++trial) {
    const Dims shape = random.Shape(3, 3);
    const Dims strides = {random.Int(-9, 9), random.Int(-9, 9), random.Int(-9, 9)};
    if (!HasDistinctElements(shape, strides)) continue;
    const std::vector<int64_t> offsets = Offsets(shape, strides);
    ASSERT_EQ(std::set(offsets.begin(), offsets.end()).size(), offsets.size())
        << StrCat(shape, strides);
    ++distinct;
  }
  EXPECT_GT(distinct, 500);
}

TEST(Tensor, SizesThatOverflowAreRefused) {
  EXPECT_EQ(ErrorOf([] { Tensor({DType::kF32, {1LL << 31, 1LL << 31}}); }),
            "a size overflows: 4611686018427387904 * 4");
  EXPECT_TRUE(ErrorOf([] {
                Tensor({DType::kU8, {1LL << 60}});
              }).starts_with("another 1152921504606846976 bytes would pass the memory limit"));
  EXPECT_EQ(ErrorOf([] { Dims::Filled(13, 1); }), "rank 13 is above the limit of 12");
}

TEST(Text, NamesStayOneLineOfValidText) {
  EXPECT_EQ(Quoted("a\n\x1b[2J\xff\xc3\xa9"), "\"a\\n\\x1b[2J\\xff\xc3\xa9\"");
}

class Selector : public testing::Test {
 protected:
  std::string_view Choice(const Policy& policy) const {
    return Select({op_, inputs_, outputs_, handle_}, policy).name;
  }

  Op op_ = Conv{{.pad_begin = {1, 1}, .pad_end = {1, 1}}};
  std::vector<Operand> inputs_ = {Operand::Of({DType::kF32, {1, 64, 56, 56}}),
                                  Operand::Of(Random(1).Floats({64, 64, 3, 3}))};
  std::vector<Operand> outputs_ = {inputs_[0]};
  Handle handle_;
};

TEST_F(Selector, FollowsCostAttributesAndTheWorkspaceLimit) {
  EXPECT_EQ(Choice({}), "winograd_f43");
  EXPECT_EQ(Choice({.forbidden = kAmplifiesRounding}), "implicit_gemm");
  EXPECT_EQ(Choice({.required = kNaive}), "naive");
  EXPECT_EQ(Choice({.workspace_limit = 0}), "tap_by_tap");
  EXPECT_EQ(Choice({.forced = "winograd_f23"}), "winograd_f23");
}

TEST_F(Selector, SaysWhyEachAlgorithmIsOut) {
  inputs_[1].value = {};  // It then has to be packed into the workspace.
  const std::string message =
      ErrorOf([&] { Choice({.forbidden = kNaive | kAmplifiesRounding, .workspace_limit = 10}); });
  for (const char* part :
       {"Conv(float32[1, 64, 56, 56], float32[64, 64, 3, 3])", "gemm_1x1 takes only 1x1 filters",
        "implicit_gemm needs 1008640 bytes of workspace, over the limit of 10",
        "naive has a forbidden attribute: naive",
        "winograd_f43 has a forbidden attribute: amplifies_rounding"}) {
    EXPECT_TRUE(message.find(part) != std::string::npos) << part << " is not in: " << message;
  }
}

TEST(PackCache, SharesPacksAndDropsTheOldestUnused) {
  PackCache cache(250);
  std::map<std::string, Tensor> sources;
  int fills = 0;
  const auto get = [&](const std::string& name) {
    const Tensor& source = sources.emplace(name, Random(1).Floats({4})).first->second;
    return cache.Get(source, "panels", 100, [&](std::byte*) { ++fills; });
  };
  const Buffer held = get("held");
  EXPECT_EQ(get("held"), held);
  get("old");
  get("new");
  EXPECT_EQ(cache.bytes(), 200);
  EXPECT_EQ(get("held"), held);
  get("new");
  EXPECT_EQ(fills, 3);
  get("old");
  EXPECT_EQ(fills, 4);
}

TEST(PackCache, KeepsOnlyTheLatestFormOfASourceAndThoseInUse) {
  PackCache cache(1 << 20);
  const Tensor source = Random(1).Floats({4});
  const auto get = [&](const char* form) { return cache.Get(source, form, 8, [](std::byte*) {}); };
  Buffer first = get("first");
  const std::weak_ptr<std::byte> second = get("second");
  EXPECT_FALSE(second.expired());
  EXPECT_EQ(get("first"), first);
  EXPECT_TRUE(second.expired());

  const std::weak_ptr<std::byte> watched = first;
  get("second");
  first = nullptr;
  EXPECT_TRUE(watched.expired());
  get("second");
  EXPECT_EQ(cache.bytes(), 8);
}

}  // namespace
}  // namespace relite::test
