// Finds GELU where an exporter has spelled it out. Exporters order and group its factors in many
// ways, so the arithmetic is multiplied out and compared as a polynomial.
#include <cmath>
#include <map>
#include <numbers>
#include <set>

#include "lite/passes/match.h"
#include "lite/passes/rules.h"

namespace relite {
namespace {

using Kind = Activation::Kind;
using Mode = Elemwise::Mode;

// The coefficient of each product of values. Coefficients are positive, so nothing cancels.
using Polynomial = std::map<std::multiset<ValueId>, double>;

constexpr int kDeepest = 5;       // The most nodes from x to the argument of tanh.
constexpr size_t kMostTerms = 2;  // As many as GELU has, inside the gate and outside.

Polynomial Product(const Polynomial& left, const Polynomial& right) {
  Polynomial product;
  for (const auto& [left_factors, left_coefficient] : left) {
    for (const auto& [right_factors, right_coefficient] : right) {
      std::multiset<ValueId> factors = left_factors;
      factors.insert(right_factors.begin(), right_factors.end());
      product[factors] += left_coefficient * right_coefficient;
    }
  }
  return product;
}

std::optional<Polynomial> ResultOf(const Wiring& wiring, const Node* node, int depth);

// What is no arithmetic, or has a second reader, stays a variable.
Polynomial Expanded(const Wiring& wiring, ValueId id, int depth) {
  return ResultOf(wiring, wiring.ExclusiveProducer(id), depth).value_or(Polynomial{{{id}, 1}});
}

std::optional<Polynomial> ResultOf(const Wiring& wiring, const Node* node, int depth) {
  const auto* elemwise = node != nullptr ? node->op.As<Elemwise>() : nullptr;
  if (depth == 0 || elemwise == nullptr || elemwise->activation || elemwise->InputCount() != 2)
    return std::nullopt;
  const auto positive = [&](int side) {
    const float value =
        ScalarBeside(wiring.graph(), node->input(side), node->input(1 - side)).value_or(0);
    return value > 0 ? std::optional<double>(value) : std::nullopt;
  };
  const auto constant = [](double value) { return Polynomial{{std::multiset<ValueId>(), value}}; };
  const auto operand = [&](int side) {
    const std::optional<double> value = positive(side);
    return value ? constant(*value) : Expanded(wiring, node->input(side), depth - 1);
  };

  Polynomial result;
  if (elemwise->mode == Mode::kAdd) {
    result = operand(0);
    for (const auto& [factors, coefficient] : operand(1)) result[factors] += coefficient;
  } else if (elemwise->mode == Mode::kMul) {
    result = Product(operand(0), operand(1));
  } else if (elemwise->mode == Mode::kDiv) {
    if (const auto divisor = positive(1)) result = Product(operand(0), constant(1 / *divisor));
  } else if (elemwise->mode == Mode::kPow && positive(1) == 3) {
    const Polynomial base = operand(0);
    result = Product(Product(base, base), base);
  }
  return result.empty() || result.size() > kMostTerms ? std::nullopt : std::optional(result);
}

// Files hold the constants rounded to their type, or to six digits.
bool Matches(const Polynomial& found, const Polynomial& wanted, DType dtype) {
  const double tolerance = dtype == DType::kF16 ? 1e-3 : 4e-6;
  return std::ranges::equal(found, wanted, [=](const auto& a, const auto& b) {
    return a.first == b.first && std::abs(a.second - b.second) <= tolerance * b.second;
  });
}

// The form of GELU that x / 2 * (1 + gate) is, if any.
Kind FormOf(const Wiring& wiring, ValueId x, const Node* gate) {
  const auto takes = [&](const Polynomial& argument) {
    return Matches(Expanded(wiring, gate->input(0), kDeepest), argument,
                   wiring.graph().type(x).dtype);
  };
  if (IsPlain(gate, Mode::kErf) && takes({{{x}, 1 / std::numbers::sqrt2}})) return Kind::kGelu;
  constexpr double kSlope = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  const Activation* activation = LoneActivation(gate);
  if (activation != nullptr && activation->kind == Kind::kTanh &&
      takes({{{x}, kSlope}, {{x, x, x}, kSlope * 0.044715}})) {
    return Kind::kGeluTanh;
  }
  return Kind::kNone;
}

}  // namespace

std::optional<Patch> FindGelu(const Wiring& wiring, const Node& node) {
  if (!IsPlain(&node, Mode::kMul) && !IsPlain(&node, Mode::kDiv)) return std::nullopt;
  const std::optional<Polynomial> result = ResultOf(wiring, &node, kDeepest);
  if (!result) return std::nullopt;
  for (const auto& [factors, coefficient] : *result) {
    if (factors.size() != 2) continue;
    // The gate is computed from x, but ids say nothing about the order of nodes.
    const std::array<ValueId, 2> pair = {*factors.begin(), *factors.rbegin()};
    for (const int side : {0, 1}) {
      const ValueId x = pair[side];
      if (!Matches(*result, {{{x}, 0.5}, {factors, 0.5}}, wiring.graph().type(x).dtype)) continue;
      const Kind form = FormOf(wiring, x, wiring.ExclusiveProducer(pair[1 - side]));
      if (form != Kind::kNone) return Patch{Elemwise{Mode::kIdentity, {form}}, {x}};
    }
  }
  return std::nullopt;
}

}  // namespace relite
