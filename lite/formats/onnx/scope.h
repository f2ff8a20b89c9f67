// Imports the nodes of one ONNX graph or function body, and resolves their names.
#pragma once

#include <map>
#include <set>

#include "lite/formats/census.h"
#include "lite/formats/importer_table.h"
#include "lite/formats/onnx/messages.h"
#include "lite/formats/onnx/subgraph.h"

namespace relite::onnx {

// Stands for a value that depends on something unsupported, which has already been reported.
inline constexpr ValueId kRefused = -2;

struct Refusal {
  const void* message;  // The file's node or port, which counts once however often it is imported.
  UnsupportedOp op;
};

// What all scopes of a model share.
struct Import {
  const ModelMessage& model;
  const ReadOptions& options;
  // Subgraphs can be imported several times, which nesting multiplies. In WeightOf's units.
  int64_t weight_left;
  std::vector<Refusal> refusals;
};

class Scope {
 public:
  // The scope of the model's own graph.
  Scope(Import& import, Graph& graph)
      : import_(import), graph_(graph), opsets_(&import.model.opsets) {}

  // These see this scope's names. The first adds its nodes to the same graph.
  Scope Inlined();
  Scope Within(Subgraph& subgraph);

  Graph& graph() { return graph_; }
  std::string_view producer() const { return import_.model.producer_name; }
  std::vector<Refusal>& refusals() { return import_.refusals; }

  // Each scope takes one of these two calls.
  void ImportModel();
  // `arguments` are the values of the inputs. The results may be kRefused.
  Outputs ImportBody(const GraphMessage& body, const std::vector<ValueId>& arguments);

 private:
  // The slot of a new name, which stays kRefused if what defines it is unsupported.
  ValueId& Declare(std::string_view name);
  // kNoValue for a function's input that the call leaves out.
  ValueId Lookup(std::string_view name);
  ValueId WithName(ValueId value, std::string_view name);
  void NoteUses(const GraphMessage& message);
  void Spend(int64_t weight);

  // Runs `body`, and notes a kUnsupported error from it as the reason to refuse `op`.
  void Attempt(const void* message, UnsupportedOp op, std::string_view name,
               const std::function<void()>& body);
  void AddInitializer(const TensorMessage& tensor);
  void AddInput(const PortMessage& port);
  void AddOutput(const PortMessage& port);

  std::shared_ptr<const CustomKernel> CustomKernelOf(const NodeMessage& node) const;
  int64_t OpsetOf(const NodeMessage& node, const Opsets& opsets) const;
  UnsupportedOp Identify(const NodeMessage& node, const Opsets& opsets) const;
  bool CheckByName(const NodeMessage& node, const Opsets& opsets);
  void CheckInsideByName(const NodeMessage& node, const Opsets& opsets);

  void AddNode(const NodeMessage& node);
  NodeMessage WithReferencesResolved(const NodeMessage& node) const;
  Outputs Translate(const NodeMessage& node, const std::string& name, std::vector<ValueId> inputs);
  Outputs Call(const FunctionMessage& function, const NodeMessage& node, const std::string& name,
               std::vector<ValueId> inputs);
  void Define(const NodeMessage& node, const Outputs& outputs);

  // The call that a function's body is expanded for.
  struct Caller {
    std::string name;
    std::map<std::string_view, const AttributeValue*> attributes;
  };

  Import& import_;
  Graph& graph_;
  const Opsets* opsets_;
  const Caller* caller_ = nullptr;
  Scope* outer_ = nullptr;
  Subgraph* subgraph_ = nullptr;  // Set if `outer_` builds another graph.
  // The names in a body that shares its graph could hide those of the graph itself.
  bool names_values_ = true;
  // Ordered, because a file could choose names that collide in a hash table.
  std::map<std::string_view, ValueId> values_;
  std::set<std::string_view> used_;
};

}  // namespace relite::onnx
