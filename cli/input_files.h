// From each --input to the arrays and pictures that it gives a model's inputs.
#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "cli/image/image.h"
#include "cli/session.h"

namespace relite::cli {

// A [NAME=]VALUE argument.
struct Assignment {
  // Names and paths may both hold '='.
  Assignment(const Model& model, std::string_view flag, const std::string& argument);

  // The named input, or else the only one.
  size_t Input(const Model& model) const;

  std::string_view flag;
  std::optional<size_t> named;
  std::string value;
};

struct InputFile {
  std::string path;
  std::variant<Tensor, Image> contents;
};

// An entry for each of the model's inputs, which is empty if no argument is for it.
std::vector<std::optional<InputFile>> ReadInputFiles(const Model& model,
                                                     const std::vector<std::string>& arguments);

}  // namespace relite::cli
