// The value of --input.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "cli/load_and_run/network.h"

namespace relite::cli {

// Values for some of `inputs`, by name.
std::map<std::string, Tensor> ParseInputSpec(const std::string& spec,
                                             const std::vector<NetworkPort>& inputs);

}  // namespace relite::cli
