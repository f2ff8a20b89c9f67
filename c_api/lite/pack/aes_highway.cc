// On Highway's AES rounds, for AArch64, where the toolchain has no Mbed TLS. Without AES
// instructions, Highway computes them with NEON's table look-ups; SSE2 has none, and would be slow.
#include <hwy/highway.h>

#include <array>
#include <cstring>

#include "c_api/lite/pack/aes.h"

namespace relite::pack {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::Full128<uint8_t> kBytes;
constexpr hn::Full128<uint32_t> kWords;
constexpr size_t kRounds = 14;

using Block = hn::Vec128<uint8_t>;
using RoundKeys = std::array<Block, kRounds + 1>;

// Those of FIPS 197's equivalent inverse cipher.
RoundKeys ExpandKey(std::span<const uint8_t, kAesKeySize> key) {
  constexpr size_t kKeyWords = kAesKeySize / sizeof(uint32_t);
  std::array<uint32_t, 4 * (kRounds + 1)> words;
  std::memcpy(words.data(), key.data(), key.size());
  for (size_t i = kKeyWords; i < words.size(); ++i) {
    uint32_t word = words[i - 1];
    // Lane 0 is the word after substitution, and lane 1 the same after a rotation.
    const auto substituted =
        hn::BitCast(kWords, hn::AESKeyGenAssist<0>(hn::BitCast(kBytes, hn::Set(kWords, word))));
    if (i % kKeyWords == 0) word = hn::ExtractLane(substituted, 1) ^ (1U << (i / kKeyWords - 1));
    if (i % kKeyWords == 4) word = hn::ExtractLane(substituted, 0);
    words[i] = words[i - kKeyWords] ^ word;
  }
  RoundKeys keys;
  for (size_t round = 0; round <= kRounds; ++round) {
    const Block block = hn::BitCast(kBytes, hn::LoadU(kWords, &words[4 * round]));
    keys[round] = round == 0 || round == kRounds ? block : hn::AESInvMixColumns(block);
  }
  return keys;
}

}  // namespace

void DecryptAesCbc(const uint8_t* encrypted, std::span<const uint8_t, kAesKeySize> key,
                   std::span<uint8_t> plain) {
  const RoundKeys keys = ExpandKey(key);
  for (size_t at = 0; at < plain.size(); at += kAesBlock) {
    Block state = hn::Xor(hn::LoadU(kBytes, encrypted + at + kAesBlock), keys[kRounds]);
    for (size_t round = kRounds - 1; round > 0; --round)
      state = hn::AESRoundInv(state, keys[round]);
    state = hn::AESLastRoundInv(state, keys[0]);
    hn::StoreU(hn::Xor(state, hn::LoadU(kBytes, encrypted + at)), kBytes, &plain[at]);
  }
}

}  // namespace relite::pack
