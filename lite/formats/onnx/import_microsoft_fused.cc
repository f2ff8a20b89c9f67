// The products and activations that ONNX Runtime's optimizers fuse.
#include "dnn/ops/matmul.h"
#include "lite/formats/onnx/activations.h"
#include "lite/formats/onnx/parts.h"

namespace relite::onnx {
namespace {

using Mode = Elemwise::Mode;
using Kind = Activation::Kind;

template <Kind kKind>
Outputs ImportBiasedActivation(Source& node) {
  return {node.Activate({kKind}, SumOfPresent(node, node.Input(0), node.OptionalInput(1)))};
}

Outputs ImportGelu(Source& node) { return {node.Activate({Kind::kGelu}, node.Input(0))}; }

Outputs ImportQuickGelu(Source& node) {
  const ValueId x = node.Input(0);
  const float alpha = node.Float("alpha").value_or(1.702f);
  if (alpha == 1) return {node.Activate({Kind::kSilu}, x)};
  return {node.Apply(Mode::kMul, {x, node.Activate({Kind::kSigmoid}, Scaled(node, x, alpha))})};
}

// Applies the operator that the attribute `activation` names.
ValueId ActivateByName(Source& node, ValueId x, std::optional<float> alpha,
                       std::optional<float> beta) {
  const std::string_view name = node.String("activation").value_or("");
  if (name.empty()) return x;
  if (name == "Relu") return node.Activate({Kind::kRelu}, x);
  if (name == "Sigmoid") return node.Activate({Kind::kSigmoid}, x);
  if (name == "Tanh") return node.Activate({Kind::kTanh}, x);
  if (name == "Softplus") return node.Apply(Mode::kSoftplus, {x});
  if (name == "Softsign") return Softsign(node, x);
  if (name == "ThresholdedRelu") return ThresholdedRelu(node, x, alpha.value_or(1));
  if (name == "Elu") return Elu(node, x, alpha.value_or(1));
  if (name == "Selu") {
    const std::optional<float> gamma = node.Float("activation_gamma");
    Require(alpha && gamma, "Selu needs its alpha and gamma");
    return Scaled(node, Elu(node, x, *alpha), *gamma);
  }
  if (name == "LeakyRelu") return node.Activate({Kind::kLeakyRelu, alpha.value_or(0.01f)}, x);
  if (name == "HardSigmoid") {
    return node.Activate({Kind::kHardSigmoid, alpha.value_or(0.2f), beta.value_or(0.5f)}, x);
  }
  if (name != "Clip") Unsupported("activation = ", Quoted(name));
  Require(alpha && beta, "Clip needs both of its bounds");
  return node.Activate({Kind::kClamp, *alpha, *beta}, x);
}

Outputs ImportFusedConv(Source& node) {
  const ValueId sum = SumOfPresent(node, Importers::Find("Conv")(node)[0], node.OptionalInput(3));
  const std::vector<float> given = node.Floats("activation_params").value_or(std::vector<float>());
  Require(given.size() <= 2, "no activation has ", given.size(), " parameters");
  const auto parameter = [&](size_t i) {
    return i < given.size() ? std::optional(given[i]) : std::nullopt;
  };
  return {ActivateByName(node, sum, parameter(0), parameter(1))};
}

Outputs ImportFusedGemm(Source& node) {
  return {ActivateByName(node, Importers::Find("Gemm")(node)[0], node.Float("activation_alpha"),
                         node.Float("activation_beta"))};
}

// With the attribute set, the factor's rows come before its batch axes.
ValueId BatchesFirst(Source& node, ValueId factor, std::string_view attribute) {
  if (!node.Flag(attribute)) return factor;
  const int rank = node.Rank(factor);
  Require(rank >= 3, attribute, " needs a factor of rank 3 or more, got ", node.type(factor));
  Dims order = RowMajorOrder(rank);
  std::rotate(order.begin(), order.begin() + 1, order.end() - 1);
  return node.Add(Transpose{order}, {factor});
}

Outputs ImportFusedMatMul(Source& node) {
  const ValueId a = BatchesFirst(node, node.Input(0), "transBatchA");
  const ValueId b = BatchesFirst(node, node.Input(1), "transBatchB");
  const MatMul multiply = {node.Flag("transA"), node.Flag("transB")};
  const bool has_vector = node.type(a).rank() == 1 || node.type(b).rank() == 1;
  if (has_vector && (multiply.transpose_a || multiply.transpose_b)) {
    Unsupported("a transpose in a product with a vector");
  }
  const ValueId product =
      has_vector ? Importers::Find("MatMul")(node)[0] : node.Add(multiply, {a, b});
  return {Scaled(node, product, node.Float("alpha").value_or(1))};
}

const Importers kFamily = {
    {"com.microsoft::BiasGelu", ImportBiasedActivation<Kind::kGelu>},
    {"com.microsoft::FastGelu", ImportBiasedActivation<Kind::kGeluTanh>},
    {"com.microsoft::FusedConv", ImportFusedConv},
    {"com.microsoft::FusedGemm", ImportFusedGemm},
    {"com.microsoft::FusedMatMul", ImportFusedMatMul},
    {"com.microsoft::Gelu", ImportGelu},
    {"com.microsoft::QuickGelu", ImportQuickGelu},
};

}  // namespace
}  // namespace relite::onnx
