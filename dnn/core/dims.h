// Shapes, strides and axis lists, stored inline so that copying one never allocates.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>

#include "dnn/core/checkpoint.h"
#include "dnn/core/error.h"

namespace relite {

inline constexpr int kMaxRank = 12;

// An extent that is not known until the inputs' shapes are.
inline constexpr int64_t kUnknown = -1;

class Dims {
 public:
  using value_type = int64_t;

  Dims() = default;
  Dims(std::initializer_list<int64_t> values) : Dims(std::span(values.begin(), values.size())) {}
  explicit Dims(std::span<const int64_t> values) : size_(CheckedRank(values.size())) {
    std::ranges::copy(values, values_.begin());
  }
  static Dims Filled(int64_t size, int64_t value) {
    Dims dims;
    dims.size_ = CheckedRank(size);
    dims.values_.fill(value);
    return dims;
  }

  int size() const { return size_; }
  bool empty() const { return size_ == 0; }
  int64_t* data() { return values_.data(); }
  const int64_t* data() const { return values_.data(); }
  int64_t* begin() { return data(); }
  int64_t* end() { return data() + size_; }
  const int64_t* begin() const { return data(); }
  const int64_t* end() const { return data() + size_; }
  int64_t& operator[](int64_t i) { return values_[i]; }
  int64_t operator[](int64_t i) const { return values_[i]; }
  int64_t& back() { return values_[size_ - 1]; }
  int64_t back() const { return values_[size_ - 1]; }

  void push_back(int64_t value) {
    size_ = CheckedRank(size_ + 1);
    back() = value;
  }
  void pop_back() { --size_; }
  bool contains(int64_t value) const { return std::ranges::find(*this, value) != end(); }
  // The entries from `first` up to but excluding `last`.
  Dims Sub(int first, int last) const { return Dims(std::span(data() + first, data() + last)); }

  bool operator==(const Dims& other) const { return std::ranges::equal(*this, other); }

 private:
  static int CheckedRank(uint64_t rank) {
    if (rank > kMaxRank) {
      Fail(ErrorCode::kUnsupported, "rank ", rank, " is above the limit of ", kMaxRank);
    }
    return static_cast<int>(rank);
  }

  std::array<int64_t, kMaxRank> values_ = {};
  int size_ = 0;
};

// As a list of numbers: "[2, -1]".
std::string ToString(const Dims& dims);

// For `a` >= 0 and `b` > 0.
constexpr int64_t CeilDiv(int64_t a, int64_t b) { return a / b + (a % b != 0); }
constexpr int64_t RoundUp(int64_t a, int64_t b) { return CeilDiv(a, b) * b; }

// The number of elements: kUnknown if an extent is, unless another is 0.
int64_t ElementCount(const Dims& shape);

// Whether two extents can turn out equal.
constexpr bool MayEqual(int64_t a, int64_t b) { return a == b || a == kUnknown || b == kUnknown; }

// Turns an axis that may count from the end into one in [0, rank).
int NormalizeAxis(int64_t axis, int rank);

// The same for a list, in which no axis may occur twice.
Dims NormalizeAxes(const Dims& axes, int rank);

// NumPy's rule. Extents may be kUnknown.
Dims BroadcastShapes(const Dims& a, const Dims& b);

// Steps `index` through `shape` in row-major order. Returns false after the last element.
inline bool NextIndex(const Dims& shape, Dims& index) {
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    if (++index[axis] < shape[axis]) return true;
    index[axis] = 0;
  }
  return false;
}

template <typename Body>
void ForEachIndex(const Dims& shape, const Body& body) {
  if (shape.contains(0)) return;
  Dims index = Dims::Filled(shape.size(), 0);
  uint8_t calls = 0;
  do {
    if (++calls == 0) Checkpoint();
    body(static_cast<const Dims&>(index));
  } while (NextIndex(shape, index));
}

}  // namespace relite
