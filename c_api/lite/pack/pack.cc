#include "c_api/lite/pack/pack.h"

#include <algorithm>
#include <mutex>

#include "c_api/lite/pack/ciphers.h"
#include "c_api/lite/pack/container_generated.h"
#include "c_api/lite/pack/fail.h"
#include "c_api/lite/pack/info.h"

namespace relite::pack {
namespace {

constexpr std::string_view kSignature = "packed_model";
static_assert(kSignature.size() == kSignatureSize);
constexpr const char* kNoCipher = "NONE";
constexpr const char* kDefaultParser = "LITE_default";

std::vector<uint8_t> Copy(Bytes bytes) { return {bytes.begin(), bytes.end()}; }

std::string_view AsText(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

struct KeyedCipher {
  Cipher decrypt;
  std::vector<uint8_t> key;
};

template <typename Entry>
class Registry {
 public:
  Registry(std::string kind, std::string registrar, std::map<std::string, Entry> built_in)
      : kind_(std::move(kind)), registrar_(std::move(registrar)), entries_(std::move(built_in)) {}

  void Add(const std::string& name, Entry entry) {
    const std::lock_guard lock(mutex_);
    if (!entries_.emplace(name, std::move(entry)).second) {
      Fail("the " + kind_ + " " + Quoted(name) + " is already registered");
    }
  }

  // Returns what `use` does, which runs under the lock.
  template <typename Use>
  auto With(const std::string& name, const Use& use) {
    const std::lock_guard lock(mutex_);
    const auto found = entries_.find(name);
    if (found == entries_.end()) {
      Fail("the " + kind_ + " " + Quoted(name) + " is not registered (see " + registrar_ + ")");
    }
    return use(found->second);
  }

  Entry Get(const std::string& name) { return With(name, std::identity()); }

 private:
  const std::string kind_;
  const std::string registrar_;
  std::mutex mutex_;
  std::map<std::string, Entry> entries_;
};

// Neither is ever destroyed, since a thread can load a model while the process exits.
Registry<KeyedCipher>& Ciphers() {
  static auto& ciphers = *new Registry<KeyedCipher>(
      "cipher", "LITE_register_decryption_and_key",
      {{kNoCipher, {[](Bytes plain, Bytes) { return Copy(plain); }}},
       {"AES_default", {DecryptAes, DefaultAesKey()}},
       {"RC4_default", {DecryptRc4, DefaultRc4Key()}},
       {"SIMPLE_FAST_RC4_default", {DecryptSimpleRc4, DefaultRc4Key()}}});
  return ciphers;
}

Registry<Parser>& Parsers() {
  // The default one's entry only reserves its name.
  static auto& parsers = *new Registry<Parser>("info parser", "LITE_register_parse_info_func",
                                               {{kDefaultParser, nullptr}});
  return parsers;
}

std::vector<uint8_t> DecryptPart(const std::string& part, const std::string& cipher_name,
                                 Bytes encrypted) {
  const KeyedCipher cipher = Ciphers().Get(cipher_name);
  try {
    return cipher.decrypt(encrypted, cipher.key);
  } catch (const std::runtime_error& error) {
    Fail("cannot decrypt " + part + " with " + Quoted(cipher_name) + ": " + error.what());
  }
}

bool StartsLikeMegEngine(std::string_view text) {
  return text.size() >= kSignatureSize && (text.starts_with("MGBS") || text.starts_with("MGBC") ||
                                           text.starts_with("mgb") || text.substr(8, 4) == "mgv2");
}

// ONNX has no signature, but its writers begin with a small version number and the tag of a field
// that can follow it.
bool StartsLikeOnnx(Bytes bytes) {
  constexpr std::string_view kTags = "\x12\x1a\x22\x28\x32\x3a\x42";
  return bytes.size() >= kSignatureSize && bytes[0] == 0x08 && bytes[1] < 0x40 &&
         kTags.find(static_cast<char>(bytes[2])) != kTags.npos;
}

// The RC4 ciphers pad with zeros, which ONNX does not allow. A model may itself end in zeros, so
// this steps over its fields, each a number or a length and that many bytes.
size_t UnpaddedOnnxSize(Bytes bytes) {
  size_t at = 0;
  const auto varint = [&] {
    uint64_t value = 0;
    for (int shift = 0; shift < 64 && at < bytes.size(); shift += 7) {
      value |= uint64_t{bytes[at] & 0x7Fu} << shift;
      if (bytes[at++] < 0x80) break;
    }
    return value;
  };
  while (at < bytes.size() && bytes[at] != 0) {
    const bool has_length = (varint() & 7) == 2;
    const uint64_t number = varint();
    if (has_length) at += std::min<uint64_t>(number, bytes.size() - at);
  }
  const bool is_padding = std::ranges::all_of(bytes.subspan(at), std::logical_not());
  return is_padding ? at : bytes.size();
}

[[noreturn]] void FailDamaged(const std::string& cause) {
  Fail("the packed model is truncated or damaged: " + cause);
}

Bytes DataOf(const fb::Blob* blob) {
  if (blob == nullptr || blob->data() == nullptr) return {};
  return {blob->data()->data(), blob->data()->size()};
}

std::string TextOf(const flatbuffers::String* text, const std::string& what) {
  if (text == nullptr) FailDamaged("its header lacks " + what);
  return text->str();
}

const fb::Model& OnlyModel(Bytes tables) {
  if (tables.size() >= FLATBUFFERS_MAX_BUFFER_SIZE) FailDamaged("it exceeds 2 GiB");
  if (!flatbuffers::Verifier(tables.data(), tables.size()).VerifyBuffer<fb::Root>(nullptr)) {
    FailDamaged("its tables are malformed");
  }
  const auto* models = flatbuffers::GetRoot<fb::Root>(tables.data())->models();
  const size_t count = models != nullptr ? models->size() : 0;
  if (count != 1) Fail("the pack holds " + std::to_string(count) + " models instead of one");
  if (models->Get(0)->header() == nullptr) FailDamaged("it has no header");
  return *models->Get(0);
}

Info ReadInfo(const fb::Header& header, Bytes encrypted, void* parser_target) {
  const std::string model_name = TextOf(header.name(), "the name");
  const std::string cipher = TextOf(header.info_cipher(), "the info's cipher");
  const std::string parser = TextOf(header.info_parser(), "the info's parser");
  const std::vector<uint8_t> plain = DecryptPart("the pack's info", cipher, encrypted);
  if (parser != kDefaultParser) {
    Parsers().Get(parser)(plain, model_name, parser_target);
    return {};
  }
  try {
    return ParseInfo(AsText(plain), model_name);
  } catch (const std::runtime_error& error) {
    const bool suspect_key = cipher != kNoCipher && !AsText(plain).starts_with('{');
    Fail(std::string("the pack's info is invalid: ") + error.what() +
         (suspect_key ? "; the key for " + Quoted(cipher) + " may be wrong" : ""));
  }
}

}  // namespace

void RegisterCipher(const std::string& name, Cipher cipher, Bytes key) {
  if (!cipher) Fail("the cipher is null");
  Ciphers().Add(name, {std::move(cipher), Copy(key)});
}

void UpdateCipher(const std::string& name, Cipher cipher, Bytes key) {
  if (name == kNoCipher) Fail("\"NONE\" stands for plain data, and cannot be changed");
  Ciphers().With(name, [&](KeyedCipher& entry) {
    if (!key.empty()) entry.key = Copy(key);
    if (cipher) entry.decrypt = std::move(cipher);
  });
}

void RegisterParser(const std::string& name, Parser parser) {
  if (!parser) Fail("the info parser is null");
  Parsers().Add(name, std::move(parser));
}

bool IsPacked(Bytes file) { return AsText(file).starts_with(kSignature); }

Unpacked Unpack(Bytes file, void* parser_target) {
  if (!IsPacked(file)) Fail("this is not a packed model");
  // FlatBuffers reads in place, and the widest scalar in these tables has 4 bytes.
  Bytes tables = file.subspan(kSignatureSize);
  std::vector<uint8_t> aligned;
  if (reinterpret_cast<uintptr_t>(tables.data()) % alignof(uint32_t) != 0) {
    tables = aligned = Copy(tables);
  }
  const fb::Model& model = OnlyModel(tables);
  const fb::Header& header = *model.header();
  if (DataOf(model.data()).empty()) FailDamaged("the model in it is empty");

  Unpacked unpacked;
  if (const Bytes info = DataOf(model.info()); !info.empty()) {
    unpacked.info = ReadInfo(header, info, parser_target);
  }
  unpacked.model =
      Decrypt(TextOf(header.model_cipher(), "the model's cipher"), DataOf(model.data()));
  return unpacked;
}

std::vector<uint8_t> Decrypt(const std::string& cipher_name, Bytes encrypted) {
  std::vector<uint8_t> plain = DecryptPart("the model", cipher_name, encrypted);
  if (plain.empty()) Fail("decrypting with " + Quoted(cipher_name) + " gave an empty model");
  if (cipher_name == kNoCipher || StartsLikeMegEngine(AsText(plain))) return plain;
  // Most ciphers cannot tell a wrong key, so the plain text has to.
  if (!StartsLikeOnnx(plain)) {
    Fail("decrypting with " + Quoted(cipher_name) +
         " did not give a model: the key is wrong, or the data is damaged");
  }
  plain.resize(UnpaddedOnnxSize(plain));
  return plain;
}

}  // namespace relite::pack
