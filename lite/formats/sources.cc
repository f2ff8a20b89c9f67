#include "lite/formats/sources.h"

#include <xxhash.h>

#include <new>
#include <utility>

namespace relite {
namespace {

thread_local std::vector<ModelSource>* current = nullptr;

}  // namespace

uint64_t Checksum(std::span<const std::byte> bytes) {
  return XXH3_64bits(bytes.data(), bytes.size());
}

SourceRecorder::SourceRecorder(std::vector<ModelSource>* sources)
    : outer_(std::exchange(current, sources)) {}

SourceRecorder::~SourceRecorder() { current = outer_; }

SourceRecorder::Entry::Entry(ModelSource source) : sources_(current) {
  if (sources_ == nullptr) return;
  state_.reset(XXH3_createState(), XXH3_freeState);
  if (!state_) throw std::bad_alloc();
  XXH3_64bits_reset(static_cast<XXH3_state_t*>(state_.get()));
  index_ = sources_->size();
  sources_->push_back(std::move(source));
  Add({});
}

void SourceRecorder::Entry::Add(std::span<const std::byte> bytes) {
  if (sources_ == nullptr) return;
  auto* state = static_cast<XXH3_state_t*>(state_.get());
  XXH3_64bits_update(state, bytes.data(), bytes.size());
  (*sources_)[index_].checksum = XXH3_64bits_digest(state);
}

}  // namespace relite
