#include "test/fuzz/mutators.h"

#include <algorithm>
#include <cstring>
#include <limits>

namespace relite::fuzz {

int64_t OddInteger(int64_t old, Random& random) {
  constexpr int kBits[] = {7, 8, 15, 16, 30, 31, 31, 32, 40, 62, 63, 63};
  const uint64_t step = random() % 3 - 1;
  switch (random() % 8) {
    case 0:
      return 0;
    case 1:
      return static_cast<int64_t>(old + (step | 1));
    case 2:
      return static_cast<int64_t>((uint64_t{1} << Pick(kBits, random)) + step);
    case 3:
      return static_cast<int64_t>(step - (uint64_t{1} << Pick(kBits, random)));
    case 4:
      return static_cast<int64_t>(random() % 70);
    default:
      return static_cast<int64_t>(random() % 12) - 3;
  }
}

float OddFloat(Random& random) {
  using Limits = std::numeric_limits<float>;
  constexpr float kValues[] = {0,    0.5,   1,     3,     100,           1e-3,
                               3e9f, 1e19f, 1e-9f, 1e-40, Limits::max(), Limits::infinity()};
  if (random() % 8 == 0) return Limits::quiet_NaN();
  return Pick(kValues, random) * (random() % 3 == 0 ? -1.f : 1.f);
}

void MutateElement(char* data, size_t size, size_t element_size, bool is_float, Random& random) {
  if (size < element_size) return;
  char* element = data + random() % (size / element_size) * element_size;
  int64_t bits = 0;
  std::memcpy(&bits, element, element_size);
  bits = OddInteger(bits, random);
  const float number = OddFloat(random);
  if (is_float) std::memcpy(&bits, &number, sizeof number);
  std::memcpy(element, &bits, element_size);
}

void MutateDecimal(std::string& bytes, Random& random) {
  constexpr char kDigits[] = "0123456789";
  const size_t begin = bytes.find_first_of(kDigits, random() % (bytes.size() + 1));
  if (begin == std::string::npos) return;
  bytes.replace(begin, bytes.find_first_not_of(kDigits, begin) - begin,
                std::to_string(OddInteger(1, random)));
}

void MutateByte(std::string& bytes, Random& random) {
  MutateElement(bytes.data(), bytes.size(), 1, false, random);
}

void MutateEnds(std::string& bytes, Random& random) {
  const size_t size = std::min<size_t>(bytes.size(), 512);
  MutateElement(&bytes[random() % 2 * (bytes.size() - size)], size, 1, false, random);
}

}  // namespace relite::fuzz
