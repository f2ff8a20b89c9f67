#include "c_api/relite/handles.h"

using namespace relite;

struct relite_step {
  const Observation& seen;
  std::string op_name;
  std::string algorithm;
  std::vector<DlpackView> outputs;
};

Observer relite::MakeObserver(relite_observer_fn observer, void* user) {
  return [=](const Observation& seen) {
    const Algorithm* algorithm = seen.step.algorithm;
    relite_step step = {seen, std::string(seen.step.op_name),
                        std::string(algorithm != nullptr ? algorithm->name : "view")};
    for (const Step::Result& result : seen.step.results) {
      step.outputs.emplace_back(TensorRef{result.type, result.strides,
                                          seen.outputs[step.outputs.size()],
                                          result.on_device ? seen.device : nullptr});
    }
    if (const relite_status status = observer(user, &step); status != RELITE_OK) {
      Fail(ErrorCode::kCallback, "the observer failed with status ", status);
    }
  };
}

const char* relite_step_name(const relite_step* step) {
  return step != nullptr && step->seen.step.node != nullptr ? step->seen.step.node->name.c_str()
                                                            : "";
}

const char* relite_step_operator(const relite_step* step) {
  return step != nullptr ? step->op_name.c_str() : "";
}

const char* relite_step_algorithm(const relite_step* step) {
  return step != nullptr ? step->algorithm.c_str() : "";
}

relite_algorithm_attributes relite_step_attributes(const relite_step* step) {
  if (step == nullptr) return 0;
  return step->seen.step.algorithm != nullptr ? step->seen.step.algorithm->attributes
                                              : kReproducible;
}

double relite_step_seconds(const relite_step* step) {
  return step != nullptr ? step->seen.seconds : 0;
}

double relite_step_flops(const relite_step* step) {
  return step != nullptr ? step->seen.step.flops : 0;
}

size_t relite_step_output_count(const relite_step* step) {
  return step != nullptr ? step->outputs.size() : 0;
}

const DLTensor* relite_step_output(const relite_step* step, size_t index) {
  return index < relite_step_output_count(step) ? step->outputs[index].get() : nullptr;
}

int64_t relite_step_output_id(const relite_step* step, size_t index) {
  return index < relite_step_output_count(step) ? step->seen.step.results[index].id : kNoValue;
}

const char* relite_step_output_name(const relite_step* step, size_t index) {
  return index < relite_step_output_count(step) ? step->seen.step.results[index].name.c_str() : "";
}

size_t relite_step_input_count(const relite_step* step) {
  const Node* node = step != nullptr ? step->seen.step.node : nullptr;
  return node != nullptr ? node->inputs.size() : 0;
}

int64_t relite_step_input_id(const relite_step* step, size_t index) {
  if (index >= relite_step_input_count(step)) return kNoValue;
  return step->seen.step.program->OriginalId(step->seen.step.node->inputs[index]);
}
