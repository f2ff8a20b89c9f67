#include <mbedtls/aes.h>

#include <algorithm>
#include <array>

#include "c_api/lite/pack/aes.h"
#include "c_api/lite/pack/fail.h"

namespace relite::pack {

void DecryptAesCbc(const uint8_t* encrypted, std::span<const uint8_t, kAesKeySize> key,
                   std::span<uint8_t> plain) {
  std::array<uint8_t, kAesBlock> chain;
  std::copy_n(encrypted, kAesBlock, chain.begin());
  mbedtls_aes_context aes;
  mbedtls_aes_init(&aes);
  const bool failed = mbedtls_aes_setkey_dec(&aes, key.data(), 8 * kAesKeySize) != 0 ||
                      mbedtls_aes_crypt_cbc(&aes, MBEDTLS_AES_DECRYPT, plain.size(), chain.data(),
                                            encrypted + kAesBlock, plain.data()) != 0;
  mbedtls_aes_free(&aes);
  if (failed) Fail("Mbed TLS reports an error");
}

}  // namespace relite::pack
