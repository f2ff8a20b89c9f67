// The tables of functions through which the library uses a device that a plug-in provides.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "dnn/core/memory.h"
#include "dnn/core/sealed.h"

namespace relite {

struct Algorithm;

// Of device memory and pinned memory.
inline constexpr int64_t kDeviceAlignment = 256;

// Enqueues a recording again, on its stream's current queue.
using Replay = Sealed<void()>;

// A queue of work that runs in order, some time after it is enqueued. It serves one thread at a
// time.
struct Stream {
  // Host memory that is not pinned may be used only outside a recording, and both sides must stay
  // valid until Synchronize.
  Sealed<void(void* device, const void* host, int64_t bytes)> upload;
  Sealed<void(void* host, const void* device, int64_t bytes)> download;

  // Marks the end of the work enqueued so far.
  Sealed<void()> mark;
  // Waits for the last mark, if there is one, and fails once for what went wrong before it. It
  // works from any thread, and after a caller's queue is gone.
  Sealed<void()> wait;

  // Sends later work to a queue of the caller's, or with null to the stream's own again.
  Sealed<void(void* native)> redirect;

  // Records what `enqueue` enqueues, without running it. The addresses are part of the recording.
  Sealed<Replay(const Sealed<void()>& enqueue)> record;

  void* state = nullptr;  // For the plug-in's kernels.

  void Synchronize() const {
    mark();
    wait();
  }
};

// Lives as long as the process, and serves any number of threads.
struct Device {
  int id = 0;
  // The card and every library version that the speed of an algorithm depends on.
  std::string description;

  // Never null, and aligned to kDeviceAlignment. They throw kOutOfMemory.
  Sealed<Buffer(int64_t bytes)> allocate;
  Sealed<Buffer(int64_t bytes)> allocate_pinned;

  Sealed<std::shared_ptr<const Stream>()> make_stream;

  // Sorted by name. Copy has an algorithm for every type and all strides.
  Sealed<std::span<const Algorithm>(std::string_view op_name)> algorithms;

  const void* state = nullptr;  // For the plug-in's algorithms.
};

// These fail with kDevice, and name the piece that is missing.
struct Plugin {
  Sealed<int()> device_count;
  Sealed<const Device*(int id)> open;
};

// A plug-in exports one function of this type under this name. It stores its kReliteBuildId and
// returns its table, which the library touches only if the id is its own.
using PluginEntry = const Plugin* (*)(const char** build_id);
inline constexpr char kPluginEntryName[] = "relite_plugin";

}  // namespace relite
