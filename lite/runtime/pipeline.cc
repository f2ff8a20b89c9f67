#include "lite/runtime/pipeline.h"

#include <unordered_map>

#include "lite/runtime/control_flow.h"

namespace relite {

Pipeline::Pipeline(Surroundings& surroundings, Program program,
                   const std::vector<std::string>& output_names)
    : program_(std::move(program)) {
  const Graph& graph = *program_.graph;
  std::unordered_map<ValueId, size_t> slot_of;
  const auto slots_of = [&](const std::vector<ValueId>& ids) {
    std::vector<size_t> slots;
    for (const ValueId id : ids) {
      const auto [entry, is_new] = slot_of.emplace(id, slots_.size());
      if (is_new)
        slots_.push_back(graph.constant(id) ? std::optional(TensorRef::Of(graph.constant(id)))
                                            : std::nullopt);
      slots.push_back(entry->second);
    }
    return slots;
  };
  slots_of(ValuesOf(graph.inputs));

  std::vector<Part> parts = Partition(program_);
  for (Part& part : parts) {
    const bool is_last = &part == &parts.back();
    Link& link = links_.emplace_back();
    link.inputs = slots_of(part.inputs);
    if (!is_last) link.outputs = slots_of(part.outputs);
    if (part.control != nullptr) {
      link.control = std::make_unique<ControlFlow>(surroundings, *part.control);
      continue;
    }
    link.stage = std::make_unique<Stage>(
        surroundings, std::move(*part.program),
        is_last ? output_names : std::vector<std::string>(part.outputs.size()));
    link.stage->KeepOutputsOnDevice(!is_last && !surroundings.options.reference);
  }
}

Pipeline::~Pipeline() = default;

void Pipeline::Feed(const Link& link) {
  for (size_t i = 0; i < link.inputs.size(); ++i) {
    const std::optional<TensorRef>& tensor = slots_[link.inputs[i]];
    link.stage->SetInput(i, tensor ? &*tensor : nullptr);
  }
}

Stage* Pipeline::Start(const TensorList& inputs) {
  std::ranges::copy(inputs, slots_.begin());
  if (links_.front().stage) Feed(links_.front());
  return links_.front().stage.get();
}

void Pipeline::Run(const TensorList& inputs, bool may_return_early) {
  Start(inputs);
  for (const Link& link : links_) {
    if (link.control) {
      arguments_.clear();
      for (const size_t slot : link.inputs) arguments_.push_back(slots_[slot]);
      const std::vector<TensorRef>& results = link.control->Run(arguments_);
      for (size_t i = 0; i < link.outputs.size(); ++i) slots_[link.outputs[i]] = results[i];
      continue;
    }
    if (&link != &links_.front()) Feed(link);
    link.stage->Run(may_return_early && is_one_stage());
    for (size_t i = 0; i < link.outputs.size(); ++i)
      slots_[link.outputs[i]] = link.stage->outputs().Result(i);
  }
}

void Pipeline::Trim() {
  for (const Link& link : links_) link.control ? link.control->Trim() : link.stage->Trim();
}

void Pipeline::AppendCpuNodes(std::vector<CpuNode>& nodes) const {
  for (const Link& link : links_) {
    if (link.control) {
      link.control->AppendCpuNodes(nodes);
    } else {
      std::ranges::copy(link.stage->cpu_nodes(), std::back_inserter(nodes));
    }
  }
}

}  // namespace relite
