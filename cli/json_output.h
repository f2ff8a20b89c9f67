// Results for programs. It is all in one file, because the JSON library is slow to compile.
#pragma once

#include <string>

#include "cli/reports.h"

namespace relite::cli {

void PrintJson(const RunReport& report);
void PrintJson(const BenchReport& report);
void PrintJson(const CheckReport& report);
void PrintJson(const DevicesReport& report);

// In the Trace Event format, which Perfetto and chrome://tracing open.
void WriteTrace(const std::string& path, const Profile& profile);

}  // namespace relite::cli
