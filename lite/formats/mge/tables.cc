#include "lite/formats/mge/tables.h"

namespace relite::mge {
namespace {

// Writers share only names, each among a few tables.
constexpr uint64_t kMostExpansion = 8;
constexpr size_t kMostAxes = 7;
// A name is copied for each entry of the output list that refers to its variable.
constexpr size_t kLongestName = 4096;

// FlatBuffers reads scalars in place, but a container can start at any offset.
std::span<const uint8_t> Aligned(Bytes bytes, Buffer& copy) {
  if (bytes.size() >= FLATBUFFERS_MAX_BUFFER_SIZE) FailDamaged("its graph exceeds 2 GiB");
  if (reinterpret_cast<uintptr_t>(bytes.data()) % alignof(uint64_t) != 0) {
    copy = AllocateHost(std::ssize(bytes));
    std::ranges::copy(bytes, copy.get());
    bytes = Bytes(copy.get(), bytes.size());
  }
  return {reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()};
}

// A table and the reference to it take at least 8 bytes.
flatbuffers::Verifier::Options LimitsFor(size_t size) {
  return {.max_tables = static_cast<flatbuffers::uoffset_t>(size / 8)};
}

}  // namespace

Tables::Tables(const Container& container, Dump& dump)
    : bytes_(Aligned(container.tables, dump.aligned_copy)),
      verifier_(bytes_.data(), bytes_.size(), LimitsFor(bytes_.size())),
      allowance_(kMostExpansion * bytes_.size()) {}

void Tables::Charge(uint64_t bytes) {
  if (bytes > allowance_) FailDamaged("its tables describe more than the file can hold");
  allowance_ -= bytes;
}

std::string_view Tables::Text(const flatbuffers::String* text) {
  if (text == nullptr) return {};
  if (text->size() > kLongestName) FailDamaged("a name has ", text->size(), " bytes");
  Charge(text->size());
  return text->string_view();
}

std::vector<std::string_view> Tables::Texts(const flatbuffers::Vector<uint32_t>* references) {
  using Strings = flatbuffers::Vector<flatbuffers::Offset<flatbuffers::String>>;
  const auto& strings = OrEmpty(reinterpret_cast<const Strings*>(references));
  Charge(strings.size() * sizeof(uint32_t));
  if (!verifier_.VerifyVectorOfStrings(&strings)) FailDamaged("a name is malformed");
  std::vector<std::string_view> texts;
  for (const flatbuffers::String* text : strings) texts.push_back(Text(text));
  return texts;
}

Dims Tables::Shape(const flatbuffers::Vector<uint32_t>* extents) {
  if (OrEmpty(extents).size() > kMostAxes) FailDamaged("a shape has ", extents->size(), " axes");
  Dims shape;
  for (const uint32_t extent : OrEmpty(extents)) shape.push_back(extent);
  return shape;
}

}  // namespace relite::mge
