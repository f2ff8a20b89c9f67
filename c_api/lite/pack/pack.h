// MegEngine Lite's packed and encrypted models.
//
// Every function is safe from any thread, holds no lock while it calls a cipher or a parser, and
// fails with a std::runtime_error that names the cause.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace relite::pack {

using Bytes = std::span<const uint8_t>;

// Returns the plain bytes, or throws.
using Cipher = std::function<std::vector<uint8_t>(Bytes encrypted, Bytes key)>;

// Fails for a name that is taken. NONE, AES_default, RC4_default and SIMPLE_FAST_RC4_default are.
void RegisterCipher(const std::string& name, Cipher cipher, Bytes key);
// A null cipher or an empty key keeps that part. Fails for an unknown name.
void UpdateCipher(const std::string& name, Cipher cipher, Bytes key);

// Reads a pack's decrypted info into `target`, which is whatever the caller gave to Unpack.
using Parser = std::function<void(Bytes info, const std::string& model_name, void* target)>;

// Fails for a name that is taken. LITE_default is.
void RegisterParser(const std::string& name, Parser parser);

enum class DeviceType { kCpu, kCuda, kAtlas, kCambricon, kNpu };
enum class DataType { kFloat32, kFloat16, kInt32, kInt16, kInt8, kUint8 };

// Changes the caller's entry of the same name, or else adds one.
struct IoInfo {
  std::string name;
  std::optional<bool> is_host;
  std::optional<bool> shape_only;  // `io_type` is "shape", not "value".
  std::optional<DataType> dtype;
  std::optional<std::vector<size_t>> shape;  // Up to 7 extents.
};

// What the parser LITE_default found. Anything absent leaves the caller's setting as it is.
struct Info {
  bool is_newer = false;  // Its `version` is above 1.13, so it may have keys that are not read.
  std::optional<bool> has_compression;
  std::optional<DeviceType> device_type;
  std::optional<int> device_id;
  std::optional<int> threads;  // Not negative.
  std::optional<bool> inplace;
  std::optional<bool> use_tensorrt;
  std::map<std::string, int> options;  // By the name of the LiteOptions field.
  std::vector<IoInfo> inputs;
  std::vector<IoInfo> outputs;
  std::string extra_info;  // JSON, or empty.
};

struct Unpacked {
  std::vector<uint8_t> model;  // Plain, and never empty.
  Info info;                   // Empty if the pack has none, or names a registered parser.
};

inline constexpr size_t kSignatureSize = 12;
bool IsPacked(Bytes file);

// Opens a file for which IsPacked holds. A registered parser that it names gets `parser_target`.
Unpacked Unpack(Bytes file, void* parser_target = nullptr);

// For a bare encrypted model. The result is never empty.
std::vector<uint8_t> Decrypt(const std::string& cipher_name, Bytes encrypted);

}  // namespace relite::pack
