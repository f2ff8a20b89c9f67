#include "dnn/core/selector.h"

#include "dnn/core/tuner.h"

namespace relite {
namespace {

std::string AttributeNames(AlgorithmAttributes attributes) {
  std::vector<std::string_view> names;
  if (attributes & kReproducible) names.emplace_back("reproducible");
  if (attributes & kNaive) names.emplace_back("naive");
  if (attributes & kAmplifiesRounding) names.emplace_back("amplifies_rounding");
  if (attributes & kTf32Arithmetic) names.emplace_back("tf32_arithmetic");
  if (attributes & kF16Arithmetic) names.emplace_back("f16_arithmetic");
  return Join(names);
}

// Obstacle without the text, for planning, which asks about every node.
bool IsUsable(const Algorithm& algorithm, const Problem& problem, const Policy& policy) {
  const AlgorithmAttributes unwanted =
      policy.forbidden | ((kTf32Arithmetic | kF16Arithmetic) & ~policy.reduced_precision);
  return (policy.forced.empty() || algorithm.name == policy.forced) &&
         !(policy.required & ~algorithm.attributes) && !(unwanted & algorithm.attributes) &&
         std::ranges::find(policy.refused, &algorithm) == policy.refused.end() &&
         algorithm.decline(problem) == nullptr &&
         (policy.workspace_limit == Policy().workspace_limit ||
          algorithm.workspace(problem) <= policy.workspace_limit);
}

// The first of Candidates, or null. A cost is asked for only where there is a rival.
const Algorithm* Cheapest(const Problem& problem, const Policy& policy) {
  const std::span<const Algorithm> all = AlgorithmsOf(problem.op.name(), problem.handle);
  for (const AlgorithmAttributes kind : {AlgorithmAttributes{0}, kNaive}) {
    const Algorithm* best = nullptr;
    std::optional<double> lowest;
    for (const Algorithm& algorithm : all) {
      if ((algorithm.attributes & kNaive) != kind || !IsUsable(algorithm, problem, policy))
        continue;
      if (best == nullptr) {
        best = &algorithm;
        continue;
      }
      if (!lowest) lowest = best->cost(problem);
      if (const double cost = algorithm.cost(problem); cost < *lowest) {
        best = &algorithm;
        lowest = cost;
      }
    }
    if (best != nullptr) return best;
  }
  return nullptr;
}

}  // namespace

std::string Obstacle(const Algorithm& algorithm, const Problem& problem, const Policy& policy) {
  if (!policy.forced.empty() && algorithm.name != policy.forced) {
    return StrCat("is not ", Quoted(policy.forced));
  }
  if (const AlgorithmAttributes missing = policy.required & ~algorithm.attributes) {
    return StrCat("lacks a required attribute: ", AttributeNames(missing));
  }
  if (const AlgorithmAttributes unwanted = policy.forbidden & algorithm.attributes) {
    return StrCat("has a forbidden attribute: ", AttributeNames(unwanted));
  }
  if (algorithm.attributes & (kTf32Arithmetic | kF16Arithmetic) & ~policy.reduced_precision) {
    return "needs reduced precision, which was not asked for";
  }
  if (std::ranges::find(policy.refused, &algorithm) != policy.refused.end())
    return "was refused by its library";
  if (const char* reason = algorithm.decline(problem)) return reason;
  if (const int64_t bytes = algorithm.workspace(problem); bytes > policy.workspace_limit) {
    return StrCat("needs ", bytes, " bytes of workspace, over the limit of ",
                  policy.workspace_limit);
  }
  return {};
}

std::string Obstacles(const Problem& problem, const Policy& policy) {
  std::vector<std::string> obstacles;
  for (const Algorithm& algorithm : AlgorithmsOf(problem.op.name(), problem.handle)) {
    obstacles.push_back(StrCat(algorithm.name, " ", Obstacle(algorithm, problem, policy)));
  }
  return obstacles.empty() ? "the device has no algorithm for it" : Join(obstacles, "; ");
}

std::vector<const Algorithm*> Candidates(const Problem& problem, const Policy& policy) {
  // The list is sorted by name, so an algorithm's address breaks ties.
  std::vector<std::tuple<bool, double, const Algorithm*>> ranked;
  for (const Algorithm& algorithm : AlgorithmsOf(problem.op.name(), problem.handle)) {
    if (!IsUsable(algorithm, problem, policy)) continue;
    ranked.emplace_back((algorithm.attributes & kNaive) != 0, algorithm.cost(problem), &algorithm);
  }
  std::ranges::sort(ranked);
  std::vector<const Algorithm*> candidates;
  candidates.reserve(ranked.size());
  for (const auto& [is_naive, cost, algorithm] : ranked) candidates.push_back(algorithm);
  return candidates;
}

const Algorithm& Select(const Problem& problem, const Policy& policy) {
  const Algorithm* cheapest = Cheapest(problem, policy);
  if (cheapest == nullptr) {
    Fail(ErrorCode::kUnsupported, "no algorithm can run ", problem.op.name(), problem.inputs, ": ",
         Obstacles(problem, policy));
  }
  return policy.tuner ? policy.tuner->Choose(problem, Candidates(problem, policy)) : *cheapest;
}

}  // namespace relite
