#include "c_api/lite/pack/ciphers.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <numeric>

#include "c_api/lite/pack/aes.h"
#include "c_api/lite/pack/fail.h"

namespace relite::pack {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr size_t kWord = sizeof(uint64_t);

uint64_t WordAt(Bytes bytes, size_t offset) {
  uint64_t word = 0;
  std::memcpy(&word, &bytes[offset], kWord);
  return word;
}

// Longer keys are cut, as MegEngine Lite's own default for RC4 is.
void RequireKeySize(Bytes key, size_t size) {
  if (key.size() >= size) return;
  Fail("the key has " + std::to_string(key.size()) + " bytes, but needs " + std::to_string(size));
}

[[noreturn]] void FailOnSize(Bytes encrypted) {
  Fail("the data is truncated or not encrypted this way, since it has " +
       std::to_string(encrypted.size()) + " bytes");
}

// RC4's state with an output function of MegEngine's own, so no library has it.
class KeyStream {
 public:
  explicit KeyStream(uint64_t key) {
    std::iota(state_.begin(), state_.end(), 0);
    uint8_t j = 0;
    for (size_t i = 0; i < state_.size(); ++i) {
      j += state_[i] + static_cast<uint8_t>(key >> 8 * (i % kWord));
      std::swap(state_[i], state_[j]);
    }
    Skip(768);
    Skip(Next());
  }

  void Apply(std::span<uint8_t> bytes) {
    for (uint8_t& byte : bytes) byte ^= Next();
  }

 private:
  uint8_t At(int index) const { return state_[index & 0xFF]; }

  uint8_t Next() {
    const uint8_t a = state_[++i_];
    j_ += a;
    const uint8_t b = state_[j_];
    std::swap(state_[i_], state_[j_]);
    const int c = At(i_ << 5 ^ j_ >> 3) + At(j_ << 5 ^ i_ >> 3);
    return (At(a + b) + At(c ^ 0xAA)) ^ At(j_ + b);
  }

  void Skip(int count) {
    for (int k = 0; k < count; ++k) Next();
  }

  std::array<uint8_t, 256> state_;
  uint8_t i_ = 0;
  uint8_t j_ = 0;
};

uint64_t Digest(Bytes words, uint64_t seed) {
  uint64_t digest = seed;
  for (size_t offset = 0; offset < words.size(); offset += kWord) {
    uint64_t word = WordAt(words, offset);
    word ^= word >> 23;
    word *= 0x2127599bf4325c37;
    word ^= word >> 47;
    digest = (digest ^ word) * 0x880355f21e6d1965;
  }
  return digest;
}

struct Rc4Key {
  uint64_t digest_seed;
  uint64_t stream;
};

Rc4Key CheckRc4Arguments(Bytes encrypted, Bytes key) {
  RequireKeySize(key, sizeof(Rc4Key));
  if (encrypted.size() < kWord || encrypted.size() % kWord != 0) FailOnSize(encrypted);
  return {WordAt(key, 0), WordAt(key, kWord)};
}

uint64_t TakeTrailer(std::vector<uint8_t>& bytes) {
  const uint64_t trailer = WordAt(bytes, bytes.size() - kWord);
  bytes.resize(bytes.size() - kWord);
  return trailer;
}

void RequireDigest(Bytes words, const Rc4Key& key, uint64_t expected) {
  if (Digest(words, key.digest_seed) != expected) Fail("the key is wrong, or the data is damaged");
}

}  // namespace

// An initialization vector, CBC blocks, and the plain length in big-endian order.
std::vector<uint8_t> DecryptAes(Bytes encrypted, Bytes key) {
  RequireKeySize(key, kAesKeySize);
  if (encrypted.size() < kAesBlock || encrypted.size() % kAesBlock != kWord) FailOnSize(encrypted);
  std::vector<uint8_t> plain(encrypted.size() - kAesBlock - kWord);
  const uint64_t length = __builtin_bswap64(WordAt(encrypted, encrypted.size() - kWord));
  if (length > plain.size()) FailOnSize(encrypted);
  DecryptAesCbc(encrypted.data(), key.first<kAesKeySize>(), plain);
  plain.resize(length);
  return plain;
}

std::vector<uint8_t> DefaultAesKey() {
  std::vector<uint8_t> key(kAesKeySize);
  std::iota(key.begin(), key.end(), 0);
  return key;
}

// Two layers. The inner one's key is the digest of the plain text.
std::vector<uint8_t> DecryptRc4(Bytes encrypted, Bytes key) {
  const Rc4Key keys = CheckRc4Arguments(encrypted, key);
  std::vector<uint8_t> bytes(encrypted.begin(), encrypted.end());
  KeyStream(keys.stream).Apply(bytes);
  const uint64_t trailer = TakeTrailer(bytes);
  const uint64_t inner_key = trailer ^ Digest(bytes, keys.digest_seed);
  KeyStream(inner_key).Apply(bytes);
  RequireDigest(bytes, keys, inner_key);
  return bytes;
}

std::vector<uint8_t> DecryptSimpleRc4(Bytes encrypted, Bytes key) {
  const Rc4Key keys = CheckRc4Arguments(encrypted, key);
  std::vector<uint8_t> bytes(encrypted.begin(), encrypted.end());
  const uint64_t trailer = TakeTrailer(bytes);
  RequireDigest(bytes, keys, trailer);
  KeyStream(keys.stream).Apply(bytes);
  return bytes;
}

std::vector<uint8_t> DefaultRc4Key() {
  const auto bytes = std::bit_cast<std::array<uint8_t, sizeof(Rc4Key)>>(
      Rc4Key{0x686b66676a65696c, 0x7a7b7d78797e7f7c});
  return {bytes.begin(), bytes.end()};
}

}  // namespace relite::pack
