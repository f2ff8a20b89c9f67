#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "test/formats/fixtures.h"

namespace relite {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::Field;
using testing::FieldsAre;
using testing::IsEmpty;
using testing::Pair;
using testing::VariantWith;

class KeepsType : public CustomKernel {
  void Infer(const Attributes&, Operands inputs, std::span<TensorType> outputs) const override {
    std::ranges::fill(outputs, inputs[0].type());
  }
  void Run(const Attributes&, Operands, Operands, void* const*) const override {
    ADD_FAILURE() << "loading must not run a caller's operator";
  }
};

TEST(Onnx, DescribesTheFile) {
  const ModelFile file = ReadBytes(Fixture("onnx/network.onnx"));
  EXPECT_EQ(file.format, "ONNX, opset 17");
  EXPECT_EQ(file.producer, "make_onnx_fixtures 1");
  EXPECT_EQ(file.operators.at("Conv"), 2);
  EXPECT_THAT(file.unsupported, IsEmpty());
  ASSERT_EQ(file.graph.inputs.size(), 1);
  EXPECT_EQ(ToString(file.graph.type(file.graph.inputs[0].value)), "float32[?, 2, 6, 6]");
}

TEST(Onnx, NamesEveryValue) {
  const ModelFile file = ReadBytes(Fixture("onnx/network.onnx"));
  // `same` is an Identity of `pooled`, and `axes` a small constant.
  for (const std::string name : {"x", "filter", "conv", "pooled", "same", "axes", "left", "y"}) {
    EXPECT_THAT(file.graph.values, Contains(Field(&Value::name, name)).Times(1));
  }
}

TEST(Onnx, CountsTheNodesOfSubgraphsAndFunctionsOnce) {
  const ModelFile file = ReadBytes(Fixture("onnx/control.onnx"));
  EXPECT_THAT(file.unsupported, IsEmpty());
  EXPECT_THAT(file.operators, ElementsAre(Pair("Add", 1), Pair("If", 1), Pair("LeakyRelu", 1),
                                          Pair("Less", 1), Pair("Loop", 1), Pair("Neg", 1),
                                          Pair("Scan", 1), Pair("local::Choose", 1)));
}

TEST(Onnx, CustomOperatorsGetTheirAttributes) {
  const std::string bytes = Fixture("onnx/custom.onnx");
  EXPECT_THAT(ReadBytes(bytes).unsupported,
              ElementsAre(FieldsAre("example::Twice", "", 1, "example", 1)));

  ReadOptions options;
  options.custom_ops[{"example", "Twice"}] = std::make_shared<KeepsType>();
  const ModelFile file = ReadBytes(bytes, options);
  ASSERT_THAT(file.unsupported, IsEmpty());
  const auto* custom = file.graph.nodes.at(0).op.As<Custom>();
  ASSERT_NE(custom, nullptr);
  EXPECT_EQ(custom->output_count, 2);
  EXPECT_THAT(custom->attributes,
              ElementsAre(Pair("gain", VariantWith<std::vector<double>>(ElementsAre(0.5))),
                          Pair("label", VariantWith<std::string>("text")),
                          Pair("sizes", VariantWith<std::vector<int64_t>>(ElementsAre(1, 2)))));
}

}  // namespace
}  // namespace relite
