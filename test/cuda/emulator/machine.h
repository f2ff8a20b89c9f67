// The state behind the emulated runtime: queues of work that runs only when something waits for it.
#pragma once

#include <cuda_runtime_api.h>

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "test/cuda/emulator/control.h"
#include "test/cuda/emulator/memory.h"

namespace relite::emulator {

inline constexpr int kThreadsPerBlock = 1024;
inline constexpr int kSharedBytesPerBlock = 48 << 10;
inline constexpr int kBlocks[3] = {0x7fffffff, 65535, 65535};

using Work = std::function<cudaError_t(bool replayed)>;
using Graph = std::vector<Work>;

struct Queue;

// The moment when a queue has finished this many items.
struct Point {
  std::shared_ptr<Queue> queue;
  int64_t count = 0;
};

struct Queue : std::enable_shared_from_this<Queue> {
  struct Item {
    std::vector<Point> after;
    Work work;
  };
  struct Capture {
    Graph graph;
    bool spoiled = false;
  };

  Point End() { return {shared_from_this(), finished + std::ssize(items)}; }

  int device = 0;
  bool blocking = false;  // Takes turns with the legacy default stream.
  bool legacy = false;
  bool destroyed = false;
  std::deque<Item> items;
  int64_t finished = 0;
  std::optional<Capture> capture;
};

struct ThreadState {
  int device = -1;  // Until a context is bound.
  cudaError_t last_error = cudaSuccess;
  cudaStreamCaptureMode capture_mode = cudaStreamCaptureModeGlobal;
  Queue* capturing = nullptr;
};
ThreadState& ThisThread();
inline int CurrentDevice() { return std::max(ThisThread().device, 0); }

// Every use holds `mutex`.
class Machine {
 public:
  static Machine& Get();

  cudaStream_t CreateQueue(bool blocking);
  // Null unless it is alive. The default streams are the current device's.
  Queue* Find(cudaStream_t stream);

  // Adds to the queue, or to its recording.
  cudaError_t Submit(cudaStream_t stream, Work work, std::vector<Point> after = {});
  // The same for a kernel or a library's call.
  cudaError_t Launch(cudaStream_t stream, Work work);

  // Runs what must come before the point, and nothing else. Returns the first failure once.
  cudaError_t Wait(const Point& point);
  void FinishAll();

  // For calls that allocate or synchronize.
  static cudaError_t ForbidDuringCapture();

  std::recursive_mutex mutex;
  Memory memory;
  EmulatorCounters counters = {};
  int64_t memory_limit;
  int driver_version;
  int device_count;
  int compute_capability;
  std::map<std::string, cudaError_t, std::less<>> planned_failures;

 private:
  Machine();
  Queue& AddQueue();
  void Run(const Point& point);
  void RunMapped(const Point& point);

  std::vector<std::shared_ptr<Queue>> queues_;  // Never shrinks, so no handle is used twice.
  std::map<std::pair<int, cudaStream_t>, Queue*> default_queues_;
  cudaError_t failure_ = cudaSuccess;
};

// Runs `body` as the runtime function of that name: locked, with a driver and a device, and
// remembering a failure for cudaGetLastError.
cudaError_t Call(std::string_view name, const std::function<cudaError_t(Machine&)>& body);

}  // namespace relite::emulator
