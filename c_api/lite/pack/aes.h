// AES-256 in CBC mode. The build chooses one of the aes_*.cc files.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace relite::pack {

inline constexpr size_t kAesKeySize = 32;
inline constexpr size_t kAesBlock = 16;

// `encrypted` is an initialization vector, and then as many whole blocks as `plain` has.
void DecryptAesCbc(const uint8_t* encrypted, std::span<const uint8_t, kAesKeySize> key,
                   std::span<uint8_t> plain);

}  // namespace relite::pack
