// Operators that pick elements by their values.
#include "dnn/ops/reshape.h"
#include "dnn/ops/search.h"
#include "dnn/ops/slice.h"
#include "lite/formats/onnx/source.h"

namespace relite::onnx {
namespace {

// Cuts a padded output down to what was found.
ValueId Trimmed(Source& node, ValueId padded, ValueId count, int64_t axis = 0) {
  return node.Add(Slice{}, {padded, node.IntVector({0}), count, node.IntVector({axis})});
}

// Input 0 and its axis. Without the attribute, it counts as one vector.
std::pair<ValueId, int64_t> InputAndAxis(Source& node) {
  const std::optional<int64_t> axis = node.Int("axis");
  return {axis ? node.Input(0) : node.ReshapeTo({-1}, node.Input(0)), axis.value_or(0)};
}

ValueId NonZeroPlaces(Source& node, ValueId x) {
  const Outputs found = node.AddNode(NonZero{}, {x});
  return Trimmed(node, found[0], found[1], 1);
}

Outputs ImportTopK(Source& node) {
  node.Flag("sorted");  // A sorted result serves either way.
  const ValueId k = node.opset() < 10 ? node.IntVector({node.RequiredInt("k")}) : node.Input(1);
  return node.AddNode(TopK{node.Int("axis").value_or(-1), !node.Flag("largest", true)},
                      {node.Input(0), k});
}

Outputs ImportNonZero(Source& node) { return {NonZeroPlaces(node, node.Input(0))}; }

Outputs ImportCompress(Source& node) {
  const auto [x, axis] = InputAndAxis(node);
  const ValueId places = NonZeroPlaces(node, node.Input(1));
  return {node.Add(Gather{axis}, {x, node.Add(Squeeze{.axes = {0}}, {places})})};
}

Outputs ImportUnique(Source& node) {
  const auto [x, axis] = InputAndAxis(node);
  const Outputs groups = node.AddNode(Unique{axis, node.Flag("sorted", true)}, {x});
  const ValueId firsts = Trimmed(node, groups[0], groups[3]);
  return {node.Add(Gather{axis}, {x, firsts}), firsts, groups[1],
          Trimmed(node, groups[2], groups[3])};
}

Outputs ImportNonMaxSuppression(Source& node) {
  const ValueId limit = node.OptionalInput(2);
  const Outputs kept =
      node.AddNode(NonMaxSuppression{node.Flag("center_point_box")},
                   {node.Input(0), node.Input(1), limit == kNoValue ? node.IntVector({0}) : limit,
                    node.OptionalInput(3), node.OptionalInput(4)});
  return {Trimmed(node, kept[0], kept[1])};
}

const Importers kFamily = {
    {"Compress", ImportCompress}, {"NonMaxSuppression", ImportNonMaxSuppression},
    {"NonZero", ImportNonZero},   {"TopK", ImportTopK},
    {"Unique", ImportUnique},
};

}  // namespace
}  // namespace relite::onnx
