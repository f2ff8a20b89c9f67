// What the commands find, before it is printed as text or as JSON.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/compare.h"
#include "cli/labels.h"
#include "cli/profile.h"
#include "cli/session.h"

namespace relite::cli {

struct RunReport {
  struct Output {
    std::string name;
    Tensor tensor;
    std::vector<Prediction> predictions;  // For each item of the batch, if the labels fit.
    std::string file;                     // Empty unless it was written.
  };
  std::vector<Output> outputs;
  double seconds;
  Processor processor;
};

struct BenchReport {
  struct Input {
    std::string name;
    DLDataType dtype;
    Shape shape;
  };
  struct Latency {
    const char* name;  // As in "p50".
    double seconds;
  };
  std::vector<Input> inputs;
  Processor processor;
  double load_seconds;
  double first_run_seconds;
  size_t runs;
  std::vector<Latency> latencies;
  std::optional<ProfileSummary> profile;
};

// A value, and how far it is from the reference's.
struct Comparison {
  bool is_output = false;  // Of the model. Otherwise it is a node's.
  std::string name;        // Files often leave nodes unnamed.
  size_t step = 0;         // A node's position in the reference run.
  std::string op;
  std::string computed_by;  // The optimized step's operator and algorithm.
  std::string type;
  std::string expected_type;
  Difference difference;
};

struct CheckReport {
  double tolerance;
  size_t comparisons = 0;
  // The first above the tolerance, or else the largest. There is none if all values are equal.
  std::optional<Comparison> worst;
  Processor processor;

  bool ok() const { return !worst || worst->difference.error <= tolerance; }
};

struct DevicesReport {
  struct Gpu {
    std::string device;  // As --device takes it.
    bool is_usable;
    std::string description;  // Or why it is not.
  };
  std::string cpu;
  std::vector<std::string> instruction_sets;
  Processor defaults;
  size_t memory_limit;
  std::vector<Gpu> gpus;
  std::string why_no_cuda;  // Empty if there are GPUs.
};

}  // namespace relite::cli
