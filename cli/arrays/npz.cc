// Offsets and signatures are those of PKWARE's APPNOTE, section 4.3.
#include "cli/arrays/npz.h"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <limits>
#include <new>
#include <utility>

#include "cli/arrays/npy.h"
#include "cli/text.h"

namespace relite::cli {
namespace {

constexpr uint16_t kStored = 0;
constexpr uint16_t kDeflated = 8;

[[noreturn]] void FailDamaged(std::string_view cause) {
  Fail("the .npz file is truncated or damaged: {}", cause);
}

std::string_view Part(std::string_view bytes, uint64_t offset, uint64_t size) {
  if (offset > bytes.size() || size > bytes.size() - offset) FailDamaged("a part lies outside it");
  return bytes.substr(offset, size);
}

template <typename T>
T Number(std::string_view bytes, uint64_t offset) {
  T value;
  Part(bytes, offset, sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
  return value;
}

// From the record at `offset` to the end.
std::string_view Record(std::string_view bytes, uint64_t offset, std::string_view signature) {
  if (Part(bytes, offset, signature.size()) != signature) FailDamaged("a header is missing");
  return bytes.substr(offset);
}

// The list of entries, to which the last records point.
std::string_view CentralDirectory(std::string_view archive) {
  constexpr size_t kEndSize = 22, kLocatorSize = 20;
  const size_t end = archive.rfind("PK\5\6", archive.size() - std::min(archive.size(), kEndSize));
  if (end == archive.npos) FailDamaged("it has no list of contents");
  if (end >= kLocatorSize && archive.substr(end - kLocatorSize).starts_with("PK\6\7")) {
    const auto wide = Record(archive, Number<uint64_t>(archive, end - kLocatorSize + 8), "PK\6\6");
    return Part(archive, Number<uint64_t>(wide, 48), Number<uint64_t>(wide, 40));
  }
  return Part(archive, Number<uint32_t>(archive, end + 16), Number<uint32_t>(archive, end + 12));
}

// Among an entry's extra fields, the one with the numbers that do not fit 32 bits.
std::string_view Zip64Field(std::string_view extra) {
  while (extra.size() >= 4) {
    const std::string_view field = Part(extra, 4, Number<uint16_t>(extra, 2));
    if (Number<uint16_t>(extra, 0) == 1) return field;
    extra.remove_prefix(4 + field.size());
  }
  return {};
}

// Removes the first entry from `directory`. The name keeps its suffix.
NpzEntry TakeEntry(std::string_view& directory, std::string_view archive) {
  constexpr size_t kHeaderSize = 46, kLocalHeaderSize = 30;
  const std::string_view header = Record(directory, 0, "PK\1\2");
  if (Number<uint16_t>(header, 8) & 1) Fail("the .npz file is encrypted");
  const std::string_view name = Part(header, kHeaderSize, Number<uint16_t>(header, 28));
  const auto extra = Part(header, kHeaderSize + name.size(), Number<uint16_t>(header, 30));
  const size_t comment_at = kHeaderSize + name.size() + extra.size();
  directory.remove_prefix(comment_at +
                          Part(header, comment_at, Number<uint16_t>(header, 32)).size());

  size_t wide_offset = 0;
  const auto next_number = [&](size_t offset) -> uint64_t {
    const auto narrow = Number<uint32_t>(header, offset);
    if (narrow != std::numeric_limits<uint32_t>::max()) return narrow;
    return Number<uint64_t>(Zip64Field(extra), std::exchange(wide_offset, wide_offset + 8));
  };
  const uint64_t size = next_number(24);
  const uint64_t stored_size = next_number(20);
  const std::string_view local = Record(archive, next_number(42), "PK\3\4");
  const size_t data_at =
      kLocalHeaderSize + Number<uint16_t>(local, 26) + Number<uint16_t>(local, 28);
  return {.name = std::string(name),
          .stored = Part(local, data_at, stored_size),
          .size = size,
          .checksum = Number<uint32_t>(header, 16),
          .method = Number<uint16_t>(header, 10)};
}

// A tensor holds the bytes, so that they count against the memory limit.
Tensor Inflate(std::string_view stored, uint64_t size) {
  constexpr uint64_t kBestRatio = 1032;  // Of the deflate format.
  if (size / kBestRatio > stored.size()) FailDamaged("an array claims an impossible size");
  Tensor plain({kDLUInt, 8, 1}, {static_cast<int64_t>(size)});
  z_stream stream = {.next_in = reinterpret_cast<const Bytef*>(stored.data()),
                     .next_out = reinterpret_cast<Bytef*>(plain.data())};
  if (inflateInit2(&stream, -MAX_WBITS) != Z_OK) throw std::bad_alloc();
  int status = Z_OK;
  while (status == Z_OK) {
    constexpr uint64_t kMostAtOnce = std::numeric_limits<uInt>::max();
    stream.avail_in = std::min<uint64_t>(stored.size() - stream.total_in, kMostAtOnce);
    stream.avail_out = std::min<uint64_t>(size - stream.total_out, kMostAtOnce);
    status = inflate(&stream, Z_NO_FLUSH);
  }
  const bool is_whole = status == Z_STREAM_END && stream.total_out == size;
  inflateEnd(&stream);
  if (!is_whole) FailDamaged("an array does not decompress");
  return plain;
}

Tensor DecodeChecked(std::string_view npy, uint32_t checksum) {
  if (crc32_z(0, reinterpret_cast<const Bytef*>(npy.data()), npy.size()) != checksum) {
    FailDamaged("an array's checksum is wrong");
  }
  return DecodeNpy(npy);
}

}  // namespace

std::vector<NpzEntry> ListNpz(std::string_view bytes) {
  constexpr std::string_view kSuffix = ".npy";
  std::vector<NpzEntry> entries;
  for (std::string_view directory = CentralDirectory(bytes); !directory.empty();) {
    NpzEntry entry = TakeEntry(directory, bytes);
    if (!entry.name.ends_with(kSuffix)) continue;
    entry.name.resize(entry.name.size() - kSuffix.size());
    entries.push_back(std::move(entry));
  }
  if (entries.empty()) Fail("the archive has no .npy arrays; write one with numpy.savez");
  return entries;
}

Tensor DecodeNpzEntry(const NpzEntry& entry) {
  if (entry.method == kStored) return DecodeChecked(entry.stored, entry.checksum);
  if (entry.method != kDeflated) {
    Fail("ZIP compression method {} is not supported; use numpy.savez_compressed", entry.method);
  }
  return DecodeChecked(Inflate(entry.stored, entry.size).bytes(), entry.checksum);
}

}  // namespace relite::cli
