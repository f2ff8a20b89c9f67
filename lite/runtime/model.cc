#include "lite/runtime/model.h"

#include <unordered_set>

#include "base/closest_name.h"
#include "dnn/core/float_mode.h"
#include "dnn/core/fork_guard.h"
#include "dnn/core/weight_file.h"
#include "dnn/core/work.h"
#include "lite/graph/control.h"
#include "lite/passes/optimize.h"
#include "lite/plan/partition.h"

namespace relite {
namespace {

std::string NamesOf(const std::vector<Port>& ports) {
  constexpr size_t kMostListed = 20;
  std::vector<std::string> names;
  for (size_t i = 0; i < std::min(ports.size(), kMostListed); ++i)
    names.push_back(Quoted(ports[i].name));
  if (ports.size() > kMostListed) names.emplace_back("...");
  return names.empty() ? "none" : Join(names);
}

std::string Suggestion(std::string_view typed, const std::vector<std::string_view>& names) {
  const auto closest = ClosestName(typed, names);
  return closest ? StrCat(" (did you mean ", Quoted(*closest), "?)") : "";
}

// Weights that rewrites have made follow the source's into a WeightFile, and those that rewrites
// have read leave memory again.
void MoveWeightsToDisk(const Graph& source, Graph& optimized) {
  const auto is_on_disk = [](const Value& value) { return IsInWeightFile(value.constant); };
  if (std::ranges::none_of(source.values, is_on_disk)) return;
  // By their old address, since tensors share elements. The source's own stay where they are.
  std::unordered_map<const std::byte*, Buffer> moved;
  for (const Value& value : source.values) {
    Evict(value.constant);
    moved.emplace(value.constant.data(), value.constant.storage());
  }
  WeightFile file;
  for (Value& value : optimized.values) {
    if (!value.constant) continue;
    Buffer& storage = moved[value.constant.data()];
    if (!storage) storage = file.Keep(value.constant).storage();
    value.constant = Tensor::Over(value.constant.type(), storage);
  }
}

std::shared_ptr<const Graph> Optimized(const Graph& graph, const std::vector<ValueId>& wanted,
                                       Form form) {
  const FloatMode mode(FloatMode::kStandard);
  const auto use_types = form == Form::kForCpu ? UseCpuTypes : UseDeviceHalves;
  Graph optimized =
      Optimize(TakesOtherTypesOnCpu(graph) ? use_types(graph, wanted) : graph, wanted);
  MoveWeightsToDisk(graph, optimized);
  return std::make_shared<const Graph>(std::move(optimized));
}

}  // namespace

Model::Model(Graph graph) {
  DeclareOutputShapes(graph);
  source_ = std::make_shared<const Graph>(std::move(graph));
  optimized_ = Optimized(*source_, ValuesOf(outputs()), Form::kForCpu);

  survives_.resize(optimized_->values.size());
  for (size_t id = 0; id < survives_.size(); ++id)
    survives_[id] = bool{optimized_->values[id].constant};
  for (const Port& port : inputs()) survives_[port.value] = true;
  for (const Node& node : optimized_->nodes) {
    for (const ValueId id : node.outputs) survives_[id] = true;
  }

  for (size_t i = 0; i < inputs().size(); ++i) inputs_by_name_.emplace(inputs()[i].name, i);
  for (const Port& port : outputs()) values_by_name_.emplace(port.name, port.value);
  for (size_t id = 0; id < source_->values.size(); ++id) {
    const std::string& name = source_->values[id].name;
    if (!name.empty()) values_by_name_.emplace(name, static_cast<ValueId>(id));
  }
  // Room for two algorithms' packs of every weight, of which Winograd's is four times the size.
  packs_ = std::make_shared<PackCache>(5 * WeightBytes(*optimized_) + (16 << 20));
}

size_t Model::FindInput(std::string_view name) const {
  const auto found = inputs_by_name_.find(name);
  if (found == inputs_by_name_.end()) {
    std::vector<std::string_view> names;
    for (const Port& port : inputs()) names.push_back(port.name);
    Fail(ErrorCode::kInvalidArgument, "the model has no input named ", Quoted(name),
         Suggestion(name, names), "; its inputs are ", NamesOf(inputs()));
  }
  return found->second;
}

ValueId Model::FindValue(std::string_view name) const {
  const auto found = values_by_name_.find(name);
  if (found == values_by_name_.end()) {
    std::vector<std::string_view> names;  // Outputs come first, and so win a tie.
    for (const Port& port : outputs()) names.push_back(port.name);
    const std::unordered_set<std::string_view> listed(names.begin(), names.end());
    for (const auto& [known, id] : values_by_name_) {
      if (!listed.contains(known)) names.push_back(known);
    }
    Fail(ErrorCode::kInvalidArgument, "the model has no output or value named ", Quoted(name),
         Suggestion(name, names), "; its outputs are ", NamesOf(outputs()));
  }
  return found->second;
}

std::shared_ptr<const Graph> Model::OptimizedFor(std::vector<ValueId> wanted, Form form) const {
  constexpr size_t kMostVariants = 4;
  const bool keeps_types = form == Form::kForDevice && TakesOtherTypesOnCpu(*source_);
  if (!keeps_types && std::ranges::all_of(wanted, [&](ValueId id) { return survives_[id]; }))
    return optimized_;
  std::ranges::sort(wanted);
  std::vector<ValueId> key = wanted;
  if (keeps_types) key.push_back(kNoValue);
  const ForkSafeLock lock(variants_mutex_);
  const auto found =
      std::ranges::find(variants_, key, [](const auto& variant) { return variant.first; });
  if (found != variants_.end()) {
    variants_.splice(variants_.begin(), variants_, found);
  } else {
    variants_.emplace_front(key, Optimized(*source_, wanted, form));
    if (variants_.size() > kMostVariants) variants_.pop_back();
  }
  return variants_.front().second;
}

Program Model::ProgramFor(std::vector<ValueId> wanted, Form form) const {
  if (form == Form::kAsLoaded) return {source_, std::move(wanted)};

  std::shared_ptr<const Graph> graph = OptimizedFor(wanted, form);
  // Neither makes new constants, so contexts still share every weight.
  const auto fuse = form == Form::kForDevice ? FuseChains : FuseForCpu;
  graph = std::make_shared<const Graph>(fuse(*graph, wanted));
  return {std::move(graph), std::move(wanted)};
}

void DeclareOutputShapes(Graph& graph) {
  const FloatMode mode(FloatMode::kStandard);
  // The program only borrows the graph.
  const Program program(std::shared_ptr<const Graph>(std::shared_ptr<void>(), &graph),
                        ValuesOf(graph.outputs));
  if (Partition(program).size() > 1) return;
  std::vector<Operand> inputs;
  for (const Port& port : graph.inputs) {
    if (!port.declared.is_known() || program.decides_shape[port.value]) return;
    inputs.push_back(Operand::Of(port.declared));
  }
  // Far more than sizes take. Only a run can be cancelled.
  int64_t allowance = (1 << 24) + kSmallCount * kSmallCount * std::ssize(graph.nodes);
  const WorkLimit limit(allowance);
  try {
    const Shapes shapes = InferShapes(program, inputs);
    for (Port& port : graph.outputs) port.declared = shapes[port.value].type();
  } catch (const Error&) {
    return;  // Other shapes may work, and a run at these reports the cause.
  }
}

int64_t WeightBytes(const Graph& graph) {
  std::unordered_set<const std::byte*> seen;
  int64_t bytes = 0;
  for (std::vector<const Graph*> graphs = {&graph}; !graphs.empty();) {
    const Graph& next = *graphs.back();
    graphs.pop_back();
    for (const Value& value : next.values) {
      if (value.constant && seen.insert(value.constant.data()).second) bytes += value.type.bytes();
    }
    for (const Node& node : next.nodes)
      std::ranges::copy(SubgraphsOf(node.op), std::back_inserter(graphs));
  }
  return bytes;
}

}  // namespace relite
