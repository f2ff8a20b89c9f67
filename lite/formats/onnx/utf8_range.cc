// The one function that upb's decoder needs from a library that is packaged only in shared form.
#include <utf8_range.h>

#include <bit>
#include <cstdint>

int utf8_range_IsValid(const char* data, size_t len) {
  // By sequence length: a smaller code point has a shorter encoding.
  constexpr uint32_t kLeast[] = {0, 0, 0x80, 0x800, 0x10000};
  const auto* bytes = reinterpret_cast<const uint8_t*>(data);
  for (size_t at = 0; at < len;) {
    const uint8_t lead = bytes[at++];
    const size_t length = std::countl_one(lead);
    if (length == 0) continue;
    if (length == 1 || length > 4 || length - 1 > len - at) return 0;
    uint32_t code = lead & (0x7f >> length);
    for (size_t i = 1; i < length; ++i, ++at) {
      if ((bytes[at] & 0xc0) != 0x80) return 0;
      code = code << 6 | (bytes[at] & 0x3f);
    }
    if (code < kLeast[length] || code > 0x10ffff || (0xd800 <= code && code <= 0xdfff)) return 0;
  }
  return 1;
}
