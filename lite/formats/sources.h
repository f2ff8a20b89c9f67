// What a model was read from, so that a caller can later tell whether its files are still the same.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace relite {

// A stretch of a file.
struct ModelSource {
  std::string location;  // Relative to the model's folder, or empty for the model's own file.
  int64_t offset = 0;
  int64_t size = 0;
  uint64_t checksum = 0;
};

// It tells of accidents, not of forgery.
uint64_t Checksum(std::span<const std::byte> bytes);

// While one lives, the readers on its thread add to `sources`, unless that is null.
class SourceRecorder {
 public:
  // Adds a source, whose checksum covers the bytes that have been given to it.
  class Entry {
   public:
    explicit Entry(ModelSource source);
    void Add(std::span<const std::byte> bytes);

   private:
    std::vector<ModelSource>* sources_;
    size_t index_ = 0;
    std::shared_ptr<void> state_;
  };

  explicit SourceRecorder(std::vector<ModelSource>* sources);
  SourceRecorder(const SourceRecorder&) = delete;
  ~SourceRecorder();

 private:
  std::vector<ModelSource>* outer_;
};

}  // namespace relite
