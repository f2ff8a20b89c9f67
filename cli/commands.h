// The commands and their arguments. Each reports a failure by throwing.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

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
  std::vector<double> mean;
  std::vector<double> deviation;
  uint32_t seed = 0;
};

struct RunArguments {
  ModelArguments model;
  InputArguments inputs;
  std::string output_folder;
  std::string labels;
  int32_t top = 5;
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
};
void Bench(const BenchArguments& arguments);

struct CheckArguments {
  ModelArguments model;
  InputArguments inputs;
  double tolerance = 1e-4;
};
void Check(const CheckArguments& arguments);

}  // namespace relite::cli
