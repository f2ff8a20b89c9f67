// The commands and their arguments. Each reports a failure by throwing.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "cli/image/to_tensor.h"

namespace relite::cli {

struct ModelArguments {
  std::string path;
  std::string device = "cpu";
  std::string precision = "f32";
  int32_t threads = 0;
  uint64_t loop_limit = 0;  // 0 for the default.
  bool tune = false;
  std::string tuning_cache;
};

struct InputArguments {
  std::vector<std::string> files;   // [NAME=]FILE
  std::vector<std::string> shapes;  // [NAME=]1,3,224,224
  bool cast = false;
  ImageOptions image;
  uint32_t seed = 0;
};

struct RunArguments {
  ModelArguments model;
  InputArguments inputs;
  std::vector<std::string> selected;  // In place of the model's outputs.
  std::string output;                 // A folder, or a .npy file.
  std::string labels;
  int32_t top = 5;
  bool json = false;
};
void Run(const RunArguments& arguments);

struct InspectArguments {
  ModelArguments model;
  InputArguments inputs;
  bool json = false;
};
void Inspect(const InspectArguments& arguments);

struct BenchArguments {
  ModelArguments model;
  InputArguments inputs;
  int32_t runs = 0;  // 0 means as many as fit in `seconds`.
  double seconds = 2;
  bool profile = false;
  std::string trace;
  bool json = false;
};
void Bench(const BenchArguments& arguments);

struct CheckArguments {
  ModelArguments model;
  InputArguments inputs;
  double tolerance = 1e-4;
  bool json = false;
};
void Check(const CheckArguments& arguments);

struct DevicesArguments {
  bool json = false;
};
void Devices(const DevicesArguments& arguments);

}  // namespace relite::cli
