// Reads files into memory. Unlike a mapping, a copy survives the file being truncated.
#pragma once

#include <filesystem>

#include "dnn/core/weight_file.h"
#include "lite/formats/bytes.h"

namespace relite {

// A regular file, or a link to one. Throws kIo, with a message that leaves the path to the caller.
class InputFile {
 public:
  explicit InputFile(const std::filesystem::path& path);

  int64_t size() const { return size_; }
  // Returns the number of bytes read, which is less than asked for only where the file ends.
  int64_t ReadAt(int64_t offset, std::span<std::byte> into) const;

 private:
  struct Descriptor {
    explicit Descriptor(int opened) : number(opened) {}
    Descriptor(const Descriptor&) = delete;
    Descriptor& operator=(const Descriptor&) = delete;
    ~Descriptor();
    int number;
  };

  Descriptor descriptor_;
  int64_t size_ = 0;
};

struct FileContents {
  Buffer storage;
  Bytes bytes;
};

FileContents ReadFile(const std::filesystem::path& path);

// While one lives, the weights that its thread imports go into a WeightFile. It is only for a model
// that is on a disk already: bytes that a caller has decrypted must not reach one.
class WeightsOnDisk {
 public:
  // `contents` is what ReadFile gave for the model.
  explicit WeightsOnDisk(Bytes contents);
  WeightsOnDisk(const WeightsOnDisk&) = delete;
  ~WeightsOnDisk();

 private:
  friend Tensor CopyWeights(const TensorType& type, Bytes bytes);
  friend Tensor MoveWeights(const TensorType& type, Bytes bytes);
  friend Tensor KeepWeights(const Tensor& tensor);

  WeightFile file_;
  Bytes contents_;
  WeightsOnDisk* outer_;
};

// Tensor::FromBytes for a model's weights.
Tensor CopyWeights(const TensorType& type, Bytes bytes);
// The same for bytes that nothing will read again. Their pages of the file's contents are freed, so
// that the next weights reuse that memory.
Tensor MoveWeights(const TensorType& type, Bytes bytes);
// The same for those that are in a tensor already.
Tensor KeepWeights(const Tensor& tensor);

}  // namespace relite
