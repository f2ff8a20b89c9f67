// One stored operator, as its importer sees it.
#pragma once

#include <vector>

#include "lite/formats/importer_table.h"
#include "lite/formats/mge/dump.h"
#include "lite/formats/mge/form.h"
#include "lite/formats/node_builder.h"

namespace relite::mge {

class Branches;

class Source : public NodeBuilder {
 public:
  Source(Graph& graph, std::string_view name, const Dump& dump, const StoredOperator& op,
         std::vector<ValueId> inputs, std::vector<Form>& forms, Branches& branches)
      : NodeBuilder(graph, name),
        graph_(graph),
        dump_(dump),
        op_(op),
        inputs_(std::move(inputs)),
        forms_(forms),
        branches_(branches) {}

  // Gives a node in float16 MegEngine's roundings; see halves.cc.
  std::vector<ValueId> AddNode(const Op& op, const std::vector<ValueId>& inputs) override;

  // (major * 1000 + minor) * 100 + patch. Releases before 1.7 count in 8.x, so this does not sort.
  uint32_t writer_version() const { return dump_.writer_version; }

  Graph& graph() { return graph_; }
  Branches& branches() { return branches_; }
  const Variable& output(size_t index) const { return dump_.variables[op_.first_output + index]; }
  const Variable& input_variable(size_t index) const { return dump_.variables[op_.inputs[index]]; }
  const StoredOperator& stored() const { return op_; }
  template <typename Table>
  const Table& Params() const {
    return op_.Params<Table>();
  }

  bool has_input(size_t index) const { return index < inputs_.size(); }
  ValueId Input(size_t index) {
    Require(has_input(index), "input ", index, " is missing");
    inputs_read_ = std::max(inputs_read_, index + 1);
    return inputs_[index];
  }
  // The inputs from `first` on, of which there must be one at least.
  std::vector<ValueId> Inputs(size_t first = 0) {
    Input(first);
    inputs_read_ = inputs_.size();
    return {inputs_.begin() + static_cast<ptrdiff_t>(first), inputs_.end()};
  }
  void ReplaceInput(size_t index, ValueId value) { inputs_[index] = value; }

  // See codes.h and layouts.h.
  Form& InputForm(size_t index) {
    Require(has_input(index), "input ", index, " is missing");
    return forms_[op_.inputs[index]];
  }
  Form& OutputForm(size_t index = 0) {
    Require(index < op_.output_count, "output ", index, " is missing");
    return forms_[op_.first_output + index];
  }

  // An input that the importer never asked for would change the result unnoticed.
  void RequireInputsRead() const {
    Require(inputs_read_ == inputs_.size(), "expected ", inputs_read_, " inputs, got ",
            inputs_.size());
  }

 private:
  Graph& graph_;
  const Dump& dump_;
  const StoredOperator& op_;
  std::vector<ValueId> inputs_;
  std::vector<Form>& forms_;  // By variable.
  Branches& branches_;
  size_t inputs_read_ = 0;
};

// Null for an input or a constant. Until a graph is rewritten, ids rise from node to node.
inline const Node* ProducerOf(const Graph& graph, ValueId value) {
  const auto found = std::ranges::partition_point(
      graph.nodes, [&](const Node& node) { return node.outputs.back() < value; });
  return found != graph.nodes.end() && found->outputs.front() <= value ? &*found : nullptr;
}

using Importers = ImporterTable<Source>;

// Refuses a value of an enum, by its name if `name_of` knows one.
template <typename Enum>
[[noreturn]] void UnsupportedChoice(std::string_view what, Enum value,
                                    const char* (*name_of)(Enum)) {
  const std::string_view name = name_of(value);
  if (name.empty()) Unsupported(what, " ", static_cast<int64_t>(value));
  Unsupported(what, " ", name);
}

inline void NeedPlainLayout(fb::Format format) {
  if (format != fb::Format::NCHW) UnsupportedChoice("layout", format, fb::EnumNameFormat);
}

// MegEngine's H_SWISH.
inline constexpr Activation kHardSwish = {Activation::Kind::kHardSwish, 1.0f / 6, 0.5f};

}  // namespace relite::mge
