// Errors, and the facts about the library itself.

#include "c_api/relite/boundary.h"
#include "c_api/relite/dlpack.h"
#include "c_api/thread_text.h"
#include "dnn/core/isa.h"
#include "dnn/core/log.h"
#include "dnn/core/memory_limit.h"
#include "dnn/core/plugin_loader.h"
#include "dnn/core/thread_pool.h"

namespace relite {
namespace {

std::string& LastError() { return ThreadText<struct LastErrorTag>(); }

const char* IsaName(Isa isa) {
  static constexpr auto kNames = EnumNames(Isa{});
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the names are literals.
  return kNames[static_cast<size_t>(isa)].data();
}

}  // namespace

relite_status StatusOfCurrentException() noexcept {
  Failure failure = Failure::Current();
  LastError() = std::move(failure.message);
  return static_cast<relite_status>(failure.code);
}

}  // namespace relite

using namespace relite;

void relite_version(int32_t* major, int32_t* minor, int32_t* patch) {
  Report(major, RELITE_VERSION_MAJOR);
  Report(minor, RELITE_VERSION_MINOR);
  Report(patch, RELITE_VERSION_PATCH);
}

const char* relite_last_error(void) { return LastError().c_str(); }

relite_status relite_isa(const char** name) {
  return Guard([&] { Need(name, "name") = IsaName(DefaultIsa()); });
}

const char* relite_machine_isa(size_t index) {
  return index <= static_cast<size_t>(MachineIsa()) ? IsaName(static_cast<Isa>(index)) : nullptr;
}

int32_t relite_default_threads(void) { return AvailableCpus(); }

relite_status relite_device_count(int32_t device_type, int32_t* count) {
  return Guard([&] {
    int32_t& out = Need(count, "count");
    out = device_type == kDLCUDA ? CudaPlugin().device_count() : device_type == kDLCPU;
  });
}

relite_status relite_device_description(DLDevice device, char** text) {
  return Guard([&] {
    char*& out = Need(text, "text");
    if (const Device* opened = OpenDevice(device)) {
      out = NewString(opened->description);
      return;
    }
    // The number in brackets only tells CPUs apart for the tuning cache.
    std::string name = CpuName();
    name.erase(name.rfind('('));
    name.erase(name.find_last_not_of(' ') + 1);
    out = NewString(name);
  });
}

relite_status relite_set_memory_limit(size_t bytes) {
  SetMemoryLimit(static_cast<int64_t>(std::min<size_t>(bytes, INT64_MAX)));
  return RELITE_OK;
}

relite_status relite_memory_usage(size_t* in_use, size_t* limit) {
  return Guard([&] {
    Report(limit, MemoryLimit());
    Report(in_use, MemoryInUse());
  });
}

relite_status relite_set_log_level(relite_log_level level) {
  return Guard([&] {
    Require(RELITE_LOG_DEBUG <= level && level <= RELITE_LOG_OFF, level, " is not a log level");
    SetLogLevel(static_cast<LogLevel>(level));
  });
}
