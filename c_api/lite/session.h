// A loaded model with its input and output tensors, and the two halves of a forward.
#pragma once

#include "c_api/lite/context.h"
#include "c_api/lite/recorder.h"
#include "c_api/lite/tensor.h"

namespace relite::lite {

struct Port {
  size_t index;              // In the model.
  const DLTensor* declared;  // The model's.
  LiteIO io;                 // Its name is the model's.
  NetworkTensor tensor;
  std::vector<NetworkTensor> items;  // Of the discrete input.

  // The rest belongs to the forward in progress.
  View staging;              // For an input that cannot be read where it is.
  std::optional<View> held;  // What the context reads or writes directly.
};

// Prepare and Compute serve one thread at a time.
class Session {
 public:
  Session(std::shared_ptr<const Model> model, Config config, const Choices& choices);

  const std::shared_ptr<const Model>& model() const { return model_; }
  // In MegEngine Lite's order.
  const std::vector<Port>& inputs() const { return inputs_; }
  // In the model's order.
  const std::vector<Port>& outputs() const { return outputs_; }

  // Reads the tensors' layouts and addresses, plans, and lays out the outputs whose shapes follow.
  void Prepare(Choices choices);
  void Compute(const Recording& recording);

 private:
  void AddInput(size_t index);
  void AddOutput(size_t index);
  Port MakePort(size_t index, const char* name, const DLTensor* declared,
                const std::vector<IoConfig>& configs) const;
  Place PlaceOf(const LiteIO& io) const;
  void InferOutputLayouts();

  void UseChoices(Choices choices);
  void SetInput(Port& input);
  void BindOutput(Port& output, const DLTensor& type);
  void DeliverOutput(Port& output);

  const std::shared_ptr<const Model> model_;
  const Config config_;
  std::unique_ptr<Context> context_;
  std::vector<Port> inputs_;
  std::vector<Port> outputs_;
  bool skips_next_run_;
};

// For LITE_get_model_io_info_*. Equal results share one copy, which is never freed.
LiteNetworkIO DescribeModel(const Source& source, const Config& config);

}  // namespace relite::lite
