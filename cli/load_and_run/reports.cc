#include "cli/load_and_run/reports.h"

#include <array>

#include "c_api/lite/dump_format.h"
#include "cli/files.h"
#include "cli/text.h"

namespace relite::cli {
namespace {

void WriteOutput(const std::string& path, const NetworkPort& port) {
  const Tensor value = port.Read();
  const std::string name = Escaped(port.name);
  const auto header = lite::MakeDumpHeader(name.size(), value.dtype(), value.shape());
  if (!header) Fail("--bin-out-dump: MegEngine's format has no type {}", DTypeName(value.dtype()));
  WriteFileAtomically(
      path, {{reinterpret_cast<const char*>(header->data()), sizeof *header}, name, value.bytes()});
}

void CopyRest(std::FILE* from, std::FILE* to) {
  std::array<char, 1 << 12> chunk;
  std::clearerr(from);
  while (const size_t count = std::fread(chunk.data(), 1, chunk.size(), from)) {
    std::fwrite(chunk.data(), 1, count, to);
  }
}

}  // namespace

bool AsksForReports(const Flags& flags) {
  return flags.text_dump_to_stdout || flags.text_dump_to_stderr ||
         !(flags.profile + flags.model_dump + flags.text_dump + flags.binary_dump +
           flags.output_dump)
              .empty();
}

Reports::Reports(const Network& network, const Flags& flags) : network_(network), flags_(flags) {
  const auto call_with = [&](const std::string& path, int (*function)(LiteNetwork, const char*)) {
    if (!path.empty()) ThrowIfLiteFailed(function(network.handle(), path.c_str()));
  };
  if (!flags.binary_dump.empty()) CreateFolder(flags.binary_dump);
  if (!flags.output_dump.empty()) CreateFolder(flags.output_dump);
  call_with(flags.profile, LITE_enable_profile_performance);
  call_with(flags.model_dump, LITE_dump_layout_transform_model);
  call_with(flags.text_dump, LITE_enable_io_txt_dump);
  call_with(flags.binary_dump, LITE_enable_io_bin_dump);
  if (flags.text_dump_to_stdout || flags.text_dump_to_stderr) {
    relay_.reset(std::tmpfile());
    if (!relay_) Fail("cannot create a temporary file for the dump");
    call_with(Format("/proc/self/fd/{}", fileno(relay_.get())), LITE_enable_io_txt_dump);
  }
}

void Reports::AfterRun() {
  if (relay_) CopyRest(relay_.get(), flags_.text_dump_to_stdout ? stdout : stderr);
  if (flags_.output_dump.empty()) return;
  for (size_t i = 0; i < network_.outputs().size(); ++i) {
    WriteOutput(Format("{}/run{}-var{}", flags_.output_dump, runs_, i), network_.outputs()[i]);
  }
  ++runs_;
}

}  // namespace relite::cli
