// The command line of MegEngine's load_and_run.
#include <CLI/CLI.hpp>
#include <climits>

#include "cli/exit_status.h"
#include "cli/load_and_run/job.h"
#include "cli/version.h"

namespace relite::cli {
namespace {

constexpr int kMostThreads = 1024;

// They only tune MegEngine.
constexpr const char* kIgnored[] = {"--const-shape",
                                    "--copy-to-host",
                                    "--disable-mem-opt",
                                    "--enable-chwn4",
                                    "--enable-fuse-conv-bias-nonlinearity",
                                    "--enable-fuse-conv-bias-with-z",
                                    "--enable-fuse-preprocess",
                                    "--enable-jit",
                                    "--enable-nchw32",
                                    "--enable-nchw4",
                                    "--enable-nchw44",
                                    "--enable-nchw44-dot",
                                    "--enable-nchw64",
                                    "--enable-nchw88",
                                    "--enable-nhwcd4",
                                    "--fuse-grain",
                                    "--lite",
                                    "--mdl",
                                    "--no-sanity-check",
                                    "--optimize-for-inference",
                                    "--record-comp-seq",
                                    "--record-comp-seq2",
                                    "--share-param-mem",
                                    "--weight-preprocess"};

// They would change the results, or promise a file or a check.
constexpr std::string_view kRefused[] = {"--c-opr-init-interface",
                                         "--c-opr-lib",
                                         "--c-opr-lib-with-param",
                                         "--check-dispatch",
                                         "--check-var-value",
                                         "--dump-fitting-model",
                                         "--enable-ioc16",
                                         "--fitting",
                                         "--get-static-mem-info",
                                         "--model-dump",
                                         "--pack-cache",
                                         "--pack-info-cryption",
                                         "--pack-info-json",
                                         "--pack-model-cryption",
                                         "--packed-model-dump",
                                         "--range",
                                         "--tensorrt",
                                         "--tensorrt-cache",
                                         "--wait-gdb"};

CLI::Option* AddCount(CLI::App& app, const char* name, int& value, int least, int most,
                      const char* help) {
  return app.add_option(name, value, help)
      ->type_name("N")
      ->check(CLI::Range(least, most).description(""));
}

CLI::Option* AddPath(CLI::App& app, const char* name, const char* kind, std::string& path,
                     const char* help) {
  return app.add_option(name, path, help)->type_name(kind);
}

void AllowOnlyOne(const std::vector<CLI::Option*>& options) {
  for (size_t i = 0; i < options.size(); ++i) {
    for (size_t j = 0; j < i; ++j) options[i]->excludes(options[j]);
  }
}

void AddRuns(CLI::App& app, Flags& flags) {
  app.add_option("MODEL", flags.model, "A MegEngine, packed or ONNX file")
      ->type_name("")
      ->required();
  app.add_option("--input", flags.input,
                 "NAME:VALUE;... with a .npy, .json, .ppm or .pgm file, a shape as in "
                 "{1,3,224,224}, or numbers as in [1,2],[3,4]")
      ->type_name("SPEC");
  AddCount(app, "--batch-size", flags.batch_size, 1, INT_MAX, "Repeat or cut inputs along axis 0");
  AddCount(app, "--iter", flags.iterations, 0, INT_MAX, "Timed runs of each test case (10)");
  AddCount(app, "--warmup-iter", flags.warm_ups, 0, INT_MAX, "Runs before the first timed one (1)");
  AddCount(app, "--thread", flags.jobs, 1, kMostThreads, "Copies of the whole job to run at once");
  app.add_flag("--fake-first", flags.fake_first, "Make the first run plan without computing");
  app.add_flag("--disable-assert-throw", flags.keep_going, "Report wrong results, and go on");
}

void AddDevice(CLI::App& app, Flags& flags) {
  app.add_flag("--cpu", flags.cpu, "Run on the CPU, which is the default");
  app.add_flag("--cpu-default", flags.inplace, "The same, on the calling thread");
  AddCount(app, "--multithread", flags.threads, 1, kMostThreads, "Use this many CPU threads");
  AddCount(app, "--multithread-default", flags.threads, 1, kMostThreads,
           "The same, with the calling thread among them");
  app.add_option("--multi-thread-core-ids", flags.cores, "A core for each of those threads")
      ->type_name("A,B,...")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->take_all();
  app.add_flag("--cuda", flags.cuda, "Run on the first CUDA device");
  app.get_option("--multithread")->excludes("--multithread-default");
}

void AddTuning(CLI::App& app, Flags& flags) {
  app.add_flag("--fast-run,--full-run", flags.tune, "Choose algorithms by timing them");
  AddPath(app, "--fast-run-algo-policy", "FILE", flags.tuning_cache,
          "The same, but reuse the choices in this file, and write them at the end");
  app.add_flag("--reproducible", flags.reproducible, "Give the same bits on every run");
  app.add_flag("--binary-equal-between-batch", flags.binary_equal_between_batch,
               "Give equal batch items the same bits, very slowly");
  app.add_option("--workspace-limit", flags.workspace_limit, "Prefer algorithms with less scratch")
      ->type_name("BYTES");
  for (const char* name : kIgnored) app.add_flag(name)->group("");
  app.add_option("--fast-run-shared-batch-size")->check(CLI::Range(0, INT_MAX))->group("");
  app.add_option("--layout-transform")->group("");
}

void AddReports(CLI::App& app, Flags& flags) {
  app.add_flag("--model-info", flags.model_info, "List the inputs and outputs");
  app.add_flag("--verbose", flags.verbose, "Write the debug log to stderr");
  const std::vector<CLI::Option*> dumps = {
      AddPath(app, "--io-dump", "FILE", flags.text_dump, "Summarize every value as text"),
      app.add_flag("--io-dump-stdout", flags.text_dump_to_stdout, "The same, to stdout"),
      app.add_flag("--io-dump-stderr", flags.text_dump_to_stderr, "The same, to stderr"),
      AddPath(app, "--bin-io-dump", "DIR", flags.binary_dump, "Write every value to a file"),
      AddPath(app, "--bin-out-dump", "DIR", flags.output_dump, "Write each run's outputs")};
  AllowOnlyOne(dumps);
  AddPath(app, "--profile,--profile-host", "FILE", flags.profile, "Write each step's time as JSON");
  AddPath(app, "--layout-transform-dump", "FILE", flags.model_dump, "Write the model as loaded");
}

// gflags takes one dash or two, `_` for `-`, and `--noNAME` for `--NAME=false`.
std::string Respell(const CLI::App& app, const std::string& argument) {
  const size_t dashes = argument.find_first_not_of('-');
  if ((dashes != 1 && dashes != 2) || !std::isalpha(static_cast<uint8_t>(argument[dashes])) ||
      argument == "-h") {
    return argument;
  }
  const size_t end = std::min(argument.find('='), argument.size());
  std::string name = "--" + argument.substr(dashes, end - dashes);
  std::ranges::replace(name, '_', '-');
  if (std::ranges::count(kRefused, name) > 0) Fail<UsageError>("Relite does not support {}", name);
  if (name.starts_with("--no") && end == argument.size()) {
    const CLI::Option* negated = app.get_option_no_throw("--" + name.substr(4));
    if (negated != nullptr && negated->get_expected_max() == 0) {
      return "--" + name.substr(4) + "=false";
    }
  }
  return name + argument.substr(end);
}

// Nothing if the help or the version was asked for.
std::optional<Flags> ParseFlags(int argc, char** argv) {
  CLI::App app("Loads a model, times it, and checks the test cases in it.", "load_and_run");
  app.set_version_flag("--version", VersionText());
  app.option_defaults()->take_last();
  app.get_formatter()->enable_footer_formatting(false);
  app.footer(
      "MegEngine's other tuning flags are accepted and ignored.\n\n"
      "Examples:\n"
      "  load_and_run model.mge --iter 100 --multithread 2\n"
      "  load_and_run model.mge --input data:x.npy --profile profile.json");
  Flags flags;
  AddRuns(app, flags);
  AddDevice(app, flags);
  AddTuning(app, flags);
  AddReports(app, flags);
  std::vector<std::string> reversed;
  for (int i = argc - 1; i > 0; --i) {
    std::string argument = Respell(app, argv[i]);
    // CLI11 would take the next argument for the value of `--NAME=`.
    if (argument.starts_with("--") && argument.find('=') == argument.size() - 1) {
      argument.pop_back();
      reversed.emplace_back();
    }
    reversed.push_back(std::move(argument));
  }
  try {
    app.parse(reversed);
  } catch (const CLI::Success& help_or_version) {
    app.exit(help_or_version);
    return std::nullopt;
  } catch (const CLI::ExtrasError&) {
    Fail<UsageError>("unexpected argument {} (see --help)", Quoted(app.remaining().at(0)));
  } catch (const CLI::ParseError& error) {
    Fail<UsageError>("{} (see --help)", Escaped(error.what()));
  }
  flags.inplace |= app.count("--multithread-default") > 0;
  flags.tune |= !flags.tuning_cache.empty();  // The choices would otherwise go unused.
  if (flags.cuda && (flags.cpu || flags.inplace || flags.threads > 0)) {
    Fail<UsageError>("--cuda excludes the flags that choose the CPU");
  }
  return flags;
}

}  // namespace
}  // namespace relite::cli

int main(int argc, char** argv) {
  namespace cli = relite::cli;
  return cli::ExitStatusOf("load_and_run", [&] {
    if (const auto flags = cli::ParseFlags(argc, argv)) cli::RunJobs(*flags);
  });
}
