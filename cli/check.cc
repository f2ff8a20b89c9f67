#include <limits>
#include <map>

#include "cli/commands.h"
#include "cli/inputs.h"
#include "cli/json_output.h"
#include "cli/text.h"

namespace relite::cli {
namespace {

// Ends the check at the first value that differs.
struct Differs : std::exception {};

class Checker {
 public:
  Checker(CheckReport& report, Progress& progress) : report_(report), progress_(progress) {}

  void KeepOptimized(const relite_step* step) {
    for (size_t i = 0; i < relite_step_output_count(step); ++i) {
      const int64_t id = relite_step_output_id(step, i);
      if (id < 0) continue;
      Tensor value = Tensor::CopyOf(*relite_step_output(step, i));
      const double work = relite_step_flops(step) + value.size() + 1;
      total_work_ += work;
      optimized_.insert_or_assign(
          id,
          Computed{std::move(value),
                   Format("{} {}", relite_step_operator(step), relite_step_algorithm(step)), work});
    }
  }

  void CheckReference(const relite_step* step) {
    const Comparison node = {.name = relite_step_name(step),
                             .step = reference_steps_++,
                             .op = relite_step_operator(step)};
    for (size_t i = 0; i < relite_step_output_count(step); ++i) {
      // A value that fusion or folding removed has no counterpart.
      const auto entry = optimized_.extract(relite_step_output_id(step, i));
      if (!entry) continue;
      const Computed& computed = entry.mapped();
      const DLTensor& result = *relite_step_output(step, i);
      // The reference goes on from the optimized codes, since later layers would spread each step.
      if (node.op.starts_with("Quantize") &&
          DifferOnlyByRounding(computed.value, Tensor::CopyOf(result))) {
        ThrowIfFailed(relite_tensor_copy(&result, &computed.value.view()));
      }
      Comparison comparison = node;
      comparison.computed_by = computed.algorithm;
      RequireClose(std::move(comparison), computed.value, Tensor::CopyOf(result));
      done_work_ += computed.work;
      progress_.Reach(done_work_ / total_work_);
    }
  }

  void RequireClose(Comparison comparison, const Tensor& actual, const Tensor& expected) {
    comparison.type = TypeText(actual.view());
    comparison.expected_type = TypeText(expected.view());
    comparison.difference = comparison.type == comparison.expected_type
                                ? Compare(actual, expected)
                                : Difference{.error = std::numeric_limits<double>::infinity()};
    ++report_.comparisons;
    if (comparison.difference.error > (report_.worst ? report_.worst->difference.error : 0)) {
      report_.worst = std::move(comparison);
    }
    if (!report_.ok()) throw Differs();
  }

 private:
  struct Computed {
    Tensor value;
    std::string algorithm;
    double work;  // Roughly what the reference will spend on it.
  };

  CheckReport& report_;
  Progress& progress_;
  std::map<int64_t, Computed> optimized_;
  size_t reference_steps_ = 0;
  double total_work_ = 0;
  double done_work_ = 0;
};

void CompareRuns(const CheckArguments& arguments, CheckReport& report) try {
  Progress progress("Loading");
  const Model model(arguments.model);
  report.processor = ProcessorFor(arguments.model);
  const std::vector<Tensor> inputs = MakeInputs(model, arguments.inputs, Missing::kRandom);
  Checker checker(report, progress);

  // The optimized run goes first because it has fewer values to keep.
  progress.Begin(arguments.model.tune ? "Tuning" : "Running");
  Session optimized(model, inputs);
  optimized.RunObserved([&](const relite_step* step) { checker.KeepOptimized(step); });
  progress.Begin("Running the reference");
  Session reference(model, inputs, Session::Kind::kReference);
  reference.RunObserved([&](const relite_step* step) { checker.CheckReference(step); });

  // An output may be a folded constant or a copy, which no step above matches.
  const std::vector<Tensor> actual = optimized.CopyOutputs();
  const std::vector<Tensor> expected = reference.CopyOutputs();
  for (size_t i = 0; i < actual.size(); ++i) {
    checker.RequireClose({.is_output = true, .name = model.outputs()[i].name}, actual[i],
                         expected[i]);
  }
} catch (const Differs&) {
  return;  // The report has the difference.
}

std::string Place(const Comparison& comparison) {
  if (comparison.is_output) return "output " + Quoted(comparison.name);
  return Format("node {} ({}, computed by {})",
                comparison.name.empty() ? Format("#{}", comparison.step) : Quoted(comparison.name),
                Escaped(comparison.op), Escaped(comparison.computed_by));
}

[[noreturn]] void FailAt(const Comparison& first, double tolerance) {
  if (first.type != first.expected_type) {
    Fail("{} is the first to differ: it is {}, and the reference is {}", Place(first), first.type,
         first.expected_type);
  }
  const Difference& difference = first.difference;
  Fail(
      "{} is the first to differ: element {} of {} is {:.9g}, and the reference has {:.9g} "
      "(error {:.2e}, tolerance {:.2e})",
      Place(first), difference.index, first.type, difference.actual, difference.expected,
      difference.error, tolerance);
}

void PrintSuccess(const CheckReport& report) {
  PrintLine(
      "{}: all {} comparisons with the reference are within {:.2e} of the value's largest "
      "magnitude",
      Styled(Style::kGreen, "OK"), report.comparisons, report.tolerance);
  PrintLine("Largest error: {:.2e}{}", report.worst ? report.worst->difference.error : 0,
            report.worst ? " at " + Place(*report.worst) : "");
  PrintLine("Ran on: {}", report.processor.Text());
}

}  // namespace

void Check(const CheckArguments& arguments) {
  CheckReport report = {.tolerance = arguments.tolerance};
  CompareRuns(arguments, report);
  if (arguments.json) PrintJson(report);
  if (!report.ok()) FailAt(*report.worst, report.tolerance);
  if (!arguments.json) PrintSuccess(report);
}

}  // namespace relite::cli
