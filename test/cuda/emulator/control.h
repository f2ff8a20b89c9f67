// Lets tests watch and steer the emulated CUDA runtime inside a test-only plug-in.
//
// The plug-in exports `const EmulatorControl* relite_emulator()`. A process that a test starts can
// be steered through its environment, which is read when the plug-in loads:
//   RELITE_EMULATOR_DRIVER        as set_driver_version; 0 means no driver
//   RELITE_EMULATOR_DEVICES       as set_device_count
//   RELITE_EMULATOR_CAPABILITY    as set_compute_capability
//   RELITE_EMULATOR_MEMORY_LIMIT  as set_memory_limit
#pragma once

#include <dlfcn.h>

#include <cstdint>
#include <cstdlib>

// Totals since the plug-in loaded, but for the live ones.
struct EmulatorCounters {
  int64_t launches;  // Kernels and library calls enqueued one by one, not recorded or replayed.
  int64_t replays;
  int64_t recordings;
  int64_t uploaded_bytes;  // Counted when the copy runs.
  int64_t downloaded_bytes;
  int64_t live_device_bytes;
  int64_t host_waits;    // Synchronizations of an event, a stream or the device.
  int64_t allocations;   // Of device and pinned memory.
  int64_t live_objects;  // Streams, events, graphs and pinned allocations.
};

// Plain C functions, in the order that ctypes sees them. A queue is a cudaStream_t, and a status
// is a cudaError_t.
struct EmulatorControl {
  void (*read_counters)(EmulatorCounters* counters);

  void (*set_memory_limit)(int64_t live_device_bytes);  // Negative for the default, 4 GiB.
  void (*set_driver_version)(int version);              // 13000 by default; 0 means no driver.
  void (*set_device_count)(int count);                  // 2 by default.
  void (*set_compute_capability)(int capability);       // 90 by default.
  // The next call of this runtime function, such as "cudaEventRecord", fails with `status`.
  void (*fail_next)(const char* function, int status);

  // A caller's own non-blocking queue on the current device. Work on it runs only when something
  // waits for it. Destroying it leaves its work pending.
  void* (*create_queue)();
  int (*drain_queue)(void* queue);
  void (*destroy_queue)(void* queue);
  int64_t (*pending_work)(void* queue);

  // A caller's own device memory, and copies in either direction that are enqueued like
  // cudaMemcpyAsync. A null queue is the legacy default stream.
  void* (*allocate)(int64_t bytes);
  void (*release)(void* memory);
  int (*copy)(void* to, const void* from, int64_t bytes, void* queue);

  // The calling thread's current device, and the error that cudaGetLastError would return.
  int (*current_device)();
  int (*set_current_device)(int id);
  int (*last_error)();

  // For mock libraries. `run` is called when the queue gets there, and again on every replay if
  // the queue is recording. Only then is device memory readable. It returns a status, which if not
  // 0 fails the next wait. `dispose`, if not null, is called once when `state` is no longer needed.
  int (*enqueue)(void* queue, int (*run)(void* state), void* state, void (*dispose)(void* state));
  // Whether all of these bytes lie in one live allocation of device memory.
  int (*is_device_memory)(const void* start, int64_t bytes);
  // For a call that allocates or synchronizes, such as making a library's handle: if this thread
  // is recording, spoils the recording and returns the runtime's status for that.
  int (*forbid_during_capture)();
};

// Of the plug-in that RELITE_CUDA_PLUGIN names, or null if that is not an emulated one.
inline const EmulatorControl* FindEmulator() {
  const char* path = std::getenv("RELITE_CUDA_PLUGIN");
  void* plugin = path != nullptr ? dlopen(path, RTLD_NOW | RTLD_LOCAL) : nullptr;
  void* entry = plugin != nullptr ? dlsym(plugin, "relite_emulator") : nullptr;
  return entry != nullptr ? reinterpret_cast<const EmulatorControl* (*)()>(entry)() : nullptr;
}
