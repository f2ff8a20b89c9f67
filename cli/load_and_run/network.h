// A LiteNetwork, set up as the flags say, with exceptions for statuses.
#pragma once

#include <lite-c/global_c.h>

#include <memory>
#include <string>
#include <vector>

#include "cli/load_and_run/flags.h"
#include "cli/tensor.h"

namespace relite::cli {

void ThrowIfLiteFailed(int status);

struct NetworkPort {
  std::string name;
  LiteTensor handle;

  DLDataType dtype() const;
  Shape shape() const;  // Empty while it is unknown.
  Tensor Read() const;
  // The value must have the port's type. Its shape replaces the port's.
  void Write(const Tensor& value) const;
};

class Network {
 public:
  explicit Network(const Flags& flags);

  LiteNetwork handle() const { return handle_.get(); }
  // In the order of their names.
  const std::vector<NetworkPort>& inputs() const { return inputs_; }
  const std::vector<NetworkPort>& outputs() const { return outputs_; }

 private:
  std::unique_ptr<void, decltype(&LITE_destroy_network)> handle_;
  std::vector<NetworkPort> inputs_;
  std::vector<NetworkPort> outputs_;
};

// What holds for every network of the process. `flags` must outlive them.
void ConfigureProcess(const Flags& flags);

}  // namespace relite::cli
