// The command line's grammar.
#include <relite.h>

#include <CLI/CLI.hpp>
#include <cmath>

#include "cli/commands.h"
#include "cli/exit_status.h"
#include "cli/text.h"

namespace relite::cli {
namespace {

std::string VersionText() {
  int32_t major = 0, minor = 0, patch = 0;
  relite_version(&major, &minor, &patch);
  return Format("relite {}.{}.{}", major, minor, patch);
}

// CLI11's own range checks let NaN through, and word their errors with the limits of the type.
CLI::Validator Number(const std::string& expected, bool (*accepts)(double)) {
  return {[=](const std::string& text) {
            double value = 0;
            const bool valid =
                CLI::detail::lexical_cast(text, value) && std::isfinite(value) && accepts(value);
            return valid ? "" : Format("expected {}, got {}", expected, text);
          },
          ""};
}
CLI::Validator Finite() {
  return Number("a number", [](double) { return true; });
}
CLI::Validator Positive() {
  return Number("a number above 0", [](double x) { return x > 0; });
}
CLI::Validator NotNegative() {
  return Number("0 or more", [](double x) { return x >= 0; });
}

// What decides the plan: which device takes each node, and at which shapes.
void AddPlanOptions(CLI::App& command, ModelArguments& model, InputArguments& inputs) {
  command.add_option("MODEL", model.path, "A .mge or ONNX file")->type_name("")->required();
  command.add_option("-i,--input", inputs.files, "A .npy, PNG or JPEG file; once for each input")
      ->type_name("[NAME=]FILE")
      ->allow_extra_args(false);
  command.add_option("--shape", inputs.shapes, "A shape in place of the declared one")
      ->type_name("[NAME=]1,3,H,W")
      ->allow_extra_args(false);
  command.add_option("--device", model.device, "cpu, cuda or cuda:N")->capture_default_str();
  command.add_option("--precision", model.precision, "f32, or tf32 or f16 to round f32 factors")
      ->capture_default_str();
  command
      .add_option_function<size_t>("--memory-limit", relite_set_memory_limit,
                                   "Such as 512M or 4G; the default follows the machine")
      ->transform(CLI::AsSizeValue(/*kb_is_1000=*/false).description(""))
      ->type_name("SIZE");
}

void AddModelAndInputs(CLI::App& command, ModelArguments& model, InputArguments& inputs) {
  AddPlanOptions(command, model, inputs);
  command.add_option("--mean", inputs.mean, "Subtracted from images, whose range is 0 to 1")
      ->type_name("R,G,B")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(Finite());
  command.add_option("--std", inputs.deviation, "Divides images after --mean")
      ->type_name("R,G,B")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(Positive());
  command.add_option("-t,--threads", model.threads, "CPU threads; 0 is one for each CPU")
      ->capture_default_str()
      ->check(NotNegative());
  command
      .add_option("--loop-limit", model.loop_limit,
                  "The most loop trips in a run; 10000000 by default")
      ->check(Positive());
  command.add_flag("--tune", model.tune, "Choose algorithms by timing them");
  command.add_option("--tuning-cache", model.tuning_cache, "Choices to reuse; --tune adds to them")
      ->type_name("FILE");
}

void AddSeed(CLI::App& command, InputArguments& inputs) {
  command.add_option("--seed", inputs.seed, "For the random inputs that stand in for missing ones")
      ->capture_default_str();
}

void AddRun(CLI::App& app, RunArguments& arguments) {
  CLI::App& command = *app.add_subcommand("run", "Run a model once, and show or save its outputs");
  AddModelAndInputs(command, arguments.model, arguments.inputs);
  command.add_option("-o,--output", arguments.output_folder, "Write each output here as NAME.npy")
      ->type_name("DIR");
  command.add_option("--labels", arguments.labels, "Class names, one a line")->type_name("FILE");
  command.add_option("--top", arguments.top, "How many classes to show")
      ->capture_default_str()
      ->check(Positive());
  command.footer(
      "Examples:\n"
      "  relite run model.onnx --input x=x.npy --input mask=mask.npy --output results\n"
      "  relite run resnet18.mge --input cat.jpg --labels labels.txt \\\n"
      "      --mean 0.485,0.456,0.406 --std 0.229,0.224,0.225");
  command.callback([&] { Run(arguments); });
}

void AddInspect(CLI::App& app, InspectArguments& arguments) {
  CLI::App& command =
      *app.add_subcommand("inspect", "List inputs, outputs, operators and what is unsupported");
  AddPlanOptions(command, arguments.model, arguments.inputs);
  command.add_flag("--json", arguments.json, "Print JSON");
  command.footer(
      "With --device cuda, it also lists the nodes that would run on the CPU.\n\n"
      "Examples:\n"
      "  relite inspect model.onnx --json\n"
      "  relite inspect model.onnx --device cuda --shape 1,3,224,224");
  command.callback([&] { Inspect(arguments); });
}

void AddBench(CLI::App& app, BenchArguments& arguments) {
  CLI::App& command = *app.add_subcommand("bench", "Measure latency, overall and for each step");
  AddModelAndInputs(command, arguments.model, arguments.inputs);
  AddSeed(command, arguments.inputs);
  CLI::Option* seconds = command.add_option("--seconds", arguments.seconds, "How long to measure")
                             ->capture_default_str()
                             ->check(Positive());
  command.add_option("--runs", arguments.runs, "Measure this many runs instead")
      ->check(Positive())
      ->excludes(seconds);
  command.add_flag("--profile", arguments.profile, "Print a table of steps and one of algorithms");
  command.add_option("--trace", arguments.trace, "Write a trace for Perfetto")->type_name("FILE");
  command.footer(
      "Examples:\n"
      "  relite bench resnet18.mge --threads 1 --profile\n"
      "  relite bench resnet18.mge --device cuda --precision tf32 --tune\n"
      "  relite bench model.onnx --shape data=8,3,224,224 --trace trace.json");
  command.callback([&] { Bench(arguments); });
}

void AddCheck(CLI::App& app, CheckArguments& arguments) {
  CLI::App& command =
      *app.add_subcommand("check", "Compare optimized code with the reference, node by node");
  AddModelAndInputs(command, arguments.model, arguments.inputs);
  AddSeed(command, arguments.inputs);
  command
      .add_option("--tolerance", arguments.tolerance,
                  "As a share of each value's largest magnitude")
      ->capture_default_str()
      ->check(NotNegative());
  command.footer("Examples:\n  relite check model.onnx --input x=x.npy");
  command.callback([&] { Check(arguments); });
}

void Dispatch(int argc, char** argv) {
  CLI::App app("Runs MegEngine and ONNX models.", "relite");
  app.set_version_flag("--version", VersionText());
  app.require_subcommand(0, 1);
  app.get_formatter()->enable_footer_formatting(false);
  app.footer(
      "Examples:\n"
      "  relite inspect model.onnx\n"
      "  relite run model.onnx --input x.npy --output results\n"
      "  relite run --help\n\n"
      "The exit status is 0 on success, 1 on a failure and 2 for a wrong command line.\n"
      "RELITE_ISA (baseline, avx2 or avx512) caps the instruction set.");
  RunArguments run;
  InspectArguments inspect;
  BenchArguments bench;
  CheckArguments check;
  AddRun(app, run);
  AddInspect(app, inspect);
  AddBench(app, bench);
  AddCheck(app, check);
  try {
    app.parse(argc, argv);
    if (app.get_subcommands().empty()) throw CLI::RequiredError("A command");
  } catch (const CLI::Success& help_or_version) {
    app.exit(help_or_version);
  } catch (const CLI::ExtrasError&) {
    Fail<UsageError>("unexpected argument {} (see --help)", Quoted(app.remaining(true).at(0)));
  } catch (const CLI::ParseError& error) {
    Fail<UsageError>("{} (see --help)", Escaped(error.what()));
  }
}

}  // namespace
}  // namespace relite::cli

int main(int argc, char** argv) {
  return relite::cli::ExitStatusOf("relite", [&] { relite::cli::Dispatch(argc, argv); });
}
