#include "cli/progress.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "cli/stopwatch.h"
#include "cli/text.h"

namespace relite::cli {
namespace {

constexpr std::chrono::milliseconds kDelay(500);
constexpr std::chrono::milliseconds kPeriod(200);  // Rare enough not to disturb a benchmark.
constexpr int kCells = 24;

std::string Filling(double share) {
  share = std::min(share, 1.0);
  return Format("[{:<{}}] {:3}%", std::string(static_cast<size_t>(share * kCells), '='), kCells,
                static_cast<int>(100 * share));
}

std::string Bouncing(int frame) {
  constexpr std::string_view kMarker = "<=>";
  constexpr int kTravel = kCells - kMarker.size();
  const int position = kTravel - std::abs(frame % (2 * kTravel) - kTravel);
  return Format("[{}]", std::string(kCells, ' ').replace(position, kMarker.size(), kMarker));
}

// The cursor goes back to the start, so that a warning overwrites the line instead of extending it.
void Draw(std::string line) {
  // A line that wraps could not be redrawn.
  if (winsize window = {}; ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0) {
    line.resize(std::min<size_t>(line.size(), window.ws_col - 1));
  }
  std::fprintf(stderr, "%s\x1b[K\r", line.c_str());
}

}  // namespace

Progress::Progress(const char* stage) : stage_(stage) {
  if (IsTerminal(stderr)) painter_ = std::thread([this] { DrawUntilOver(); });
}

Progress::~Progress() {
  if (!painter_.joinable()) return;
  {
    const std::lock_guard lock(mutex_);
    is_over_ = true;
  }
  ended_.notify_one();
  painter_.join();
}

void Progress::Begin(const char* stage) {
  Reach(kUnknown);
  stage_ = stage;
}

void Progress::DrawUntilOver() {
  const Stopwatch stopwatch;
  std::unique_lock lock(mutex_);
  int frame = 0;
  for (; !ended_.wait_for(lock, frame == 0 ? kDelay : kPeriod, [&] { return is_over_; }); ++frame) {
    const char* stage = stage_;
    const double share = share_;
    Draw(Format("{} {} {:.0f} s", stage, share < 0 ? Bouncing(frame) : Filling(share),
                stopwatch.Seconds()));
  }
  if (frame > 0) Draw("");
}

}  // namespace relite::cli
