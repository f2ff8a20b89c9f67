#include "dnn/core/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <array>
#include <atomic>

namespace relite {
namespace {

std::atomic<LogLevel> threshold = LogLevel::kWarning;

}  // namespace

void SetLogLevel(LogLevel level) { threshold = level; }

bool LogEnabled(LogLevel level) { return level >= threshold; }

void Log(LogLevel level, std::string_view message) {
  if (!LogEnabled(level)) return;
  // Never destroyed, so that a run in flight can still log while the process exits.
  static spdlog::logger* const logger = [] {
    auto* made = new spdlog::logger("relite", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    made->set_level(spdlog::level::debug);
    return made;
  }();
  constexpr std::array kLevels = {spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                                  spdlog::level::err, spdlog::level::off};
  logger->log(kLevels.at(static_cast<size_t>(level)), message);
}

}  // namespace relite
