#include <map>

#include "cli/commands.h"
#include "cli/compare.h"
#include "cli/inputs.h"
#include "cli/text.h"

namespace relite::cli {
namespace {

class Checker {
 public:
  explicit Checker(double tolerance) : tolerance_(tolerance) {}

  void KeepOptimized(const relite_step* step) {
    for (size_t i = 0; i < relite_step_output_count(step); ++i) {
      const int64_t id = relite_step_output_id(step, i);
      if (id < 0) continue;
      optimized_.insert_or_assign(id, Computed{Tensor::CopyOf(*relite_step_output(step, i)),
                                               Format("{} {}", Escaped(relite_step_operator(step)),
                                                      relite_step_algorithm(step))});
    }
  }

  void CheckReference(const relite_step* step) {
    // Files often leave nodes unnamed. Reference steps come in the file's order.
    const std::string_view name = relite_step_name(step);
    const std::string node = name.empty() ? Format("#{}", reference_steps_) : Quoted(name);
    ++reference_steps_;
    for (size_t i = 0; i < relite_step_output_count(step); ++i) {
      // A value that fusion or folding removed has no counterpart.
      const auto entry = optimized_.extract(relite_step_output_id(step, i));
      if (!entry) continue;
      const DLTensor& result = *relite_step_output(step, i);
      // The reference goes on from the optimized codes, since later layers would spread each step.
      if (std::string_view(relite_step_operator(step)).starts_with("Quantize") &&
          DifferOnlyByRounding(entry.mapped().value, Tensor::CopyOf(result))) {
        ThrowIfFailed(relite_tensor_copy(&result, &entry.mapped().value.view()));
      }
      RequireClose(Format("node {} ({}, computed by {})", node, Escaped(relite_step_operator(step)),
                          entry.mapped().algorithm),
                   entry.mapped().value, Tensor::CopyOf(result));
    }
  }

  void RequireClose(const std::string& what, const Tensor& actual, const Tensor& expected) {
    if (TypeText(actual.view()) != TypeText(expected.view())) {
      Fail("{} is the first to differ: it is {}, and the reference is {}", what,
           TypeText(actual.view()), TypeText(expected.view()));
    }
    const Difference difference = Compare(actual, expected);
    if (difference.error > tolerance_) {
      Fail(
          "{} is the first to differ: element {} of {} is {:.9g}, and the reference has {:.9g} "
          "(error {:.2e}, tolerance {:.2e})",
          what, difference.index, TypeText(actual.view()), difference.actual, difference.expected,
          difference.error, tolerance_);
    }
    ++checked_;
    if (difference.error > largest_error_) {
      largest_error_ = difference.error;
      largest_at_ = " at " + what;
    }
  }

  void PrintSummary() const {
    PrintLine(
        "OK: all {} comparisons with the reference are within {:.2e} of the value's largest "
        "magnitude",
        checked_, tolerance_);
    PrintLine("Largest error: {:.2e}{}", largest_error_, largest_at_);
  }

 private:
  struct Computed {
    Tensor value;
    std::string algorithm;
  };

  double tolerance_;
  std::map<int64_t, Computed> optimized_;
  size_t reference_steps_ = 0;
  size_t checked_ = 0;
  double largest_error_ = 0;
  std::string largest_at_;
};

}  // namespace

void Check(const CheckArguments& arguments) {
  const Model model(arguments.model);
  const std::vector<Tensor> inputs = MakeInputs(model, arguments.inputs, Missing::kRandom);
  Checker checker(arguments.tolerance);

  // The optimized run goes first because it has fewer values to keep.
  Session optimized(model, inputs);
  optimized.RunObserved([&](const relite_step* step) { checker.KeepOptimized(step); });
  Session reference(model, inputs, Session::Kind::kReference);
  reference.RunObserved([&](const relite_step* step) { checker.CheckReference(step); });

  // An output may be a folded constant or a copy, which no step above matches.
  const std::vector<Tensor> actual = optimized.CopyOutputs();
  const std::vector<Tensor> expected = reference.CopyOutputs();
  for (size_t i = 0; i < actual.size(); ++i) {
    checker.RequireClose("output " + Quoted(model.outputs()[i].name), actual[i], expected[i]);
  }
  checker.PrintSummary();
  PrintLine("Ran on: {}", DescribeProcessor(arguments.model));
}

}  // namespace relite::cli
