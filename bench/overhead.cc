// Usage: overhead MODEL THREADS
// MODEL is one Relu over 16 floats. Prints, for each of several rounds, the microseconds that it
// takes to set the input, run, and get the output through the C API.

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <exception>
#include <iostream>
#include <numeric>
#include <span>
#include <stdexcept>
#include <string>

#include "c_api/relite/relite.h"

namespace {

constexpr int64_t kElements = 16;
constexpr int kRounds = 31;
constexpr int kRunsPerRound = 10'000;

void Check(relite_status status) {
  if (status != RELITE_OK) throw std::runtime_error(relite_last_error());
}

void TimeRuns(relite_context* context) {
  std::array<float, kElements> x{};
  std::iota(x.begin(), x.end(), -8.0F);
  int64_t extent = kElements;
  const DLTensor input = {.data = x.data(),
                          .device = {.device_type = kDLCPU},
                          .ndim = 1,
                          .dtype = {.code = kDLFloat, .bits = 32, .lanes = 1},
                          .shape = &extent};
  const DLTensor* output = nullptr;
  const auto run = [&] {
    Check(relite_context_set_input(context, 0, &input));
    Check(relite_context_run(context));
    Check(relite_context_output(context, 0, &output));
  };

  run();
  const std::span y(static_cast<const float*>(output->data), kElements);
  if (!std::ranges::equal(x, y, {}, [](float value) { return std::max(value, 0.0F); })) {
    throw std::runtime_error("the output is not the Relu of the input");
  }
  for (int round = 0; round < kRounds; ++round) {
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < kRunsPerRound; ++i) run();
    const std::chrono::duration<double, std::micro> time = std::chrono::steady_clock::now() - start;
    std::cout << time.count() / kRunsPerRound << '\n';
  }
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) throw std::runtime_error("usage: overhead MODEL THREADS");
  relite_options* options = nullptr;
  relite_model* model = nullptr;
  relite_context* context = nullptr;
  Check(relite_options_create(&options));
  Check(relite_options_set_threads(options, std::stoi(argv[2])));
  Check(relite_model_load_file(argv[1], options, &model));
  Check(relite_context_create(model, nullptr, &context));
  TimeRuns(context);
  relite_context_destroy(context);
  relite_model_destroy(model);
  relite_options_destroy(options);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
