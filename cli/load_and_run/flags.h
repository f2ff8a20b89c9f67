// What the command line of load_and_run asks for.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

namespace relite::cli {

struct Flags {
  std::string model;
  std::string input;
  int batch_size = 0;  // 0 keeps the inputs' own.
  int iterations = 10;
  int warm_ups = 1;
  int jobs = 1;
  bool fake_first = false;
  bool keep_going = false;

  bool cpu = false;
  bool cuda = false;
  bool inplace = false;
  int threads = 0;  // 0 keeps the model's own.
  std::vector<int> cores;

  bool tune = false;
  bool reproducible = false;
  bool binary_equal_between_batch = false;
  std::string tuning_cache;
  std::optional<size_t> workspace_limit;

  bool model_info = false;
  bool verbose = false;
  std::string profile;
  std::string model_dump;
  std::string text_dump;
  bool text_dump_to_stdout = false;
  bool text_dump_to_stderr = false;
  std::string binary_dump;
  std::string output_dump;
};

}  // namespace relite::cli
