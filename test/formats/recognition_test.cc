#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/stat.h>

#include "test/formats/fixtures.h"

namespace relite {
namespace {

using namespace std::string_literals;
using testing::AllOf;
using testing::HasSubstr;
using testing::Property;
using testing::Throws;

auto FailsWith(ErrorCode code, const std::string& text) {
  return Throws<Error>(
      AllOf(Property(&Error::code, code), Property(&Error::what, HasSubstr(text))));
}

TEST(Recognition, NamesWhatAFileIsInstead) {
  const struct {
    std::string bytes;
    ErrorCode code;
    std::string advice;
  } cases[] = {
      {"", ErrorCode::kInvalidModel, "empty"},
      {"MG", ErrorCode::kInvalidModel, "truncated or not a model"},
      {"\x89PNG\r\n\x1a\n and so on", ErrorCode::kInvalidModel, "not a MegEngine (.mge) or ONNX"},
      // An ONNX tensor, as test data comes, starts with the same field number as a model.
      {"\x08\x01\x08\x03\x10\x01\x4a\x0c twelve byte", ErrorCode::kInvalidModel, "not a MegEngine"},
      {"version https://git-lfs.github.com/spec/v1\n", ErrorCode::kInvalidModel, "git lfs pull"},
      {"\x80\x04\x95 collections OrderedDict", ErrorCode::kUnsupported,
       "pickled Python checkpoint"},
      {"\x80\x04\x95 megengine.traced_module", ErrorCode::kUnsupported, "traced module"},
      {"PK\x03\x04\0\0 archive/data.pkl"s, ErrorCode::kUnsupported, "torch.onnx.export"},
      {"PK\x03\x04\0\0 arr_0.npy"s, ErrorCode::kInvalidModel, "zip archive"},
      {"mgb0001\0 and so on"s, ErrorCode::kUnsupported, "dump it again"},
      {"mgb0000a and so on", ErrorCode::kUnsupported, "dump it again"},
      {"mgbtest0\1\0\0\0mgb0001\0"s, ErrorCode::kUnsupported, "dump it again"},
      {"packed_model and so on", ErrorCode::kUnsupported, "packed"},
  };
  for (const auto& c : cases) {
    EXPECT_THAT([&] { ReadBytes(c.bytes); }, FailsWith(c.code, c.advice));
  }
}

TEST(Recognition, V2WhoseLengthLooksLikeAPickle) {
  std::string bytes = Fixture("mge/unnamed.mge");
  ASSERT_LT(bytes.size(), 0x10480);
  bytes.resize(4 + 0x10480);
  bytes.replace(0, 4, "\x80\x04\x01\0"s);
  EXPECT_EQ(ReadBytes(bytes).format, "MegEngine v2");
}

TEST(Recognition, PathErrorsNameThePath) {
  const std::filesystem::path folder = testing::TempDir();
  const auto read = [](const std::filesystem::path& path) {
    return [path] { ReadModelFile(path, {}); };
  };
  EXPECT_THAT(read(folder / "absent"),
              FailsWith(ErrorCode::kIo, "absent\": cannot open the file: No such"));
  EXPECT_THAT(read(folder), FailsWith(ErrorCode::kIo, "directory"));

  ASSERT_EQ(mkfifo((folder / "pipe").c_str(), 0600), 0);
  EXPECT_THAT(read(folder / "pipe"), FailsWith(ErrorCode::kIo, "not a regular file"));
  std::filesystem::remove(folder / "pipe");

  std::ofstream(folder / "blank").close();
  EXPECT_THAT(read(folder / "blank"),
              FailsWith(ErrorCode::kInvalidModel, "blank\": the model is empty"));
}

}  // namespace
}  // namespace relite
