#include "c_api/lite/context.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "c_api/lite/files.h"
#include "c_api/lite/tensor.h"

namespace relite::lite {
namespace {

// MegEngine's empty cache is a count of zero.
constexpr size_t kEmptyCacheSize = 4;

LiteDeviceType TypeOf(DLDevice device) {
  return device.device_type == kDLCUDA ? LITE_CUDA : LITE_CPU;
}

void* Allocate(void* user, DLDevice device, size_t bytes, size_t alignment) {
  auto& allocator = *static_cast<Allocator*>(user);
  allocator.was_called = true;
  return allocator.allocate(TypeOf(device), device.device_id, bytes, alignment);
}

void Release(void* user, DLDevice device, void* memory) {
  static_cast<Allocator*>(user)->release(TypeOf(device), device.device_id, memory);
}

}  // namespace

std::string PersistentCache::Contents() const {
  const std::string text = Create<char>(relite_tuning_text, tuning()).get();
  return text.empty() ? std::string(kEmptyCacheSize, '\0') : text;
}

void PersistentCache::Set(const std::string& path, bool always_sync) {
  const std::scoped_lock lock(mutex_);
  // Reading the empty cache would bring a warning.
  if (std::error_code ignored; std::filesystem::file_size(path, ignored) != kEmptyCacheSize)
    ThrowIfFailed(relite_tuning_read(tuning_.get(), path.c_str()));
  const std::string contents = Contents();
  // A file that exists may be MegEngine's, which stays until there is something to put there.
  if (always_sync && access(path.c_str(), F_OK) != 0) WriteFile(path, {contents});
  synced_path_ = always_sync ? path : "";
  synced_contents_ = contents;
}

void PersistentCache::Dump(const std::string& path) {
  const std::scoped_lock lock(mutex_);
  WriteFile(path, {Contents()});
}

void PersistentCache::Sync() {
  const std::scoped_lock lock(mutex_);
  if (synced_path_.empty()) return;
  std::string contents = Contents();
  if (contents == synced_contents_) return;
  synced_contents_ = std::move(contents);
  try {
    WriteFile(synced_path_, {synced_contents_});
  } catch (const std::runtime_error& error) {
    Log(ERROR, error.what());  // No result depends on it.
  }
}

Context::Context(const Model& model, const Config& config, Choices choices)
    : choices_(std::move(choices)), threads_(static_cast<int>(config.threads)) {
  const DLDevice device = Place{config.device_type, config.device_id}.memory();
  context_ =
      Create<relite_context>(relite_context_create, model.handle.get(), MakeOptions(device).get());

  ArenaGroup& group = *choices_.arena;
  const std::scoped_lock lock(group.mutex);
  const auto owner = std::ranges::find_if(group.members, [&](const ArenaGroup::Member& member) {
    return member.device.device_type == device.device_type &&
           member.device.device_id == device.device_id;
  });
  if (owner != group.members.end()) {
    ThrowIfFailed(relite_context_share_arena(get(), owner->context));
  } else if (choices_.allocator) {
    group.allocators.push_back(choices_.allocator);
  }
  group.members.push_back({get(), device});
}

Context::~Context() {
  const std::scoped_lock lock(choices_.arena->mutex);
  std::erase_if(choices_.arena->members,
                [&](const ArenaGroup::Member& member) { return member.context == get(); });
}

void Context::EnsureAllocatorWasCalled() const {
  constexpr DLDevice kHost = {kDLCPU, 0};
  constexpr size_t kLine = 64;
  Allocator* allocator = choices_.allocator.get();
  if (allocator == nullptr || allocator->was_called) return;
  if (void* memory = Allocate(allocator, kHost, kLine, kLine)) Release(allocator, kHost, memory);
}

Owned<relite_options> Context::MakeOptions(DLDevice device) {
  auto owned = Create<relite_options>(relite_options_create);
  relite_options* options = owned.get();
  ThrowIfFailed(relite_options_set_device(options, device));
  ThrowIfFailed(relite_options_set_threads(options, threads_));
  ThrowIfFailed(relite_options_set_workspace_limit(options, choices_.workspace_limit));
  // Only the reference is sure to compute an element the same way wherever it lies.
  ThrowIfFailed(relite_options_set_reference(options, choices_.equal_batch_items));
  if (choices_.strategy & LITE_ALGO_REPRODUCIBLE) {
    ThrowIfFailed(
        relite_options_set_algorithm_attributes(options, RELITE_ALGORITHM_REPRODUCIBLE, 0));
  }
  if (choices_.strategy & LITE_ALGO_PROFILE)
    ThrowIfFailed(relite_options_share_tuning(options, Global<PersistentCache>().tuning()));
  if (choices_.allocator) {
    ThrowIfFailed(
        relite_options_set_allocator(options, Allocate, Release, choices_.allocator.get()));
  }
  if (choices_.affinity) {
    // The thread that drives a run is Relite's first and MegEngine's last.
    const auto call = [](void* user, int32_t index) {
      const Context& self = *static_cast<const Context*>(user);
      (*self.choices_.affinity)((index + self.threads_ - 1) % self.threads_);
    };
    ThrowIfFailed(relite_options_set_affinity(options, call, this));
  }
  return owned;
}

}  // namespace relite::lite
