#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <set>

#include "dnn/ops/elemwise.h"
#include "lite/formats/mge/conditions.h"
#include "lite/formats/mge/reader.h"
#include "test/formats/fixtures.h"

namespace relite {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::Field;
using testing::FieldsAre;
using testing::IsEmpty;
using testing::Key;
using testing::Not;

auto Refusal(const std::string& name, const std::string& reason, int64_t count) {
  return FieldsAre(name, reason, count, "", 0);
}

auto PortNamed(const std::string& name) { return Field(&Port::name, name); }

class Mge : public testing::TestWithParam<std::string> {
 protected:
  static std::string Bytes(std::string_view stem) {
    return Fixture(StrCat("mge/", stem, "_", GetParam(), ".mge"));
  }
  static ModelFile Read(std::string_view stem) { return ReadBytes(Bytes(stem)); }
};

INSTANTIATE_TEST_SUITE_P(Containers, Mge, testing::Values("v1", "v2"));

TEST_P(Mge, DescribesTheFile) {
  const ModelFile file = Read("network.traced");
  EXPECT_EQ(file.format, "MegEngine " + GetParam());
  EXPECT_EQ(file.producer, "MegEngine 1.13.0");
  EXPECT_EQ(file.operators.at("Convolution"), 4);
  EXPECT_EQ(file.operators.at("BatchNorm"), 2);
  ASSERT_THAT(file.graph.inputs, ElementsAre(PortNamed("x")));
  EXPECT_EQ(ToString(file.graph.inputs[0].declared), "float32[1, 3, 8, 8]");
  EXPECT_EQ(ToString(file.graph.type(file.graph.inputs[0].value)), "float32[?, ?, ?, ?]");
}

TEST_P(Mge, TestCaseWrapperServesTheRealOutputs) {
  for (const std::string_view stem : {"network.asserting", "network.wrapped"}) {
    const ModelFile file = Read(stem);
    EXPECT_THAT(file.unsupported, IsEmpty());
    EXPECT_THAT(file.operators, Not(Contains(Key("AssertEqual"))));
    EXPECT_THAT(file.graph.inputs, ElementsAre(PortNamed("x")));
    EXPECT_THAT(file.graph.outputs, ElementsAre(PortNamed("logits"), PortNamed("probabilities")));
  }
}

TEST_P(Mge, ReadsAtAnyAlignment) {
  const std::string bytes = Bytes("network.fused");
  for (size_t offset = 1; offset < 8; ++offset) {
    const std::string shifted = std::string(offset, ' ') + bytes;
    const ModelFile file = ReadModel(std::as_bytes(std::span(shifted)).subspan(offset), {});
    EXPECT_EQ(file.operators, ReadBytes(bytes).operators);
  }
}

TEST_P(Mge, ListsEverythingUnsupported) {
  const ModelFile file = Read("refused.operators");
  EXPECT_THAT(file.unsupported, ElementsAre(Refusal("PaddingBackward", "only for training", 1),
                                            Refusal("SoftmaxBackward", "only for training", 2)));
}

TEST_P(Mge, RefusesAnUnknownIdByNumber) {
  constexpr uint64_t kPoolingIds[] = {0xc1e5f04e0d4ddc88, 0x47872bbdca5f8c6b};  // In v1, in v2.
  const auto as_text = [](const uint64_t& id) {
    return std::string(reinterpret_cast<const char*>(&id), sizeof id);
  };
  std::string bytes = Bytes("windows.traced");
  const size_t at = bytes.find(as_text(kPoolingIds[GetParam() == "v2"]));
  ASSERT_NE(at, std::string::npos);
  bytes.replace(at, sizeof(uint64_t), as_text(0x1122334455667788));
  EXPECT_THAT(ReadBytes(bytes).unsupported, ElementsAre(Refusal("id 0x1122334455667788", "", 1)));
}

// The old header differs by 8 bytes, and leaves the number of BatchNorm's outputs to be found.
TEST(MgeOldHeader, FindsTheFormOfBatchNorm) {
  std::string bytes = Fixture("mge/network.traced_v1.mge");
  const size_t nodes = ReadBytes(bytes).graph.nodes.size();
  bytes.replace(0, 12, "MGBS");
  const auto as_text = [](const uint32_t& word) {
    return std::string(reinterpret_cast<const char*>(&word), sizeof word);
  };
  const size_t version_at = bytes.find(as_text(101300), bytes.find("mgb1"));
  ASSERT_NE(version_at, std::string::npos);
  for (const uint32_t version : {100700, 800400, 801100, 1799900}) {
    bytes.replace(version_at, sizeof version, as_text(version));
    EXPECT_EQ(ReadBytes(bytes).graph.nodes.size(), nodes) << version;
  }
}

TEST(MgeNames, UnnamedOutputsAreNumbered) {
  const ModelFile file = ReadBytes(Fixture("mge/unnamed.mge"));
  ASSERT_EQ(file.graph.outputs.size(), 6);
  EXPECT_EQ(file.graph.outputs[0].name, "output_0");
  EXPECT_EQ(file.graph.outputs[5].name, "output_5");
}

TEST(MgeOperators, AreReadOrRefusedByDesign) {
  for (const auto& [name, refusal] : mge::StoredOperators())
    EXPECT_NE(refusal, "not implemented") << name;
}

// Keeps the comparison with MegEngine honest about what it covers.
TEST(MgeFixtures, HoldEveryOperatorThatIsRead) {
  std::set<std::string_view> missing;
  for (const auto& [name, refusal] : mge::StoredOperators()) {
    if (refusal.empty()) missing.insert(name);
  }
  for (const std::string& name : FixtureNames()) {
    const ModelFile file = ReadBytes(Fixture(name));
    if (!name.ends_with(".mge") || !file.unsupported.empty()) continue;
    for (const auto& [op, count] : file.operators) missing.erase(op);
  }
  // These two share SharedDeviceTensor's importer.
  EXPECT_THAT(missing, ElementsAre("SharedDeviceTensorWithFormat", "VolatileSharedDeviceTensor"));
}

// A walk over all earlier branches would pass the importer's limit on that.
TEST(Mge, EachBranchOfALongChainIsWalkedOnce) {
  constexpr int kCount = 10000;
  Graph graph;
  const auto input = [&](const TensorType& type) { return graph.AddInput({}, type, type); };
  std::vector<ValueId> tokens(kCount);
  for (ValueId& token : tokens) token = input({DType::kBool, {1}});
  ValueId x = input({DType::kF32, {2}});
  mge::Branches branches(graph);
  for (const ValueId token : tokens) {
    const ValueId inside = graph.Add(Elemwise{Elemwise::Mode::kAbs}, {branches.Mark(x, token, {})});
    ASSERT_EQ(branches.InnermostToken({inside}), token);
    x = branches.Choose(token, {inside}, {x}, {}).front();
  }
  EXPECT_EQ(branches.OrEmptyTensor(x), x);
  EXPECT_EQ(graph.nodes.size(), 3 * kCount);
}

}  // namespace
}  // namespace relite
