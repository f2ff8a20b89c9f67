#include "lite/passes/qdq.h"

#include <limits>
#include <numeric>

#include "dnn/ops/quantize.h"
#include "dnn/ops/quantized.h"
#include "dnn/ops/reduce.h"
#include "dnn/ops/reshape.h"
#include "dnn/ops/slice.h"
#include "lite/passes/match.h"
#include "lite/passes/qdq_parts.h"

namespace relite {
namespace {

using Mode = Elemwise::Mode;

// Each code at the position of its bits.
Tensor AllCodes(DType dtype) {
  Tensor codes({dtype, {256}});
  std::iota(codes.data<uint8_t>(), codes.data<uint8_t>() + 256, 0);
  return codes;
}

Patch LookUp(ValueId codes, DType dtype, const Tensor& table) {
  const bool changes_nothing = table.dtype() == dtype &&
                               std::equal(table.data(), table.data() + 256, AllCodes(dtype).data());
  return changes_nothing ? Patch{Identity{}, {codes}} : Patch{Lookup{}, {codes, table}};
}

// Quantizing keeps the order of values, so it can come before an operator that only picks some.
bool OnlyPicks(const Op& op) {
  const auto* pool = op.As<Pool>();
  return op.is_view() || op.As<Concat>() || op.As<Gather>() ||
         (pool != nullptr && pool->mode == PoolMode::kMax);
}

// Finds the integer operators that give what one Quantize does.
class Encoder {
 public:
  // Adds to `nodes` those that the result reads.
  Encoder(Graph& graph, const Wiring& wiring, Coding coding, std::vector<Node>& nodes)
      : graph_(graph), wiring_(wiring), coding_(std::move(coding)), nodes_(nodes) {}

  // A new value with the codes of `real`, made by the last of the nodes. With `is_shared`, the
  // float nodes stay, so nothing is worth computing again.
  std::optional<ValueId> Encode(ValueId real, bool is_shared = false) {
    if (--budget_ < 0) return std::nullopt;
    const Node* node = wiring_.Producer(real);
    if (node == nullptr) return std::nullopt;
    std::optional<Coded> source;
    if (const Tensor values = Tabulate(real, source); values && source) {
      const DType dtype = source->coding.zero_point.dtype();
      return Add(LookUp(source->codes, dtype, coding_.Encode(values)), *node, real);
    }
    is_shared = is_shared || wiring_.ReaderCount(real) > 1 || node->outputs.size() > 1;
    std::optional<Patch> patch;
    if (OnlyPicks(node->op)) {
      patch = Picked(*node, is_shared);
    } else if (is_shared) {
      return std::nullopt;
    } else if (const std::optional<Activation> clamp = ClampOf(*node)) {
      patch = Clamped(node->input(0), *clamp);
    } else {
      patch = Computed(*node);
    }
    if (!patch) return std::nullopt;
    return Add(*patch, *node, real);
  }

  // Adds a node like `original` but for its operator and inputs, and returns its output in the
  // place of `real`.
  static ValueId Add(Graph& graph, std::vector<Node>& nodes, const Patch& patch,
                     const Node& original, ValueId real, DType dtype) {
    Node node = {patch.op, {}, {}, patch.name.empty() ? original.name : patch.name};
    for (const Patch::Input& input : patch.inputs) {
      const auto* existing = std::get_if<ValueId>(&input);
      node.inputs.push_back(existing ? *existing : graph.AddConstant(std::get<Tensor>(input)));
    }
    ValueId result = kNoValue;
    for (const ValueId id : original.outputs) {
      TensorType type = graph.type(id);
      type.dtype = dtype;
      node.outputs.push_back(static_cast<ValueId>(graph.values.size()));
      graph.values.push_back({{}, type});
      if (id == real) result = node.outputs.back();
    }
    nodes.push_back(std::move(node));
    return result;
  }

 private:
  DType dtype() const { return coding_.zero_point.dtype(); }

  ValueId Add(const Patch& patch, const Node& original, ValueId real) {
    return Add(graph_, nodes_, patch, original, real, dtype());
  }

  // The value for each code of `source`, if it is an element-wise function of that and of scalars.
  Tensor Tabulate(ValueId real, std::optional<Coded>& source) {
    const Node* node = wiring_.Producer(real);
    if (--budget_ < 0 || node == nullptr) return {};
    if (const std::optional<Coded> coded = Coded::Behind(wiring_, real)) {
      if (source && source->codes != coded->codes) return {};
      source = coded;
      return coded->coding.Decode(AllCodes(coded->coding.zero_point.dtype()));
    }
    if (!node->op.As<Elemwise>() || graph_.type(real).dtype != DType::kF32) return {};
    std::vector<Tensor> inputs;
    bool varies = false;
    for (const ValueId id : node->inputs) {
      const Tensor constant = graph_.constant(id);
      if (constant && !constant.shape().empty()) return {};
      varies = varies || !constant;
      inputs.push_back(constant ? constant : Tabulate(id, source));
      if (!inputs.back()) return {};
    }
    return varies ? naive::Compute(node->op, inputs) : Tensor();
  }

  std::optional<Patch> Picked(const Node& node, bool is_shared) {
    Patch patch = Patch::Of(node);
    for (size_t i = 0; i < (node.op.As<Concat>() ? node.inputs.size() : 1); ++i) {
      const std::optional<ValueId> codes = Encode(node.inputs[i], is_shared);
      if (!codes) return std::nullopt;
      patch.inputs[i] = *codes;
    }
    return patch;
  }

  std::optional<Activation> ClampOf(const Node& node) const {
    using enum Activation::Kind;
    if (const Activation* activation = LoneActivation(&node)) {
      if (activation->kind == kClamp) return *activation;
      if (activation->kind == kRelu) return {{kClamp, 0, std::numeric_limits<float>::infinity()}};
    }
    if (!IsPlain(&node, Mode::kClip)) return std::nullopt;
    const std::optional<float> low = ScalarBeside(graph_, node.input(1), node.input(0));
    const std::optional<float> high = ScalarBeside(graph_, node.input(2), node.input(0));
    if (!low || !high || !(*low <= *high)) return std::nullopt;
    return {{kClamp, *low, *high}};
  }

  // Clamping the codes gives the same as clamping before they are made.
  std::optional<Patch> Clamped(ValueId real, const Activation& clamp) {
    const std::optional<ValueId> codes = Encode(real);
    if (!codes) return std::nullopt;
    const float scale = *coding_.scale.data<float>();
    const auto takes_it = [&]<typename Product>(const Product* product) {
      if (product == nullptr || product->activation) return false;
      Product clamped = *product;
      clamped.activation = {clamp.kind, clamp.alpha / scale, clamp.beta / scale};
      nodes_.back().op = clamped;
      return true;
    };
    const Op last = nodes_.back().op;
    if (takes_it(last.As<QuantizedConv>()) || takes_it(last.As<QuantizedMatMul>()))
      return Patch{Identity{}, {*codes}};
    const Tensor values =
        naive::Compute(Elemwise{Mode::kIdentity, clamp}, {coding_.Decode(AllCodes(dtype()))});
    return LookUp(*codes, dtype(), coding_.Encode(values));
  }

  std::optional<Patch> Computed(const Node& node) const {
    if (std::optional<Patch> product = IntegerProductOf(wiring_, node, kNoValue, coding_))
      return product;
    const bool adds = IsPlain(&node, Mode::kAdd);
    for (int side = 0; adds && side < 2; ++side) {
      const Node* product = wiring_.ExclusiveProducer(node.input(side));
      if (product == nullptr || !product->op.As<MatMul>()) continue;
      return IntegerProductOf(wiring_, *product, node.input(1 - side), coding_);
    }

    Patch patch = {Identity{}, {}};
    const auto append = [&](ValueId real) {
      const std::optional<Coded> x = Coded::Behind(wiring_, real);
      if (!x || x->coding.zero_point.dtype() != dtype()) return false;
      patch.inputs.insert(patch.inputs.end(), {x->codes, x->coding.scale, x->coding.zero_point});
      return true;
    };
    if (adds || IsPlain(&node, Mode::kMul)) {
      if (!append(node.input(0)) || !append(node.input(1))) return std::nullopt;
      patch.op = QuantizedBinary{adds ? QuantizedBinary::Mode::kAdd : QuantizedBinary::Mode::kMul};
    } else if (const std::optional<QuantizedMeanPool> mean = MeanPoolOf(node)) {
      if (!append(node.input(0))) return std::nullopt;
      patch.op = *mean;
    } else {
      return std::nullopt;
    }
    patch.inputs.insert(patch.inputs.end(), {coding_.scale, coding_.zero_point});
    return patch;
  }

  std::optional<QuantizedMeanPool> MeanPoolOf(const Node& node) const {
    if (const auto* pool = node.op.As<Pool>()) return QuantizedMeanPool{*pool};
    const auto* reduce = node.op.As<Reduce>();
    if (reduce == nullptr || reduce->mode != Reduce::Mode::kMean || !reduce->keep_dims)
      return std::nullopt;
    const std::vector<Operand> inputs = graph_.OperandsOf(node.inputs);
    const int rank = inputs[0].rank();
    if (rank < 3 || inputs[0].shape.contains(0) || (Operands(inputs).has(1) && !inputs[1].value))
      return std::nullopt;
    const Dims axes = reduce->ReducedAxes(inputs);
    if (axes.size() != rank - 2 || axes.contains(0) || axes.contains(1)) return std::nullopt;
    return QuantizedMeanPool{};
  }

  Graph& graph_;
  const Wiring& wiring_;  // It knows only the values that the graph had at first.
  Coding coding_;
  std::vector<Node>& nodes_;
  int budget_ = 256;  // Of nodes to look at, which also bounds the recursion.
};

}  // namespace

void LowerQdq(Graph& graph, const std::vector<ValueId>& wanted) {
  const Wiring wiring(graph, wanted);
  std::vector<Node> nodes;
  for (const Node& node : graph.nodes) {
    std::optional<ValueId> lowered;
    const std::optional<Coding> coding = Coding::Of(graph, &node);
    if (coding && node.op.As<Quantize>()) {
      lowered = Encoder(graph, wiring, *coding, nodes).Encode(node.input(0));
    } else if (const auto product = IntegerProductOf(wiring, node, kNoValue, std::nullopt)) {
      // This one dies if a Quantize follows.
      lowered = Encoder::Add(graph, nodes, *product, node, node.outputs[0], DType::kF32);
    }
    if (lowered) {
      std::ranges::replace(nodes.back().outputs, *lowered, node.outputs[0]);
    } else {
      nodes.push_back(node);
    }
  }
  graph.nodes = std::move(nodes);
}

}  // namespace relite
