#include "dnn/ops/relayout_format.h"

#include <cctype>

#include "dnn/naive/reference.h"

namespace relite::naive {
namespace {

// The place along the whole axis `letter` of the element at `index`.
int64_t PlaceOf(const Packing& packing, const Dims& index, char letter) {
  int64_t place = 0;
  for (int axis = 0; axis < packing.rank(); ++axis) {
    if (packing.axes[axis] == letter) place += index[axis];
    if (packing.axes[axis] == std::toupper(letter)) place += index[axis] * packing.block;
  }
  return place;
}

void Run(const Call& call) {
  const auto& op = call.op.Get<RelayoutFormat>();
  const Dims& x_shape = call.inputs[0].shape;
  const Dims& y_shape = call.outputs[0].shape;
  const auto [from, to] = op.Packings(x_shape.size());
  const Dims strides = RowMajorStrides(x_shape);
  // Negative in the padding.
  const auto source_of = [&](const Dims& index) -> int64_t {
    int64_t offset = 0;
    for (int axis = 0; axis < from.rank(); ++axis) {
      const auto letter = static_cast<char>(std::tolower(from.axes[axis]));
      const int64_t groups = letter == 'c' ? op.groups : 1;
      const int64_t x_group = from.Extent(x_shape, letter) / groups;
      const int64_t y_group = to.Extent(y_shape, letter) / groups;
      const int64_t y_place = PlaceOf(to, index, letter);
      if (y_place % y_group >= x_group) return -1;
      int64_t place = y_place / y_group * x_group + y_place % y_group;
      if (from.Has(static_cast<char>(std::toupper(letter))))
        place = letter == from.axes[axis] ? place % from.block : place / from.block;
      offset += place * strides[axis];
    }
    return offset;
  };
  VisitWide(call.inputs[0].dtype, [&]<typename T>(T) {
    const std::vector<T> x = call.Read<T>(0);
    std::vector<T> y;
    y.reserve(ElementCount(y_shape));
    ForEachIndex(y_shape, [&](const Dims& index) {
      const int64_t source = source_of(index);
      y.push_back(source < 0 ? T{0} : x[source]);
    });
    call.Write(y);
  });
}

const Register<RelayoutFormat> kRelayout(Reference<Run>());

}  // namespace
}  // namespace relite::naive
