#include "dnn/core/selector.h"

#include <vector>

namespace relite {
namespace {

std::string AttributeNames(AlgorithmAttributes attributes) {
  std::vector<std::string_view> names;
  if (attributes & kReproducible) names.emplace_back("reproducible");
  if (attributes & kNaive) names.emplace_back("naive");
  if (attributes & kAmplifiesRounding) names.emplace_back("amplifies_rounding");
  return Join(names);
}

}  // namespace

std::string Obstacle(const Algorithm& algorithm, const Problem& problem, const Policy& policy) {
  if (algorithm.backend != problem.handle.backend) return "runs on another device";
  if (!policy.forced.empty() && algorithm.name != policy.forced) {
    return StrCat("is not ", Quoted(policy.forced));
  }
  if (const AlgorithmAttributes missing = policy.required & ~algorithm.attributes) {
    return StrCat("lacks a required attribute: ", AttributeNames(missing));
  }
  if (const AlgorithmAttributes unwanted = policy.forbidden & algorithm.attributes) {
    return StrCat("has a forbidden attribute: ", AttributeNames(unwanted));
  }
  if (const char* reason = algorithm.decline(problem)) return reason;
  if (const int64_t bytes = algorithm.workspace(problem); bytes > policy.workspace_limit) {
    return StrCat("needs ", bytes, " bytes of workspace, over the limit of ",
                  policy.workspace_limit);
  }
  return {};
}

const Algorithm& Select(const Problem& problem, const Policy& policy) {
  const std::span<const Algorithm> algorithms = AlgorithmsOf(problem.op.name());
  const Algorithm* best = nullptr;
  std::pair<bool, double> best_rank;
  for (const Algorithm& algorithm : algorithms) {
    if (!Obstacle(algorithm, problem, policy).empty()) continue;
    const std::pair rank((algorithm.attributes & kNaive) != 0, algorithm.cost(problem));
    if (best == nullptr || rank < best_rank) {
      best = &algorithm;
      best_rank = rank;
    }
  }
  if (best != nullptr) return *best;

  std::vector<std::string> obstacles;
  for (const Algorithm& algorithm : algorithms) {
    obstacles.push_back(StrCat(algorithm.name, " ", Obstacle(algorithm, problem, policy)));
  }
  Fail(ErrorCode::kUnsupported, "no algorithm can run ", problem.op.name(), problem.inputs, ": ",
       Join(obstacles, "; "));
}

}  // namespace relite
