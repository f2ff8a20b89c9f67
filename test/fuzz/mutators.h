// Changes that keep a file well-formed, so that they get past its reader to operators and kernels.
#pragma once

#include <cstdint>
#include <iterator>
#include <random>
#include <string>
#include <string_view>

namespace relite::fuzz {

using Random = std::mt19937_64;

template <typename List>
auto& Pick(List& list, Random& random) {
  return list[random() % std::size(list)];
}

// A number near `old`, a small one, or one at the edge of a type's range.
int64_t OddInteger(int64_t old, Random& random);
float OddFloat(Random& random);
// Overwrites one element of a tensor's data with such a number.
void MutateElement(char* data, size_t size, size_t element_size, bool is_float, Random& random);

// Each makes one change, or none if it cannot make sense of the bytes.
void MutateMge(std::string& bytes, Random& random);
void MutateOnnx(std::string& bytes, Random& random);
void MutateDecimal(std::string& bytes, Random& random);

// Gives a node the operator and attributes of one in another model.
void CrossOnnx(std::string& bytes, std::string_view donor_bytes, Random& random);

// Knows no format.
void MutateByte(std::string& bytes, Random& random);
// Changes a byte near either end, where a pack has its tables and its info.
void MutateEnds(std::string& bytes, Random& random);

}  // namespace relite::fuzz
