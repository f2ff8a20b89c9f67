// Small codes, packed into words along one axis.
#include <bit>
#include <numeric>

#include "dnn/ops/reduce.h"
#include "lite/formats/onnx/parts.h"
#include "lite/formats/onnx/tensors.h"

namespace relite::onnx {
namespace {

using Mode = Elemwise::Mode;

// Numbers of `length` digits in a base, the least significant first.
struct Notation {
  int64_t base, length;
};

// Codes are the digits of groups. The groups' bits and the words' are one stream, which moves in
// the largest pieces that divide both.
struct Packing {
  Notation codes_of_group, pieces_of_group, pieces_of_word;
};

Packing PackingOf(Source& node, DType word) {
  if (word != DType::kU8 && word != DType::kU32) Unsupported("words of type ", word);
  Notation codes;
  if (const std::optional<int64_t> bits = node.Int("bits")) {
    Require(1 <= *bits && *bits <= 8, "a code cannot have ", *bits, " bits");
    codes = {int64_t{1} << *bits, 1};
  } else {
    codes = {node.RequiredInt("radix"), node.RequiredInt("group_size")};
    Require(2 <= codes.base && codes.base <= 256 && codes.length > 0, "a group cannot have ",
            codes.length, " codes of radix ", codes.base);
  }
  int64_t values = 1;
  for (int64_t i = 0; i < codes.length; ++i) values = CheckedMul(values, codes.base);
  const int64_t group_bits = std::bit_width(static_cast<uint64_t>(values - 1));
  const int64_t word_bits = 8 * SizeOf(word);
  const int64_t piece_bits = std::gcd(group_bits, word_bits);
  const int64_t base = int64_t{1} << piece_bits;
  return {codes, {base, group_bits / piece_bits}, {base, word_bits / piece_bits}};
}

// Converts between int64 numbers and their digits, which follow each other along the node's axis.
class Digits {
 public:
  explicit Digits(Source& node)
      : node_(node),
        axis_(NormalizeAxis(node.Int("axis").value_or(-1), node.Rank(node.Input(0)))) {}

  ValueId Spread(ValueId numbers, const Notation& notation) {
    if (notation.length == 1) return numbers;
    const ValueId column = node_.Add(Unsqueeze{.axes = {axis_ + 1}}, {numbers});
    const ValueId shifted = node_.Apply(Mode::kDiv, {column, PlaceValues(column, notation)});
    const ValueId digits = node_.Apply(Mode::kMod, {shifted, node_.IntVector({notation.base})});
    const ValueId count =
        node_.Apply(Mode::kMul, {Count(numbers), node_.IntVector({notation.length})});
    return node_.Add(Reshape{}, {digits, ShapeWith(numbers, count)});
  }

  // Zeros complete the last number.
  ValueId Join(ValueId digits, const Notation& notation) {
    if (notation.length == 1) return digits;
    const ValueId length = node_.IntVector({notation.length});
    const ValueId missing =
        node_.Apply(Mode::kMod, {node_.Apply(Mode::kNegate, {Count(digits)}), length});
    digits = node_.Add(Concat{axis_},
                       {digits, FilledLike(node_, digits, 0, ShapeWith(digits, missing))});
    const ValueId count = node_.Apply(Mode::kDiv, {Count(digits), length});
    digits = node_.Add(Reshape{}, {digits, ShapeWith(digits, ShapeFrom(node_, {count, length}))});
    const Reduce sum = {.axes = {axis_ + 1}, .keep_dims = false};
    return node_.Add(sum, {node_.Apply(Mode::kMul, {digits, PlaceValues(digits, notation)})});
  }

  // The reshape fails if there are fewer.
  ValueId First(ValueId digits, ValueId count) {
    const ValueId first = SliceAxis(node_, digits, axis_, node_.IntVector({0}), count);
    return node_.Add(Reshape{}, {first, ShapeWith(digits, count)});
  }

 private:
  ValueId Count(ValueId x) { return ExtentOf(node_, x, axis_); }

  // x's shape, with `extents` in place of the axis.
  ValueId ShapeWith(ValueId x, ValueId extents) {
    return ShapeFrom(node_,
                     {ExtentsOf(node_, x, 0, axis_), extents, ExtentsOf(node_, x, axis_ + 1)});
  }

  ValueId PlaceValues(ValueId x, const Notation& notation) {
    const ValueId places = CountUpTo(node_, node_.IntVector({notation.length}));
    return AlongAxis(node_, node_.Apply(Mode::kPow, {node_.IntVector({notation.base}), places}), x,
                     axis_ + 1);
  }

  Source& node_;
  int axis_;
};

Outputs ImportPack(Source& node) {
  constexpr int64_t kUint8 = 2;
  const ValueId codes = node.Input(0);
  Require(node.dtype(codes) == DType::kU8, "expected uint8 codes, got ", node.dtype(codes));
  const DType word = DTypeOf(node.Int("output_type").value_or(kUint8));
  const Packing packing = PackingOf(node, word);
  Digits digits(node);
  const ValueId groups = digits.Join(node.CastTo(DType::kI64, codes), packing.codes_of_group);
  const ValueId pieces = digits.Spread(groups, packing.pieces_of_group);
  return {node.CastTo(word, digits.Join(pieces, packing.pieces_of_word))};
}

Outputs ImportUnpack(Source& node) {
  const ValueId words = node.Input(0);
  const Packing packing = PackingOf(node, node.dtype(words));
  Digits digits(node);
  const ValueId pieces = digits.Spread(node.CastTo(DType::kI64, words), packing.pieces_of_word);
  const ValueId groups = digits.Join(pieces, packing.pieces_of_group);
  const ValueId codes = node.CastTo(DType::kU8, digits.Spread(groups, packing.codes_of_group));
  return {digits.First(codes, node.ReshapeTo({1}, node.Input(1)))};
}

const Importers kFamily = {{"Pack", ImportPack}, {"Unpack", ImportUnpack}};

}  // namespace
}  // namespace relite::onnx
