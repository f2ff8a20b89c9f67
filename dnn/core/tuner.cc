#include "dnn/core/tuner.h"

#include <cmath>
#include <limits>

#include "dnn/core/fork_guard.h"
#include "dnn/core/log.h"

namespace relite {
namespace {

std::string DeviceKey(const Handle& handle) {
  if (handle.device != nullptr) return handle.device->description;
  return StrCat(CpuName(), ", ", EnumNames(handle.isa)[static_cast<size_t>(handle.isa)],
                ", threads ", handle.threads);
}

// The rivals are part of the key: the winner among some says nothing about the others.
std::string ProblemKey(const Problem& problem, std::span<const Algorithm* const> rivals) {
  std::string key = problem.op.Describe();
  for (const Operand& input : problem.inputs) {
    key += input.present ? StrCat(input.value ? " constant " : " ", input.type()) : " none";
  }
  std::vector<std::string_view> names;
  for (const Algorithm* algorithm : rivals) names.push_back(algorithm->name);
  std::ranges::sort(names);
  return StrCat(key, " to ", problem.outputs, " among ", Join(names));
}

}  // namespace

Tuner::Tuner(bool measure, std::string path) : measure_(measure), path_(std::move(path)) {
  if (!path_.empty()) choices_ = ReadTuningFile(path_);
}

const Algorithm& Tuner::Choose(const Problem& problem,
                               std::span<const Algorithm* const> candidates) {
  // The reference comes last, and is never the fastest.
  const auto rivals =
      candidates.first(candidates.size() - (candidates.back()->attributes & kNaive ? 1 : 0));
  if (rivals.size() < 2) return *candidates.front();

  const std::string key = ProblemKey(problem, rivals);
  // Held while measuring, so that two contexts do not disturb each other's timings.
  const ForkSafeLock lock(mutex_);
  auto& known = choices_[DeviceKey(problem.handle)];
  if (const auto found = known.find(key); found != known.end()) {
    const auto chosen = std::ranges::find(rivals, found->second, &Algorithm::name);
    if (chosen != rivals.end()) return **chosen;
  }
  const Algorithm* best = rivals.front();
  double best_seconds = std::numeric_limits<double>::infinity();
  for (size_t i = 0; measure_ && i < rivals.size(); ++i) {
    const double seconds = MeasureSeconds(*rivals[i], problem);
    Log(LogLevel::kDebug, StrCat(rivals[i]->name, " takes ", seconds * 1e6, " us for ", key));
    if (seconds >= best_seconds) continue;
    best = rivals[i];
    best_seconds = seconds;
  }
  if (std::isfinite(best_seconds)) {
    known[key] = best->name;
    has_news_ = true;
  }
  return *best;
}

void Tuner::Add(const TunedChoices& choices) {
  const ForkSafeLock lock(mutex_);
  for (const auto& [device, problems] : choices)
    choices_[device].insert(problems.begin(), problems.end());
}

TunedChoices Tuner::Choices() {
  const ForkSafeLock lock(mutex_);
  return choices_;
}

void Tuner::Save() {
  const ForkSafeLock lock(mutex_);
  if (!std::exchange(has_news_, false) || path_.empty()) return;
  try {
    UpdateTuningFile(path_, choices_);
  } catch (const Error& error) {
    Log(LogLevel::kWarning, StrCat("the tuning cache was not saved: ", error.what()));
  }
}

}  // namespace relite
