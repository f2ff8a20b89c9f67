// The command line's grammar.
#include <relite.h>

#include <CLI/CLI.hpp>
#include <charconv>
#include <cmath>

#include "base/closest_name.h"
#include "cli/commands.h"
#include "cli/exit_status.h"
#include "cli/text.h"
#include "cli/version.h"

namespace relite::cli {
namespace {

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

void ParseResize(const std::string& text, ImageOptions& image) {
  image.crop = text == "crop";
  if (image.crop || text == "stretch") return;
  uint16_t side = 0;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data(), end, side).ptr != end || side == 0) {
    Fail<UsageError>("--resize: expected stretch, crop or the pixels of the shorter side, got {}",
                     Quoted(text));
  }
  image.shorter_side = side;
}

Filter ParseFilter(const std::string& text) {
  if (text == "bicubic") return Filter::kBicubic;
  if (text == "bilinear") return Filter::kBilinear;
  Fail<UsageError>("--filter: expected bicubic or bilinear, got {}", Quoted(text));
}

// Options are listed under the heading that was last given.
void BeginGroup(CLI::App& command, const char* heading) {
  command.option_defaults()->group(heading);
}

CLI::App& AddCommand(CLI::App& app, const char* name, const char* description, bool& json) {
  CLI::App& command = *app.add_subcommand(name, description);
  command.add_flag("--json", json, "Print JSON in place of text");
  return command;
}

// Takes one value each time. CLI11's own lists would split a value in square brackets.
CLI::Option* AddRepeatable(CLI::App& command, const char* name, std::vector<std::string>& values,
                           const char* description) {
  const auto append = [&values](const std::string& value) { values.push_back(value); };
  return command.add_option_function<std::string>(name, append, description)->trigger_on_parse();
}

void AddModelAndArrays(CLI::App& command, ModelArguments& model, InputArguments& inputs) {
  command.add_option("MODEL", model.path, "A .mge or ONNX file")->type_name("")->required();
  BeginGroup(command, "INPUTS");
  AddRepeatable(command, "-i,--input", inputs.files,
                "A .npy, .npz, ONNX .pb, PNG or JPEG file; once for each input")
      ->type_name("[NAME=]FILE");
  AddRepeatable(command, "--shape", inputs.shapes, "A shape in place of the declared one")
      ->type_name("[NAME=]1,3,H,W");
  command.add_flag("--cast", inputs.cast, "Convert arrays to the types that the model takes");
}

void AddImageOptions(CLI::App& command, ImageOptions& image) {
  BeginGroup(command, "IMAGES");
  command
      .add_option_function<std::string>(
          "--resize", [&](const std::string& text) { ParseResize(text, image); },
          "stretch (the default), crop to keep the proportions, or N to scale the shorter side to "
          "N and take the centre")
      ->type_name("MODE");
  command
      .add_option_function<std::string>(
          "--filter", [&](const std::string& text) { image.filter = ParseFilter(text); },
          "bicubic (the default) or bilinear")
      ->type_name("NAME");
  command.add_flag("--bgr", image.bgr, "Order the channels blue, green, red");
  command.add_option("--scale", image.white, "The value of white, such as 255")
      ->type_name("X")
      ->capture_default_str()
      ->check(Positive());
  command.add_option("--mean", image.mean, "Subtracted after --scale")
      ->type_name("A,B,C")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(Finite());
  command.add_option("--std", image.deviation, "Divides after --mean")
      ->type_name("A,B,C")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(Positive());
}

// What decides the plan.
void AddDeviceOptions(CLI::App& command, ModelArguments& model) {
  BeginGroup(command, "EXECUTION");
  command.add_option("--device", model.device, "cpu, cuda or cuda:N; see `relite devices`")
      ->type_name("NAME")
      ->capture_default_str();
  command.add_option("--precision", model.precision, "f32, or tf32 or f16 to round f32 factors")
      ->type_name("NAME")
      ->capture_default_str();
  command
      .add_option_function<size_t>("--memory-limit", relite_set_memory_limit,
                                   "Such as 512M or 4G; the default follows the machine")
      ->transform(CLI::AsSizeValue(/*kb_is_1000=*/false).description(""))
      ->type_name("SIZE");
}

// For the commands that run the model.
void AddRunOptions(CLI::App& command, ModelArguments& model, InputArguments& inputs) {
  AddModelAndArrays(command, model, inputs);
  AddImageOptions(command, inputs.image);
  AddDeviceOptions(command, model);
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
      ->capture_default_str()
      ->group("INPUTS");
}

void AddRun(CLI::App& app, RunArguments& arguments) {
  CLI::App& command =
      AddCommand(app, "run", "Run a model once, and show or save its outputs", arguments.json);
  command
      .add_option("-o,--output", arguments.output,
                  "A folder for each output as NAME.npy, or a .npy file for the only one")
      ->type_name("PATH");
  AddRepeatable(command, "--select", arguments.selected,
                "Compute only this output or intermediate value; once for each")
      ->type_name("NAME");
  CLI::Option* labels = command.add_option("--labels", arguments.labels, "Class names, one a line")
                            ->type_name("FILE");
  command.add_option("--top", arguments.top, "How many classes to show")
      ->needs(labels)
      ->capture_default_str()
      ->check(Positive());
  AddRunOptions(command, arguments.model, arguments.inputs);
  command.footer(
      "Examples:\n"
      "  relite run model.onnx --input x=x.npy --input mask=mask.npy --output results\n"
      "  relite run model.onnx --input inputs.npz --select logits --json\n"
      "  relite run resnet18.mge --input cat.jpg --labels labels.txt --resize 256 \\\n"
      "      --mean 0.485,0.456,0.406 --std 0.229,0.224,0.225");
  command.callback([&] { Run(arguments); });
}

void AddInspect(CLI::App& app, InspectArguments& arguments) {
  CLI::App& command = AddCommand(
      app, "inspect", "List inputs, outputs, operators and what is unsupported", arguments.json);
  AddModelAndArrays(command, arguments.model, arguments.inputs);
  AddDeviceOptions(command, arguments.model);
  command.footer(
      "With --device cuda, it also lists the nodes that would run on the CPU.\n\n"
      "Examples:\n"
      "  relite inspect model.onnx --json\n"
      "  relite inspect model.onnx --device cuda --shape 1,3,224,224");
  command.callback([&] { Inspect(arguments); });
}

void AddBench(CLI::App& app, BenchArguments& arguments) {
  CLI::App& command =
      AddCommand(app, "bench", "Measure latency, overall and for each step", arguments.json);
  CLI::Option* seconds = command.add_option("--seconds", arguments.seconds, "How long to measure")
                             ->capture_default_str()
                             ->check(Positive());
  command.add_option("--runs", arguments.runs, "Measure this many runs instead")
      ->check(Positive())
      ->excludes(seconds);
  command.add_flag("--profile", arguments.profile, "Print a table of steps and one of algorithms");
  command.add_option("--trace", arguments.trace, "Write a trace for Perfetto")->type_name("FILE");
  AddRunOptions(command, arguments.model, arguments.inputs);
  AddSeed(command, arguments.inputs);
  command.footer(
      "Examples:\n"
      "  relite bench resnet18.mge --threads 1 --profile\n"
      "  relite bench resnet18.mge --device cuda --precision tf32 --tune\n"
      "  relite bench model.onnx --shape data=8,3,224,224 --trace trace.json");
  command.callback([&] { Bench(arguments); });
}

void AddCheck(CLI::App& app, CheckArguments& arguments) {
  CLI::App& command = AddCommand(
      app, "check", "Compare optimized code with the reference, node by node", arguments.json);
  command
      .add_option("--tolerance", arguments.tolerance,
                  "As a share of each value's largest magnitude")
      ->capture_default_str()
      ->check(NotNegative());
  AddRunOptions(command, arguments.model, arguments.inputs);
  AddSeed(command, arguments.inputs);
  command.footer("Examples:\n  relite check model.onnx --input x=x.npy");
  command.callback([&] { Check(arguments); });
}

void AddDevices(CLI::App& app, DevicesArguments& arguments) {
  CLI::App& command =
      AddCommand(app, "devices", "List instruction sets, threads and GPUs", arguments.json);
  command.footer("Examples:\n  relite devices --json");
  command.callback([&] { Devices(arguments); });
}

std::vector<std::string> CommandNames(const CLI::App& app) {
  std::vector<std::string> names;
  for (const CLI::App* command : app.get_subcommands({})) names.push_back(command->get_name());
  return names;
}

std::vector<std::string> OptionNames(const CLI::App& command) {
  std::vector<std::string> names;
  for (const CLI::Option* option : command.get_options()) {
    for (const std::string& name : option->get_lnames()) names.push_back(name);
  }
  return names;
}

// The correction for an argument that means nothing to `app`.
std::string HintFor(const CLI::App& app, std::string_view argument) {
  const std::vector<CLI::App*> chosen = app.get_subcommands();
  const CLI::App& command = chosen.empty() ? app : *chosen.front();
  const bool is_option = argument.starts_with('-');
  if (!chosen.empty() && argument.find_first_not_of("0123456789.,-") == std::string_view::npos) {
    return "a list of numbers has commas and no spaces";
  }
  if (!is_option && !chosen.empty()) {
    return command.get_option_no_throw("--input") ? "an input needs --input in front"
                                                  : "see --help";
  }
  const std::vector<std::string> names = is_option ? OptionNames(command) : CommandNames(app);
  argument = argument.substr(0, argument.find('='));
  argument.remove_prefix(std::min(argument.find_first_not_of('-'), argument.size()));
  if (const auto closest =
          ClosestName(argument, std::vector<std::string_view>(names.begin(), names.end()))) {
    return Format("did you mean {}{}?", is_option ? "--" : "", *closest);
  }
  return is_option ? "see --help" : Format("the commands are {}; see --help", Joined(names));
}

// In the order that CLI11 takes them: the last first. `help run` stands for `run --help`.
std::vector<std::string> ReversedArguments(int argc, char** argv) {
  std::vector<std::string> arguments(argv + std::min(argc, 1), argv + argc);
  std::ranges::reverse(arguments);
  if (!arguments.empty() && arguments.back() == "help") {
    arguments.pop_back();
    arguments.insert(arguments.begin(), "--help");
  }
  return arguments;
}

void Dispatch(int argc, char** argv) {
  CLI::App app("Runs MegEngine and ONNX models.", "relite");
  app.set_version_flag("-V,--version", VersionText());
  app.require_subcommand(0, 1);
  app.get_formatter()->enable_footer_formatting(false);
  app.footer(
      "Examples:\n"
      "  relite inspect model.onnx\n"
      "  relite run model.onnx --input x.npy --output results\n"
      "  relite run --help\n\n"
      "The exit status is 0 on success, 1 on a failure and 2 for a wrong command line.\n"
      "RELITE_ISA (baseline, avx2 or avx512) caps the instruction set.\n"
      "NO_COLOR turns colour off.");
  RunArguments run;
  InspectArguments inspect;
  BenchArguments bench;
  CheckArguments check;
  DevicesArguments devices;
  AddRun(app, run);
  AddInspect(app, inspect);
  AddBench(app, bench);
  AddCheck(app, check);
  AddDevices(app, devices);
  try {
    app.parse(ReversedArguments(argc, argv));
    if (app.get_subcommands().empty()) {
      Fail<UsageError>("a command is needed: {} (see --help)", Joined(CommandNames(app)));
    }
  } catch (const CLI::Success& help_or_version) {
    app.exit(help_or_version);
  } catch (const CLI::ExtrasError&) {
    const std::string argument = app.remaining(true).at(0);
    Fail<UsageError>("unexpected argument {} ({})", Quoted(argument), HintFor(app, argument));
  } catch (const CLI::ParseError& error) {
    Fail<UsageError>("{} (see --help)", Escaped(error.what()));
  }
}

}  // namespace
}  // namespace relite::cli

int main(int argc, char** argv) {
  return relite::cli::ExitStatusOf("relite", [&] { relite::cli::Dispatch(argc, argv); });
}
