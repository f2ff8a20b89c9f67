#include "dnn/core/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <array>
#include <atomic>

#include "dnn/core/fork_guard.h"

namespace relite {
namespace {

std::atomic<LogLevel> threshold = LogLevel::kWarning;
std::mutex writing;  // In place of the sink's own, which a forked child could find locked.

}  // namespace

void SetLogLevel(LogLevel level) { threshold = level; }

bool LogEnabled(LogLevel level) { return level >= threshold; }

void Log(LogLevel level, std::string_view message) {
  if (!LogEnabled(level)) return;
  const ForkSafeLock lock(writing);
  // Never destroyed, so that a run in flight can still log while the process exits.
  static spdlog::logger* const logger = [] {
    auto* made = new spdlog::logger("relite", std::make_shared<spdlog::sinks::stderr_sink_st>());
    made->set_level(spdlog::level::debug);
    return made;
  }();
  constexpr std::array kLevels = {spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                                  spdlog::level::err, spdlog::level::off};
  logger->log(kLevels.at(static_cast<size_t>(level)), message);
}

}  // namespace relite
