#include "cli/commands.h"
#include "cli/json_output.h"
#include "cli/progress.h"
#include "cli/text.h"

namespace relite::cli {
namespace {

DevicesReport::Gpu ExamineGpu(int32_t id) {
  char* text = nullptr;
  const bool is_usable = relite_device_description({kDLCUDA, id}, &text) == RELITE_OK;
  const Owned<char> description(text);
  return {Format("cuda:{}", id), is_usable, is_usable ? text : relite_last_error()};
}

DevicesReport Examine() {
  const Progress progress("Opening devices");
  DevicesReport report = {.cpu = Create<char>(relite_device_description, kHost).get(),
                          .defaults = ProcessorFor({})};
  for (size_t i = 0; const char* isa = relite_machine_isa(i); ++i) {
    report.instruction_sets.emplace_back(isa);
  }
  ThrowIfFailed(relite_memory_usage(nullptr, &report.memory_limit));
  int32_t count = 0;
  if (relite_device_count(kDLCUDA, &count) != RELITE_OK) report.why_no_cuda = relite_last_error();
  for (int32_t id = 0; id < count; ++id) report.gpus.push_back(ExamineGpu(id));
  return report;
}

void PrintText(const DevicesReport& report) {
  const auto print_device = [](std::string_view name, bool is_usable, std::string_view text) {
    PrintLine("{}: {}{}", Styled(Style::kBold, name),
              is_usable ? "" : Styled(Style::kYellow, "unavailable") + ": ", text);
  };
  const std::string& isa = report.defaults.isa;
  print_device("cpu", true, report.cpu);
  PrintTable("<<", {{"Instruction sets", Joined(report.instruction_sets)},
                    {"In use",
                     isa == report.instruction_sets.back() ? isa : isa + ", capped by RELITE_ISA"},
                    {"Threads", std::to_string(report.defaults.threads)},
                    {"Memory limit", Format("{:.1f} GiB", report.memory_limit / 0x1p30)}});
  if (report.gpus.empty()) print_device("cuda", false, report.why_no_cuda);
  for (const auto& gpu : report.gpus) print_device(gpu.device, gpu.is_usable, gpu.description);
}

}  // namespace

void Devices(const DevicesArguments& arguments) {
  const DevicesReport report = Examine();
  arguments.json ? PrintJson(report) : PrintText(report);
}

}  // namespace relite::cli
