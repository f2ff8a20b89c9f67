// Recurrent cells and layers, and attention. Their last outputs are scratch space for training.
#include <limits>

#include "dnn/ops/generate.h"
#include "dnn/ops/matmul.h"
#include "dnn/ops/recurrent_layers.h"
#include "dnn/ops/reduce.h"
#include "dnn/ops/slice.h"
#include "lite/formats/mge/recipes.h"

namespace relite::mge {
namespace {

using Mode = Elemwise::Mode;

CellKind CellOf(fb::CellNonlinearity nonlinearity) {
  switch (nonlinearity) {
    case fb::CellNonlinearity::IDENTITY:
      return CellKind::kIdentity;
    case fb::CellNonlinearity::RELU:
      return CellKind::kRelu;
    case fb::CellNonlinearity::TANH:
      return CellKind::kTanh;
    default:
      UnsupportedChoice("nonlinearity", nonlinearity, fb::EnumNameCellNonlinearity);
  }
}

Outputs ImportRnnCell(Source& op) {
  return AddSteps(op, RecurrentCell{CellOf(op.Params<fb::RnnCell>().nonlinearity())}, op.Inputs());
}

// MegEngine stores all samples of one gate together, under the shape that has them by sample.
Outputs ImportLstmCell(Source& op) {
  Outputs outputs = AddSteps(op, RecurrentCell{CellKind::kLstm}, op.Inputs());
  const ValueId gates = outputs.back();
  const ValueId by_gate = op.Add(Concat{}, op.AddNode(Split{1, 4}, {gates}));
  outputs.back() = op.Add(Reshape{}, {by_gate, op.Add(Shape{}, {gates})});
  return outputs;
}

// MegEngine's kernels ignore the dropout, in training too.
template <typename Params>
Outputs AddLayers(Source& op, const Params& p, CellKind cell, const std::vector<ValueId>& inputs) {
  const RecurrentLayers layers = {cell, p.hidden_size(), p.layers(), p.bidirectional(), p.bias()};
  const TensorType weights = op.type(inputs[RecurrentLayers::kWeights]);
  Outputs outputs = weights.is_known() && weights.dtype != DType::kF16
                        ? AddSteps(op, layers, inputs)
                        : op.AddNode(layers, inputs);
  outputs.push_back(kNoValue);
  return outputs;
}

Outputs ImportRnn(Source& op) {
  const auto& params = op.Params<fb::Rnn>();
  return AddLayers(op, params, CellOf(params.nonlinearity()),
                   {op.Input(0), op.Input(2), op.Input(1)});
}

// MegEngine stores `proj_size`, but has neither weights nor a kernel for a projection.
Outputs ImportLstm(Source& op) {
  return AddLayers(op, op.Params<fb::Lstm>(), CellKind::kLstm,
                   {op.Input(0), op.Input(3), op.Input(1), op.Input(2)});
}

// x * weights + bias. Without outputs, there is none.
struct Projection {
  int64_t inputs, outputs;
  bool has_bias;
  ValueId weights = kNoValue, bias = kNoValue;

  ValueId Apply(Source& op, ValueId x) const {
    if (outputs == 0) return x;
    return has_bias ? op.Add(MatMul{}, {x, weights, bias}) : op.Add(MatMul{}, {x, weights});
  }
};

// Of the query, the key, the value and the result. All weights come before all biases.
std::array<Projection, 4> ProjectionsOf(Source& op, const fb::MultiHeadAttn& p) {
  const int64_t joined =
      p.v_projection() != 0 ? p.v_projection() : CheckedMul(p.v_size(), p.heads());
  std::array<Projection, 4> projections = {{{p.q_size(), p.q_projection(), p.q_bias()},
                                            {p.k_size(), p.k_projection(), p.k_bias()},
                                            {p.v_size(), p.v_projection(), p.v_bias()},
                                            {joined, p.o_projection(), p.o_bias()}}};
  const ValueId flat = op.ReshapeTo({-1}, op.Input(3));
  int64_t taken = 0;
  const auto take = [&](const Dims& shape) {
    const int64_t begin = std::exchange(taken, CheckedAdd(taken, ElementCount(shape)));
    return op.ReshapeTo(shape,
                        op.Add(Slice{}, {flat, op.IntVector({begin}), op.IntVector({taken})}));
  };
  for (Projection& each : projections) {
    if (each.outputs != 0) each.weights = take({each.inputs, each.outputs});
  }
  for (Projection& each : projections) {
    if (each.outputs != 0 && each.has_bias) each.bias = take({each.outputs});
  }
  return projections;
}

// From (batch, steps, features) to (batch, heads, steps, features of a head). Without a projection,
// each head has all features.
ValueId Heads(Source& op, ValueId x, const Projection& projection, int64_t heads) {
  Require(op.Rank(x) == 3, "expected an input of rank 3, got ", op.type(x));
  if (projection.outputs == 0) {
    return op.Add(Broadcast{},
                  {op.Add(Unsqueeze{.axes = {1}}, {x}), op.IntVector({1, heads, 1, 1})});
  }
  Require(projection.outputs % heads == 0, projection.outputs, " features do not divide among ",
          heads, " heads");
  const ValueId shape = op.IntVector({0, 0, heads, projection.outputs / heads});
  const ValueId split = op.Add(Reshape{.zero_copies = true}, {projection.Apply(op, x), shape});
  return op.Add(Transpose{{0, 2, 1, 3}}, {split});
}

// The first of three axes counts the heads of all samples, or has extent 1.
ValueId MaskByHead(Source& op, ValueId mask, int64_t heads) {
  if (op.Rank(mask) < 3) return mask;
  const ValueId own_heads =
      op.Apply(Mode::kMin, {op.Add(Shape{0, 1}, {mask}), op.IntVector({heads})});
  const ValueId shape =
      op.Add(Concat{}, {op.IntVector({-1}), own_heads, op.Add(Shape{.begin = 1}, {mask})});
  return op.Add(Reshape{}, {mask, shape});
}

// Hides from each query the keys after its own step.
ValueId CausalMask(Source& op) {
  const auto steps_of = [&](size_t input) {
    const ValueId count = op.ReshapeTo({}, op.Add(Shape{1, 2}, {op.Input(input)}));
    return op.Add(Range{}, {op.ScalarLike(count, 0), count, op.ScalarLike(count, 1)});
  };
  const ValueId is_later =
      op.Apply(Mode::kLess, {op.Add(Unsqueeze{.axes = {1}}, {steps_of(0)}), steps_of(1)});
  const ValueId hidden = op.ScalarLike(op.Input(0), -std::numeric_limits<double>::infinity());
  return op.Apply(Mode::kSelect, {is_later, hidden, op.ScalarLike(hidden, 0)});
}

void NeedPlainAttention(Source& op, const fb::MultiHeadAttn& p) {
  constexpr uint32_t kOtherSlots = 101203;
  if (op.writer_version() == kOtherSlots) Unsupported("the parameters of MegEngine 1.12.3");
  if (p.optional_inputs() > fb::AttentionInputs::ONLY_MASK) Unsupported("bias_k and bias_v");
  if (p.add_zero_attention()) Unsupported("add_zero_attn");
  if (p.residual()) Unsupported("reslink");
  if (p.input_order() != 0) Unsupported("input_order ", p.input_order());
  if (p.mask() == fb::AttentionMask::CUDNN_STYLE_MASK ||
      p.mask() > fb::AttentionMask::USER_DEFINED_MASK) {
    UnsupportedChoice("mask", p.mask(), fb::EnumNameAttentionMask);
  }
  Require(p.heads() > 0, "it has no heads");
}

Outputs ImportMultiHeadAttn(Source& op) {
  const auto& params = op.Params<fb::MultiHeadAttn>();
  NeedPlainAttention(op, params);
  op.NeedFloat(op.Input(0));
  const int64_t heads = params.heads();
  const std::array<Projection, 4> projections = ProjectionsOf(op, params);
  const auto heads_of = [&](size_t i) { return Heads(op, op.Input(i), projections[i], heads); };
  const auto dropped = [&](ValueId x, float probability) {
    return params.training() && probability != 0 ? op.Add(Dropout{probability}, {x}) : x;
  };

  ValueId scores = op.Add(MatMul{.transpose_b = true}, {heads_of(0), heads_of(1)});
  scores = op.Apply(Mode::kMul, {scores, op.ScalarLike(scores, params.scale())});
  if (params.mask() == fb::AttentionMask::DEFAULT_MASK && !op.has_input(4)) {
    scores = op.Apply(Mode::kAdd, {scores, CausalMask(op)});
  } else if (params.mask() != fb::AttentionMask::NO_MASK) {
    scores = op.Apply(Mode::kAdd, {scores, MaskByHead(op, op.Input(4), heads)});
  }
  const ValueId weights = dropped(op.Add(Softmax{}, {scores}), params.attention_dropout());
  const ValueId mixed = op.Add(Transpose{{0, 2, 1, 3}}, {op.Add(MatMul{}, {weights, heads_of(2)})});
  const ValueId joined =
      op.Add(Reshape{.zero_copies = true}, {mixed, op.IntVector({0, 0, projections[3].inputs})});
  const ValueId flat_heads =
      op.Add(Concat{}, {op.IntVector({-1}), op.Add(Shape{.begin = 2}, {weights})});
  return {dropped(projections[3].Apply(op, joined), params.output_dropout()),
          op.Add(Reshape{}, {weights, flat_heads}), kNoValue, kNoValue};
}

const Importers kFamily = {
    {"LSTMCellForward", ImportLstmCell},
    {"LSTMForward", ImportLstm},
    {"MultiHeadAttn", ImportMultiHeadAttn},
    {"RNNCellForward", ImportRnnCell},
    {"RNNForward", ImportRnn},
};

}  // namespace
}  // namespace relite::mge
