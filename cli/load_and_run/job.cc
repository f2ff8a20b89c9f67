#include "cli/load_and_run/job.h"

#include <algorithm>
#include <cmath>
#include <future>
#include <numeric>
#include <utility>

#include "cli/compare.h"
#include "cli/files.h"
#include "cli/load_and_run/input_spec.h"
#include "cli/load_and_run/reports.h"
#include "cli/stopwatch.h"
#include "cli/text.h"

namespace relite::cli {
namespace {

struct Expectation {
  size_t output;
  Tensor value;
  double max_error;
};

double Milliseconds(const Stopwatch& stopwatch) { return 1e3 * stopwatch.Seconds(); }

void Warn(const std::string& message) {
  std::fflush(stdout);
  std::fprintf(stderr, "load_and_run: warning: %s\n", message.c_str());
}

// The error by which MegEngine's AssertEqual judges, which is infinite for a NaN.
Difference AssertionError(const Tensor& actual, const Tensor& expected) {
  const std::vector<double> got = actual.Values(), wanted = expected.Values();
  Difference worst;
  for (size_t i = 0; i < got.size(); ++i) {
    const double scale = std::max(1.0, std::min(std::abs(got[i]), std::abs(wanted[i])));
    double error = got[i] == wanted[i] ? 0 : std::abs(got[i] - wanted[i]) / scale;
    if (std::isnan(error)) error = INFINITY;
    if (error > worst.error) worst = {error, i, got[i], wanted[i]};
  }
  return worst;
}

Tensor WithBatchSize(const Tensor& tensor, int batch_size) {
  Shape shape = tensor.shape();
  shape.front() = batch_size;
  Tensor result(tensor.dtype(), shape);
  const std::string_view source = tensor.bytes();
  const size_t size = result.bytes().size();
  if (source.empty() && size > 0) Fail("--batch-size cannot repeat an empty input");
  for (size_t done = 0; done < size; done += source.size()) {
    source.copy(result.data() + done, size - done);
  }
  return result;
}

void PrintPorts(const Network& network) {
  std::vector<Row> rows = {{"type", "name", "shape", "dtype"}};
  const auto add = [&](const char* type, const std::vector<NetworkPort>& ports) {
    for (const NetworkPort& port : ports) {
      rows.push_back({type, Escaped(port.name),
                      port.shape().empty() ? "?" : ShapeText(port.shape()),
                      DTypeName(port.dtype())});
    }
  };
  add("INPUT", network.inputs());
  add("OUTPUT", network.outputs());
  PrintTable("<<<<", rows);
}

// Returns the total.
double PrintSummary(size_t index, const std::vector<double>& times) {
  if (times.empty()) return 0;
  const double total = std::accumulate(times.begin(), times.end(), 0.0);
  const double mean = total / times.size();
  double squares = 0;
  for (const double time : times) squares += (time - mean) * (time - mean);
  PrintLine(
      "=== finished test #{}: time={:.3f} ms avg_time={:.3f} ms standard_deviation={:.3f} ms "
      "min={:.3f} ms max={:.3f} ms",
      index, total, mean, times.size() > 1 ? std::sqrt(squares / (times.size() - 1)) : 0,
      std::ranges::min(times), std::ranges::max(times));
  return total;
}

class Job {
 public:
  explicit Job(const Flags& flags)
      : flags_(flags),
        network_(flags),
        load_time_(Milliseconds(stopwatch_)),
        reports_(network_, flags),
        next_run_is_fake_(flags.fake_first) {}

  void Run() {
    PrintLine("load model: {:.3f}ms", load_time_);
    if (flags_.model_info) PrintPorts(network_);
    stopwatch_ = {};
    const Owned<relite_test_cases> cases = ReadCases();
    double total = 0;
    if (cases == nullptr) {
      UseInputFlag();
      total = Measure();
    }
    for (; case_ < relite_test_cases_count(cases.get()); ++case_) {
      PrintLine("run testcase: {}", case_);
      UseCase(cases.get());
      total += Measure();
    }
    PrintLine("=== total time: {:.3f}ms", total);
  }

 private:
  struct Times {
    double whole;
    double launch;
  };

  // Null if there are none to run.
  Owned<relite_test_cases> ReadCases() const {
    const std::string bytes = ReadFile(flags_.model);
    auto cases = Create<relite_test_cases>(relite_test_cases_read, bytes.data(), bytes.size());
    if (relite_test_cases_count(cases.get()) == 0) return nullptr;
    if (!flags_.input.empty()) {
      Warn("--input replaces the model's test cases, so no result is checked");
      return nullptr;
    }
    if (flags_.batch_size > 0) Warn("--batch-size changes the test cases, so no result is checked");
    return cases;
  }

  void UseInputFlag() const {
    const std::map<std::string, Tensor> values = ParseInputSpec(flags_.input, network_.inputs());
    for (const NetworkPort& port : network_.inputs()) {
      if (values.contains(port.name)) {
        port.Write(values.at(port.name));
      } else {
        Warn(Format("input {} has no --input, so it is all zeros", Quoted(port.name)));
      }
    }
  }

  void UseCase(const relite_test_cases* cases) {
    const DLTensor* value = nullptr;
    for (const NetworkPort& port : network_.inputs()) {
      ThrowIfFailed(relite_test_cases_input(cases, case_, port.name.c_str(), &value));
      port.Write(Tensor::CopyOf(*value));
    }
    expectations_.clear();
    case_was_checked_ = false;
    if (flags_.batch_size > 0) return;
    for (size_t i = 0; i < network_.outputs().size(); ++i) {
      double max_error = 0;
      ThrowIfFailed(relite_test_cases_expected(cases, case_, network_.outputs()[i].name.c_str(),
                                               &value, &max_error));
      if (value != nullptr) expectations_.push_back({i, Tensor::CopyOf(*value), max_error});
    }
  }

  // Returns the sum of the timed runs.
  double Measure() {
    if (flags_.batch_size > 0) {
      for (const NetworkPort& port : network_.inputs()) {
        port.Write(WithBatchSize(port.Read(), flags_.batch_size));
      }
    }
    if (case_ == 0 && flags_.warm_ups > 0) {
      PrintLine("=== prepare: {:.3f}ms; going to warmup", Milliseconds(stopwatch_));
      for (int i = 0; i < flags_.warm_ups; ++i)
        PrintLine("warm up {}  {:.3f}ms", i, RunOnce().whole);
    }
    std::vector<double> times;
    for (int i = 0; i < flags_.iterations; ++i) {
      const auto [whole, launch] = RunOnce();
      PrintLine("iter {}/{}: e2e={:.3f} ms (host={:.3f} ms)", i, flags_.iterations, whole, launch);
      std::fflush(stdout);
      times.push_back(whole);
    }
    if (!expectations_.empty() && !case_was_checked_) {
      Warn(Format("test case {} never ran, so it is not checked", case_));
    }
    return PrintSummary(case_, times);
  }

  Times RunOnce() {
    const Stopwatch stopwatch;
    ThrowIfLiteFailed(LITE_forward(network_.handle()));
    const double launch = Milliseconds(stopwatch);
    ThrowIfLiteFailed(LITE_wait(network_.handle()));
    const Times times = {Milliseconds(stopwatch), launch};
    if (std::exchange(next_run_is_fake_, false)) return times;
    reports_.AfterRun();
    for (const Expectation& expectation : expectations_) Check(expectation);
    case_was_checked_ = true;
    return times;
  }

  void Check(const Expectation& expected) const {
    const NetworkPort& port = network_.outputs()[expected.output];
    const auto reject = [&](const std::string& cause) {
      const std::string message =
          Format("test case {} failed: output {} {}", case_, Quoted(port.name), cause);
      if (!flags_.keep_going) Fail("{}", message);
      Warn(message);
    };
    const Tensor actual = port.Read();
    if (actual.shape() != expected.value.shape()) {
      return reject(Format("has the shape {} instead of {}", ShapeText(actual.shape()),
                           ShapeText(expected.value.shape())));
    }
    const Difference worst = AssertionError(actual, expected.value);
    if (!case_was_checked_) {
      PrintLine("AssertEqual: err={:g} (name={} id={})", worst.error, Escaped(port.name),
                expected.output);
    }
    if (worst.error <= expected.max_error) return;
    reject(Format("has {:g} instead of {:g} at element {}; the error {:g} is above the limit {:g}",
                  worst.actual, worst.expected, worst.index, worst.error, expected.max_error));
  }

  const Flags& flags_;
  Stopwatch stopwatch_;
  const Network network_;
  const double load_time_;
  Reports reports_;
  bool next_run_is_fake_;
  size_t case_ = 0;
  bool case_was_checked_ = false;
  std::vector<Expectation> expectations_;
};

}  // namespace

void RunJobs(const Flags& flags) {
  if (flags.jobs > 1 && AsksForReports(flags)) {
    Fail<UsageError>("the jobs of --thread would overwrite each other's profiles and dumps");
  }
  ConfigureProcess(flags);
  const auto run = [&] { Job(flags).Run(); };
  std::vector<std::future<void>> others(flags.jobs - 1);
  for (std::future<void>& other : others) other = std::async(std::launch::async, run);
  run();
  for (std::future<void>& other : others) other.get();
  if (!flags.tuning_cache.empty()) {
    ThrowIfLiteFailed(LITE_dump_persistent_cache(flags.tuning_cache.c_str()));
  }
}

}  // namespace relite::cli
