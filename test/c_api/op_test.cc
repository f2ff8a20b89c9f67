// One operator at a time, and the choice of algorithms.
#include <array>
#include <set>

#include "test/c_api/support.h"

namespace relite::test {
namespace {

struct Algorithm {
  const char* name;
  relite_algorithm_attributes attributes;
  size_t workspace;
  const char* declined;
};

std::vector<Algorithm> AlgorithmsOf(const relite_op* op) {
  std::vector<Algorithm> algorithms(relite_op_algorithm_count(op));
  for (size_t i = 0; i < algorithms.size(); ++i) {
    auto& [name, attributes, workspace, declined] = algorithms[i];
    Ok(relite_op_algorithm(op, i, &name, &attributes, &workspace, &declined));
  }
  return algorithms;
}

// A 3x3 convolution of ones, so that every output is the size of one filter.
class ConvOp : public testing::Test {
 protected:
  static constexpr int64_t kChannels = 16;

  void Make(const relite_options* options) {
    op = Create<relite_op>(relite_op_create, "Conv", nullptr, options);
    const std::array<const DLTensor*, 2> inputs = {&x.tensor, &filter.tensor};
    Ok(relite_op_set_inputs(op.get(), inputs.data(), inputs.size()));
  }

  relite_status RunAndCompare() const {
    const Array y({1, kChannels, 8, 8}, Floats(kChannels * 8 * 8));
    const DLTensor* output = &y.tensor;
    const relite_status status = relite_op_run(op.get(), &output, 1);
    if (status != RELITE_OK) return status;
    for (const float value : y.values) EXPECT_NEAR(value, 9 * kChannels, 1e-4 * 9 * kChannels);
    return RELITE_OK;
  }

  const Array x = {{1, kChannels, 10, 10}, Floats(kChannels * 10 * 10, 1)};
  const Array filter = {{kChannels, kChannels, 3, 3}, Floats(kChannels * kChannels * 9, 1)};
  Owned<relite_op> op;
};

TEST_F(ConvOp, EachForcedAlgorithmRunsOrGivesItsReason) {
  Make(nullptr);
  const std::vector<Algorithm> algorithms = AlgorithmsOf(op.get());
  EXPECT_GE(algorithms.size(), 2);
  for (const Algorithm& algorithm : algorithms) {
    Ok(relite_op_force_algorithm(op.get(), algorithm.name));
    if (algorithm.declined == nullptr) {
      Ok(RunAndCompare());
    } else {
      EXPECT_TRUE(Fails(RunAndCompare(), RELITE_UNSUPPORTED, algorithm.declined));
    }
  }
  EXPECT_TRUE(Rejected(relite_op_force_algorithm(op.get(), "magic"), "magic"));
  Ok(relite_op_force_algorithm(op.get(), nullptr));
  Ok(RunAndCompare());
}

TEST_F(ConvOp, RespectsRequiredAndForbiddenAttributes) {
  const auto options = NewOptions();
  Ok(relite_options_set_algorithm_attributes(options.get(), RELITE_ALGORITHM_NAIVE, 0));
  Make(options.get());
  for (const Algorithm& algorithm : AlgorithmsOf(op.get())) {
    EXPECT_EQ(algorithm.declined == nullptr, (algorithm.attributes & RELITE_ALGORITHM_NAIVE) != 0);
  }
  Ok(RunAndCompare());

  Ok(relite_options_set_algorithm_attributes(options.get(), 0, RELITE_ALGORITHM_REPRODUCIBLE));
  Make(options.get());
  EXPECT_TRUE(Fails(RunAndCompare(), RELITE_UNSUPPORTED, "Conv"));
}

TEST_F(ConvOp, RespectsTheWorkspaceLimit) {
  const auto options = NewOptions();
  Ok(relite_options_set_workspace_limit(options.get(), 0));
  Make(options.get());
  for (const Algorithm& algorithm : AlgorithmsOf(op.get())) {
    EXPECT_TRUE(algorithm.workspace == 0 || algorithm.declined != nullptr) << algorithm.name;
  }
  Ok(RunAndCompare());
}

TEST(Op, EveryListedNameCanBeCreated) {
  std::set<std::string> names;
  for (size_t i = 0; const char* name = relite_op_name(i); ++i) {
    names.insert(name);
    Create<relite_op>(relite_op_create, name, nullptr, nullptr);
  }
  EXPECT_TRUE(names.contains("Conv") && names.contains("Softmax"));
  relite_op* op = nullptr;
  EXPECT_NE(relite_op_create("Convolve", nullptr, nullptr, &op), RELITE_OK);
}

TEST(Op, TakesAttributesOptionalInputsAndStridedOutputs) {
  const auto attributes = Create<relite_attributes>(relite_attributes_create);
  const int64_t yes = 1;
  Ok(relite_attributes_set_ints(attributes.get(), "transpose_b", &yes, 1));
  const auto op = Create<relite_op>(relite_op_create, "MatMul", attributes.get(), nullptr);
  const DLTensor* type = nullptr;
  EXPECT_TRUE(Rejected(relite_op_output_type(op.get(), 0, &type), "inputs"));

  const Array x = TwoRows();
  const Array residual({2, 1}, {100, 200});
  const std::array<const DLTensor*, 4> inputs = {&x.tensor, &x.tensor, nullptr, &residual.tensor};
  Ok(relite_op_set_inputs(op.get(), inputs.data(), inputs.size()));
  EXPECT_TRUE(Rejected(relite_op_set_inputs(op.get(), inputs.data(), 1), "MatMul"));
  EXPECT_EQ(relite_op_output_count(op.get()), 1);
  Ok(relite_op_output_type(op.get(), 0, &type));
  EXPECT_EQ(ShapeOf(*type), (Ints{2, 2}));
  EXPECT_TRUE(Rejected(relite_op_algorithm(op.get(), 99, nullptr, nullptr, nullptr, nullptr)));

  const Array y({2, 2}, Floats(5, -1), {1, 3});
  const DLTensor* output = &y.tensor;
  EXPECT_TRUE(Rejected(relite_op_run(op.get(), &output, 0)));
  Ok(relite_op_run(op.get(), &output, 1));
  EXPECT_EQ(y.values, (Floats{114, 198, -1, 98, 202}));
}

}  // namespace
}  // namespace relite::test
