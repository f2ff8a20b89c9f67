// Diagnostics, always on stderr.
#pragma once

#include <string_view>

namespace relite {

// The numbers are those of relite_log_level.
enum class LogLevel { kDebug, kInfo, kWarning, kError, kOff };

void SetLogLevel(LogLevel level);
bool LogEnabled(LogLevel level);
void Log(LogLevel level, std::string_view message);

}  // namespace relite
