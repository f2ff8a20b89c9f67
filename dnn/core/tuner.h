// Chooses algorithms by measured speed, on any device, and remembers the choices in a file.
#pragma once

#include <map>
#include <mutex>
#include <string>

#include "dnn/core/algorithm.h"

namespace relite {

// By the device's description and then by the problem's: the fastest algorithm's name.
using TunedChoices = std::map<std::string, std::map<std::string, std::string>>;

// Serves any number of threads.
class Tuner {
 public:
  // Without `measure`, nothing is timed and only the file's choices count. `path` may be empty.
  Tuner(bool measure, std::string path);

  // `candidates` is ranked by estimate, and not empty.
  const Algorithm& Choose(const Problem& problem, std::span<const Algorithm* const> candidates);

  // Adds any new choices to the file. A failure is only logged, since no result depends on it.
  void Save();

  void Add(const TunedChoices& choices);
  TunedChoices Choices();

 private:
  const bool measure_;
  const std::string path_;
  std::mutex mutex_;
  TunedChoices choices_;
  bool has_news_ = false;
};

// The time of one run on zeros. It is infinite if the algorithm's library refuses the problem, or
// there is no memory to try.
double MeasureSeconds(const Algorithm& algorithm, const Problem& problem);

// Nothing for a file that is missing or damaged.
TunedChoices ReadTuningFile(const std::string& path);

std::string TuningFileText(const TunedChoices& choices);

// Merges with what the file holds by now, and replaces it atomically. Refuses to replace a file
// that never was a tuning cache.
void UpdateTuningFile(const std::string& path, const TunedChoices& choices);

}  // namespace relite
