// A body as the tests' emulator gets it. Only clang reads this.
#pragma once

#include <cstdint>
#include <cstring>
#include <type_traits>

#include "dnn/cuda/kernels/kernel.h"

namespace relite::cuda {

struct ErasedBody {
  const char* name;
  const void* bytes;
  int64_t size;
  int64_t most_threads;
  int64_t shared_bytes;  // 0 if the threads do not cooperate.
  void (*run)(const void* bytes, const Thread& thread, void* shared);
  bool holds_host_pointer;
};

int EnqueueEmulated(const ErasedBody& body, const Grid& grid, void* stream);
bool IsHostPointer(const void* pointer);

// __builtin_dump_struct calls this like printf for each field, with the value last. It does not
// look into arrays.
template <typename... Values>
void FindHostPointer(bool& found, const char* format, Values... values) {
  if constexpr (sizeof...(values) > 0) {
    const auto value = (static_cast<void>(0), ..., [&] { return values; }());
    if constexpr (std::is_pointer_v<decltype(value)>) {
      if (std::strstr(format, "= %p") != nullptr) found |= IsHostPointer((const void*)value);
    }
  }
}

template <typename Body>
ErasedBody Erase(const Body& body) {
  ErasedBody erased = {__PRETTY_FUNCTION__, &body, sizeof(Body), Body::kMostThreads};
  if constexpr (requires { typename Body::Shared; }) {
    erased.shared_bytes = sizeof(typename Body::Shared);
    erased.run = [](const void* bytes, const Thread& thread, void* shared) {
      (*static_cast<const Body*>(bytes))(thread, *static_cast<Body::Shared*>(shared));
    };
  } else {
    erased.run = [](const void* bytes, const Thread& thread, void*) {
      (*static_cast<const Body*>(bytes))(thread);
    };
  }
  __builtin_dump_struct(&body, FindHostPointer, erased.holds_host_pointer);
  return erased;
}

}  // namespace relite::cuda
