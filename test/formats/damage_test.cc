#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "test/formats/fixtures.h"

namespace relite {
namespace {

TEST(Damage, EveryTruncationSaysSo) {
  for (const std::string& name : FixtureNames()) {
    const std::string bytes = Fixture(name);
    // Every length near either end, and a sample between.
    for (size_t size = 1; size < bytes.size();
         size += size < 64 || size + 128 > bytes.size() ? 1 : 61) {
      try {
        ReadBytes(std::string_view(bytes).substr(0, size));
        FAIL() << name << " loads from its first " << size << " bytes";
      } catch (const Error& error) {
        ASSERT_EQ(error.code(), ErrorCode::kInvalidModel) << name << " at " << size;
        ASSERT_THAT(error.what(), testing::HasSubstr("truncated")) << name << " at " << size;
      }
    }
  }
}

// Small numbers, sign bits and all ones are what offsets, counts and axes are weakest against.
void Mutate(std::string& bytes, std::mt19937& random) {
  constexpr uint8_t kEdges[] = {0, 1, 2, 3, 4, 7, 8, 0x7f, 0x80, 0xfe, 0xff};
  const size_t at = random() % bytes.size();
  switch (random() % 4) {
    case 0:
      bytes[at] = static_cast<char>(bytes[at] ^ 1 << random() % 8);
      break;
    case 1:
      bytes[at] = static_cast<char>(kEdges[random() % std::size(kEdges)]);
      break;
    case 2:
      std::fill_n(&bytes[at], std::min<size_t>(4, bytes.size() - at), '\xff');
      break;
    default:
      bytes[at] = bytes[random() % bytes.size()];
  }
}

void ExpectWellFormed(const Graph& graph) {
  std::vector<bool> defined(graph.values.size());
  for (size_t id = 0; id < defined.size(); ++id) defined[id] = bool(graph.values[id].constant);
  for (const Port& port : graph.inputs) defined.at(port.value) = true;
  for (const Node& node : graph.nodes) {
    for (const ValueId id : node.inputs) EXPECT_TRUE(id == kNoValue || defined.at(id));
    for (const ValueId id : node.outputs) defined.at(id) = true;
  }
  EXPECT_FALSE(graph.outputs.empty());
  for (const Port& port : graph.outputs) EXPECT_TRUE(defined.at(port.value));
}

TEST(Damage, MutationsGiveAGraphOrAnError) {
  constexpr int kRounds = 300;
  // A round's time follows the file's size, so a large file gets fewer.
  constexpr int64_t kBytesPerFile = 1 << 20;
  // NOLINTNEXTLINE(bugprone-random-generator-seed): A failure has to be repeatable.
  std::mt19937 random(1);
  int loaded = 0;
  int refused = 0;
  for (const std::string& name : FixtureNames()) {
    const std::string original = Fixture(name);
    const int64_t rounds = std::min<int64_t>(kRounds, kBytesPerFile / std::ssize(original));
    for (int round = 0; round < rounds; ++round) {
      SCOPED_TRACE(StrCat(name, ", round ", round));
      std::string bytes = original;
      for (int i = 0; i <= round % 4; ++i) Mutate(bytes, random);
      try {
        const ModelFile file = ReadBytes(bytes);
        RequireSupported(file);
        ExpectWellFormed(file.graph);
        ++loaded;
      } catch (const Error& error) {
        EXPECT_THAT(error.code(), testing::AnyOf(ErrorCode::kInvalidModel, ErrorCode::kUnsupported))
            << error.what();
        ++refused;
      }
    }
  }
  // Otherwise the mutations would not be reaching the importers, or the checks.
  EXPECT_GT(loaded, kRounds);
  EXPECT_GT(refused, kRounds);
}

TEST(Damage, MutatedTestCasesGiveValuesOrAnError) {
  // NOLINTNEXTLINE(bugprone-random-generator-seed): A failure has to be repeatable.
  std::mt19937 random(1);
  const auto read = [](const std::string& bytes) {
    return ReadTestCases(std::as_bytes(std::span(bytes)));
  };
  for (const char* name : {"mge/network.asserting_v1.mge", "mge/network.asserting_v2.mge"}) {
    const std::string original = Fixture(name);
    ASSERT_FALSE(read(original).at(0).expected.empty());
    for (int round = 0; round < 2000; ++round) {
      std::string bytes = original;
      for (int i = 0; i <= round % 4; ++i) Mutate(bytes, random);
      try {
        read(bytes);
      } catch (const Error& error) {
        EXPECT_THAT(error.code(), testing::AnyOf(ErrorCode::kInvalidModel, ErrorCode::kUnsupported))
            << error.what();
      }
    }
  }
}

}  // namespace
}  // namespace relite
