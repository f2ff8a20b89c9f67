#include "lite/plan/program.h"

#include <unordered_map>

namespace relite {
namespace {

void AppendBytes(std::string& key, const void* data, size_t size) {
  key.append(static_cast<const char*>(data), size);
}

void AppendType(std::string& key, const TensorType& type) {
  key += {static_cast<char>(type.dtype), static_cast<char>(type.ranked ? type.rank() : -1)};
  AppendBytes(key, type.shape.data(), type.rank() * sizeof(int64_t));
}

void MarkValues(Program& program, const std::vector<bool>& needed_nodes) {
  for (const ValueId id : program.outputs) program.needed_values[id] = true;
  for (size_t i = needed_nodes.size(); i-- > 0;) {
    if (!needed_nodes[i]) continue;
    const Node& node = program.graph->nodes[i];
    const bool inherits =
        !node.op.reads_only_shapes() && std::ranges::any_of(node.outputs, [&](ValueId id) -> bool {
          return program.decides_shape[id];
        });
    for (size_t input = 0; input < node.inputs.size(); ++input) {
      const ValueId id = node.inputs[input];
      if (id == kNoValue) continue;
      program.needed_values[id] = true;
      if (inherits || node.op.IsValueInput(static_cast<int>(input)))
        program.decides_shape[id] = true;
    }
  }
}

void ListCalls(Program& program, const std::vector<bool>& needed_nodes) {
  // An operator that can be made by name describes all its parameters.
  static const auto& described = *new std::vector(OpNames());
  std::unordered_map<std::string, size_t> first_calls;
  for (size_t i = 0; i < needed_nodes.size(); ++i) {
    if (!needed_nodes[i]) continue;
    const Node& node = program.graph->nodes[i];
    Call& call = program.calls.emplace_back(
        Call{.node = &node,
             .op = &node.op,
             .first_wire = static_cast<uint32_t>(program.wires.size()),
             .input_count = static_cast<uint32_t>(node.inputs.size()),
             .output_count = static_cast<uint32_t>(node.outputs.size()),
             .first_twin = static_cast<uint32_t>(program.calls.size()),
             .decides_shape = std::ranges::any_of(
                 node.outputs, [&](ValueId id) -> bool { return program.decides_shape[id]; }),
             .has_weights = std::ranges::any_of(node.inputs, [&](ValueId id) {
               const Tensor constant = program.graph->constant(id);
               return constant && constant.count() > kSmallCount;
             })});
    program.wires.insert(program.wires.end(), node.inputs.begin(), node.inputs.end());
    program.wires.insert(program.wires.end(), node.outputs.begin(), node.outputs.end());
    if (node.op.is_opaque() || !std::ranges::binary_search(described, node.op.name())) continue;

    std::string key = node.op.Describe() + (call.decides_shape ? ';' : ':');
    for (const ValueId id : node.outputs) AppendType(key, program.graph->type(id));
    const auto [found, is_new] = first_calls.emplace(std::move(key), program.calls.size() - 1);
    if (is_new) continue;
    Call& first = program.calls[found->second];
    call.op = first.op;
    call.first_twin = first.first_twin;
    call.has_twin = first.has_twin = true;
  }
}

void ListConstants(Program& program) {
  std::unordered_map<std::string, int32_t> first_slots;
  const auto list = [&](ValueId id) {
    if (id == kNoValue || program.slots[id] >= 0) return;
    const Tensor& constant = program.graph->values[id].constant;
    if (!constant) return;
    const bool is_small = constant.count() <= kSmallCount;
    std::string key;
    AppendType(key, constant.type());
    if (is_small) AppendBytes(key, constant.data(), constant.type().bytes());
    const auto next = static_cast<int32_t>(program.constants.size());
    const int32_t first = first_slots.emplace(std::move(key), next).first->second;
    program.slots[id] = is_small ? first : next;
    if (program.slots[id] != next) return;
    program.constants.push_back(Operand::Of(constant));
    program.stand_ins.push_back(first);
  };
  // In the order in which planning reads them.
  for (const Call& call : program.calls) std::ranges::for_each(program.InputsOf(call), list);
  std::ranges::for_each(program.outputs, list);
}

template <typename T>
void PrefetchAll(std::span<const T> items) {
  const std::span bytes = std::as_bytes(items);
  for (size_t i = 0; i < bytes.size(); i += kAlignment) __builtin_prefetch(&bytes[i], 0, 2);
  if (!bytes.empty()) __builtin_prefetch(&bytes.back(), 0, 2);
}

}  // namespace

Program::Program(std::shared_ptr<const Graph> given_graph, std::vector<ValueId> given_outputs)
    : graph(std::move(given_graph)),
      outputs(std::move(given_outputs)),
      needed_values(graph->values.size()),
      slots(graph->values.size(), -1),
      decides_shape(graph->values.size()) {
  const std::vector<bool> needed_nodes = NeededNodes(*graph, outputs);
  MarkValues(*this, needed_nodes);
  ListCalls(*this, needed_nodes);
  ListConstants(*this);
}

void Prefetch(const Program& program) {
  PrefetchAll<Call>(program.calls);
  PrefetchAll<ValueId>(program.wires);
  PrefetchAll<int32_t>(program.slots);
  PrefetchAll<Operand>(program.constants);
  for (const Call& call : program.calls) {
    __builtin_prefetch(call.node);
    if (call.op != &call.node->op) continue;
    for (const ValueId id : program.OutputsOf(call))
      PrefetchAll<TensorType>({&program.graph->type(id), 1});
  }
  // These lie behind private pointers, and can only be read.
  size_t sum = 0;
  for (const Call& call : program.calls) sum += call.node->op.name().size();
  for (const Operand& constant : program.constants) sum += constant.value.storage().use_count();
  [[maybe_unused]] const volatile size_t used = sum;
}

}  // namespace relite
