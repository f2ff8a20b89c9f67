#include "lite/formats/onnx/external_data.h"

#include <charconv>

#include "lite/formats/node_builder.h"
#include "lite/formats/read_file.h"

namespace relite::onnx {
namespace {

int64_t ByteCount(std::string_view what, std::string_view text) {
  int64_t count = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), count);
  Require(error == std::errc() && end == text.end() && count >= 0, "the ", what, " ", Quoted(text),
          " is not a number of bytes");
  return count;
}

// Only the text is checked. Links are followed, as a model cache keeps its files behind them.
std::filesystem::path WithinFolder(std::string_view location) {
  Require(!location.empty() && location.find('\0') == location.npos, "this is not a file's name");
  // This removes every inner "..", which would lead elsewhere after a link to a folder.
  std::filesystem::path path = std::filesystem::path(location).lexically_normal();
  Require(!path.has_root_path(), "the location must be relative to the model's folder");
  Require(*path.begin() != "..", "the location climbs out of the model's folder");
  return path;
}

Tensor Read(const ExternalData& external, const TensorType& type) {
  const std::filesystem::path location = WithinFolder(external.location);
  Require(std::ranges::all_of(type.shape, [](int64_t extent) { return extent >= 0; }),
          "a tensor cannot have the shape ", type.shape);
  const int64_t offset = external.offset ? ByteCount("offset", *external.offset) : 0;
  const int64_t length = external.length ? ByteCount("length", *external.length) : type.bytes();
  Require(length == type.bytes(), "the length is ", length, ", but a ", type, " tensor takes ",
          type.bytes(), " bytes");

  const InputFile file(*external.folder / location);
  Require(offset <= file.size() && length <= file.size() - offset, "the file is too short: it has ",
          file.size(), " bytes, and the tensor takes ", length, " from offset ", offset);
  return ReadWeights(type, FileStretch(file, location.native(), offset, length));
}

}  // namespace

Tensor ReadExternal(const ExternalData& external, const TensorType& type) {
  if (external.folder == nullptr) {
    Unsupported("weights in an external file, for a model given as bytes; load it by its path");
  }
  return InContext([&] { return StrCat("external data ", Quoted(external.location)); },
                   [&] { return Read(external, type); });
}

}  // namespace relite::onnx
