// One ONNX node, as its importer sees it.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "lite/formats/importer_table.h"
#include "lite/formats/node_builder.h"
#include "lite/formats/onnx/messages.h"

namespace relite::onnx {

class Scope;

// Remembers which inputs and attributes the importer has asked for, so that none is ignored.
class Source : public NodeBuilder {
 public:
  // Inputs that are left out are kNoValue.
  Source(Scope& scope, std::string_view name, const NodeMessage& node, int64_t opset,
         std::vector<ValueId> inputs);

  // The version that the model or the function imports of the node's domain.
  int64_t opset() const { return opset_; }
  // For importing the node's subgraphs.
  Scope& scope() { return scope_; }
  size_t input_count() const { return inputs_.size(); }
  size_t output_count() const { return node_.outputs.size(); }
  bool has_output(size_t index) const {
    return index < output_count() && !node_.outputs[index].empty();
  }

  ValueId Input(size_t index);
  ValueId OptionalInput(size_t index);
  // All inputs, of which there must be one at least and none may be left out.
  std::vector<ValueId> Inputs();

  // Each gives nothing if the node lacks the attribute.
  std::optional<int64_t> Int(std::string_view name);
  std::optional<float> Float(std::string_view name);
  std::optional<std::vector<int64_t>> Ints(std::string_view name);
  std::optional<std::vector<float>> Floats(std::string_view name);
  std::optional<std::string_view> String(std::string_view name);
  std::optional<std::vector<std::string_view>> Strings(std::string_view name);
  Tensor TensorAttribute(std::string_view name);

  int64_t RequiredInt(std::string_view name);
  const GraphMessage& RequiredGraph(std::string_view name);
  // An integer attribute that must be 0 or 1.
  bool Flag(std::string_view name, bool fallback = false);
  // A list of integers with at most one per axis. Empty if the node lacks it.
  Dims PerAxis(std::string_view name);
  // For an attribute that cannot change the result of inference.
  void Ignore(std::string_view name) { Find(name); }

  // Refuses the node if it has an input or an attribute that was never asked for.
  void RefuseUnread() const;

 private:
  const AttributeValue* Find(std::string_view name);
  template <typename T>
  std::optional<T> Get(std::string_view name);
  template <typename T>
  std::optional<T> GetOne(std::string_view name);

  Scope& scope_;
  const NodeMessage& node_;
  int64_t opset_;
  std::vector<ValueId> inputs_;
  std::vector<bool> inputs_read_;
  std::vector<bool> attributes_read_;
};

using Importers = ImporterTable<Source>;

}  // namespace relite::onnx
