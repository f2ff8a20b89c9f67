// A progress bar for long work.
#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>

namespace relite::cli {

// Appears on stderr if that is a terminal and the work is not over at once, and is erased at the
// end. A thread of its own draws it, so it also moves during a single long call.
class Progress {
 public:
  // A stage is named by a literal, and has no known length until Reach is called.
  explicit Progress(const char* stage);
  ~Progress();

  void Begin(const char* stage);
  // From 0 to 1, within the stage.
  void Reach(double share) { share_.store(share, std::memory_order_relaxed); }

 private:
  static constexpr double kUnknown = -1;

  void DrawUntilOver();

  std::atomic<const char*> stage_;
  std::atomic<double> share_ = kUnknown;
  std::mutex mutex_;
  std::condition_variable ended_;
  bool is_over_ = false;
  std::thread painter_;
};

}  // namespace relite::cli
