#include "dnn/core/tuner.h"

#include <atomic>
#include <limits>
#include <thread>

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

// Lets one thread of the process measure at a time, so that none disturbs another's timings. It is
// no mutex: a cancellation ends the wait, and its callback may fork or tune another model.
class MeasuringTurn {
 public:
  MeasuringTurn() {
    const int here = 1 + ForkDepth();
    while (nesting_ == 0 && taken_.exchange(here) == here) {
      Checkpoint();
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    ++nesting_;
  }
  MeasuringTurn(const MeasuringTurn&) = delete;
  ~MeasuringTurn() {
    if (--nesting_ == 0) taken_ = 0;
  }

 private:
  // 0 when free, and otherwise 1 + the ForkDepth() of the process that took it.
  static inline std::atomic<int> taken_ = 0;
  static inline thread_local int nesting_ = 0;
};

// Null if none could be timed.
const Algorithm* Fastest(const Problem& problem, std::span<const Algorithm* const> rivals,
                         const std::string& key) {
  const Algorithm* best = nullptr;
  double best_seconds = std::numeric_limits<double>::infinity();
  for (const Algorithm* rival : rivals) {
    const double seconds = MeasureSeconds(*rival, problem);
    Log(LogLevel::kDebug, StrCat(rival->name, " takes ", seconds * 1e6, " us for ", key));
    if (seconds >= best_seconds) continue;
    best = rival;
    best_seconds = seconds;
  }
  return best;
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
  const std::string device = DeviceKey(problem.handle);
  const auto recall = [&]() -> const Algorithm* {
    const ForkSafeLock lock(mutex_);
    const auto known = choices_.find(device);
    if (known == choices_.end() || !known->second.contains(key)) return nullptr;
    const auto chosen = std::ranges::find(rivals, known->second.at(key), &Algorithm::name);
    return chosen != rivals.end() ? *chosen : nullptr;
  };
  if (const Algorithm* chosen = recall()) return *chosen;
  if (!measure_) return *rivals.front();

  const MeasuringTurn turn;
  if (const Algorithm* chosen = recall()) return *chosen;
  const Algorithm* best = Fastest(problem, rivals, key);
  if (best == nullptr) return *rivals.front();
  const ForkSafeLock lock(mutex_);
  choices_[device].insert_or_assign(key, best->name);
  has_news_ = true;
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
  if (!has_news_ || path_.empty()) return;
  try {
    UpdateTuningFile(path_, choices_);
  } catch (const Error& error) {
    Log(LogLevel::kWarning, StrCat("the tuning cache was not saved: ", error.what()));
  }
  has_news_ = false;
}

}  // namespace relite
