#include "cli/arrays/npy.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>
#include <functional>
#include <numeric>

#include "cli/files.h"
#include "cli/text.h"

namespace relite::cli {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view kMagic = "\x93NUMPY";

struct NpyType {
  std::string_view name;
  DLDataType dtype;
};

constexpr NpyType kTypes[] = {
    {"b1", {kDLBool, 8, 1}},   {"i1", {kDLInt, 8, 1}},    {"i2", {kDLInt, 16, 1}},
    {"i4", {kDLInt, 32, 1}},   {"i8", {kDLInt, 64, 1}},   {"u1", {kDLUInt, 8, 1}},
    {"u2", {kDLUInt, 16, 1}},  {"u4", {kDLUInt, 32, 1}},  {"u8", {kDLUInt, 64, 1}},
    {"f2", {kDLFloat, 16, 1}}, {"f4", {kDLFloat, 32, 1}}, {"f8", {kDLFloat, 64, 1}},
};

// Removes the first `count` bytes and returns them.
std::string_view Take(std::string_view& bytes, size_t count) {
  if (count > bytes.size()) {
    Fail("the .npy file is truncated: {} more bytes are needed", count - bytes.size());
  }
  const std::string_view taken = bytes.substr(0, count);
  bytes.remove_prefix(count);
  return taken;
}

// The header is a Python dict literal. No value that is accepted holds a space, a quote or the L
// of a Python 2 integer, so dropping those leaves one spelling.
std::string TakeHeader(std::string_view& bytes) {
  if (!IsNpy(bytes)) Fail("this is not a .npy file");
  Take(bytes, kMagic.size());
  const int version = static_cast<uint8_t>(Take(bytes, 2)[0]);
  if (version < 1 || version > 3) Fail("unknown .npy version {}", version);
  const std::string_view length_field = Take(bytes, version == 1 ? 2 : 4);
  uint32_t length = 0;
  std::memcpy(&length, length_field.data(), length_field.size());
  std::string header(Take(bytes, length));
  std::erase_if(header, [](char c) { return std::strchr(" \t\r\n'\"L", c) != nullptr; });
  return header;
}

// The text from the end of `prefix` to the first of `terminators`.
std::string_view Field(std::string_view header, std::string_view prefix, const char* terminators) {
  const size_t begin = header.find(prefix);
  const size_t end = header.find_first_of(terminators, begin);
  if (end == std::string_view::npos)
    Fail("the .npy header is damaged: it has no {}", Quoted(prefix));
  return header.substr(begin + prefix.size(), end - begin - prefix.size());
}

DLDataType ParseType(std::string_view descr) {
  for (const NpyType& type : kTypes) {
    if (descr.find_first_not_of("<>|=") == 1 && descr.substr(1) == type.name) return type.dtype;
  }
  if (descr.starts_with('[')) Fail("the array has named fields; expected plain numbers");
  Fail("the array's type is {}; expected booleans, integers or real numbers", Quoted(descr));
}

Shape ParseShape(std::string_view text) {
  Shape shape;
  while (!text.empty()) {
    int64_t extent = -1;
    const char* end = std::from_chars(text.data(), text.data() + text.size(), extent).ptr;
    if (extent < 0) Fail("the .npy header is damaged: bad shape");
    shape.push_back(extent);
    text.remove_prefix(end - text.data());
    if (text.starts_with(',')) text.remove_prefix(1);
  }
  return shape;
}

void WriteAsIs(const std::string& path, const Tensor& tensor) {
  const auto* type = std::ranges::find_if(kTypes, [&](const NpyType& candidate) {
    return candidate.dtype.code == tensor.dtype().code &&
           candidate.dtype.bits == tensor.dtype().bits;
  });
  if (type == std::end(kTypes)) Fail("NumPy has no type {}", DTypeName(tensor.dtype()));

  std::string extents;
  for (const int64_t extent : tensor.shape()) extents += Format("{}, ", extent);
  std::string header =
      Format("{{'descr': '<{}', 'fortran_order': False, 'shape': ({}), }}", type->name, extents);
  // The data starts at a multiple of 64 bytes, after the magic, four more bytes and a newline.
  header.append(63 - (kMagic.size() + 4 + header.size()) % 64, ' ');
  header += '\n';
  const std::string version_and_length = {1, 0, static_cast<char>(header.size() & 0xFF),
                                          static_cast<char>(header.size() >> 8)};
  WriteFileAtomically(path, {kMagic, version_and_length, header, tensor.bytes()});
}

}  // namespace

bool IsNpy(std::string_view bytes) { return bytes.starts_with(kMagic); }

Tensor DecodeNpy(std::string_view bytes) {
  const std::string header = TakeHeader(bytes);
  const std::string_view descr = Field(header, "descr:", ",}");
  const DLDataType dtype = ParseType(descr);
  const Shape shape = ParseShape(Field(header, "shape:(", ")"));
  const std::string_view fortran_order = Field(header, "fortran_order:", ",}");
  if (fortran_order != "True" && fortran_order != "False") {
    Fail("the .npy header is damaged: bad fortran_order");
  }

  const size_t element_size = dtype.bits / 8;
  Tensor stored = Tensor::FromBytes(dtype, shape, Take(bytes, ByteCount(dtype, shape)));
  if (descr.starts_with('>')) {
    char* const end = stored.data() + stored.bytes().size();
    for (char* at = stored.data(); at != end; at += element_size)
      std::reverse(at, at + element_size);
  }
  if (fortran_order == "False" || stored.size() == 0) return stored;

  Shape strides(shape.size());
  std::exclusive_scan(shape.begin(), shape.end(), strides.begin(), int64_t{1}, std::multiplies());
  DLTensor column_major = stored.view();
  column_major.strides = strides.data();
  return Tensor::CopyOf(column_major);
}

void WriteNpy(const std::string& path, const Tensor& tensor) {
  if (tensor.dtype().code != kDLBfloat) return WriteAsIs(path, tensor);
  WriteAsIs(path, tensor.Cast({kDLFloat, 32, 1}));
}

}  // namespace relite::cli
