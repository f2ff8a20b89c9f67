#include "dnn/core/dims.h"

namespace relite {

std::string ToString(const Dims& dims) { return StrCat("[", Join(dims), "]"); }

int64_t ElementCount(const Dims& shape) {
  // Checked even when an extent is 0, so that no partial product of a valid shape overflows.
  int64_t count = 1;
  bool is_empty = false;
  bool is_unknown = false;
  for (const int64_t extent : shape) {
    count = CheckedMul(count, std::max<int64_t>(extent, 1));
    is_empty |= extent == 0;
    is_unknown |= extent == kUnknown;
  }
  return is_empty ? 0 : is_unknown ? kUnknown : count;
}

int NormalizeAxis(int64_t axis, int rank) {
  Require(-rank <= axis && axis < rank, "axis ", axis, " is out of range for rank ", rank);
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

Dims NormalizeAxes(const Dims& axes, int rank) {
  Dims normalized;
  for (const int64_t axis : axes) {
    const int positive = NormalizeAxis(axis, rank);
    Require(!normalized.contains(positive), "axis ", axis, " occurs twice in ", axes);
    normalized.push_back(positive);
  }
  return normalized;
}

Dims BroadcastShapes(const Dims& a, const Dims& b) {
  Dims result = a.size() >= b.size() ? a : b;
  const Dims& shorter = a.size() >= b.size() ? b : a;
  for (int i = 0; i < shorter.size(); ++i) {
    int64_t& extent = result[result.size() - shorter.size() + i];
    if (shorter[i] == 1) continue;
    Require(extent == 1 || MayEqual(extent, shorter[i]), "shapes ", a, " and ", b,
            " do not broadcast");
    if (extent == 1 || extent == kUnknown) extent = shorter[i];
  }
  return result;
}

}  // namespace relite
