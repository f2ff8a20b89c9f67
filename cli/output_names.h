// File names for a model's outputs.
#pragma once

#include <string>
#include <vector>

namespace relite::cli {

// Each is one visible path component, and no two are equal, even where ASCII case is ignored.
// A name that is fit for a file stays as it is, with ".npy" added.
std::vector<std::string> OutputFileNames(const std::vector<std::string>& names);

}  // namespace relite::cli
