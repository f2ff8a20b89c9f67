// MegEngine's conditional execution. A token is one bool. Whatever is computed from a value that
// is marked with a token exists only while that is true.
#pragma once

#include <string>
#include <vector>

#include "lite/graph/graph.h"

namespace relite::mge {

// Follows the marks of a graph that only grows. Each call takes time for the branch at hand alone.
class Branches {
 public:
  explicit Branches(Graph& graph) : graph_(graph) {}

  // The value itself for kNoValue.
  ValueId Mark(ValueId value, ValueId token, const std::string& name);

  // The token under which `values` exist, or kNoValue.
  ValueId InnermostToken(const std::vector<ValueId>& values);

  // `taken` while the token is true, and otherwise `skipped`.
  std::vector<ValueId> Choose(ValueId token, const std::vector<ValueId>& taken,
                              const std::vector<ValueId>& skipped, const std::string& name);

  // For an output of the model: the value, or an empty tensor in a run in which it does not exist.
  ValueId OrEmptyTensor(ValueId value);

 private:
  // An inner token is newer than those around it.
  struct Tokens {
    ValueId innermost = kNoValue;
    ValueId newest = kNoValue;  // Of all marks that the value depends on.
  };

  void CatchUp();
  Tokens TokensOf(const std::vector<ValueId>& values) const;
  // In order, the nodes behind `values` that depend on a mark with this token.
  std::vector<const Node*> MarkedNodes(ValueId token, std::vector<ValueId> values);
  void CountNodes(const Graph& graph, int depth);

  Graph& graph_;
  std::vector<Tokens> tokens_;  // By value.
  size_t nodes_seen_ = 0;
  int64_t nodes_walked_ = 0;
  int64_t nodes_copied_ = 0;
};

}  // namespace relite::mge
