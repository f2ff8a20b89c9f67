// Reads files into memory. Unlike a mapping, a copy survives the file being truncated.
#pragma once

#include <filesystem>
#include <unordered_map>

#include "dnn/core/weight_file.h"
#include "lite/formats/bytes.h"
#include "lite/formats/sources.h"

namespace relite {

// A regular file, or a link to one. Throws kIo, with a message that leaves the path to the caller.
class InputFile {
 public:
  explicit InputFile(const std::filesystem::path& path);

  int64_t size() const { return size_; }
  // As in /dev/shm or a memfd.
  bool IsOnlyInMemory() const;
  // The bytes lie within the size.
  void ReadAt(int64_t offset, std::span<std::byte> into) const;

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

// Reads a stretch of a file from its start to its end, for the SourceRecorder if there is one.
class FileStretch {
 public:
  // `location` is as in ModelSource.
  FileStretch(const InputFile& file, std::string location, int64_t offset, int64_t size);

  // `offset` is within the stretch, and leaves no gap after what has been read.
  void Read(int64_t offset, std::span<std::byte> into);
  // Reads into storage for a tensor, which is in `weights` if that is not null and takes it.
  Buffer ReadWeights(int64_t offset, int64_t size, WeightFile* weights);

 private:
  const InputFile& file_;
  int64_t start_;
  int64_t reached_ = 0;
  SourceRecorder::Entry entry_;
};

// A model's file while it is loaded. For as long as it lives, the weights that its thread imports
// go into a WeightFile, unless the file is only in memory: what a caller has decrypted must not
// reach a disk.
class LoadingFile {
 public:
  explicit LoadingFile(const std::filesystem::path& path);
  LoadingFile(const LoadingFile&) = delete;
  ~LoadingFile();

  int64_t size() const { return file_.size(); }
  // The file's first bytes: at least `count` of them, or all.
  Bytes Head(int64_t count);
  // Reads one tensor's elements straight to where they will stay. They are then missing from the
  // head, which takes no memory for them, and only CopyWeights can have them.
  void SetAside(int64_t offset, int64_t size);

 private:
  friend Tensor CopyWeights(const TensorType& type, Bytes bytes);
  friend Tensor ReadWeights(const TensorType& type, FileStretch stretch);

  InputFile file_;
  FileStretch stretch_;
  Buffer contents_;
  int64_t head_size_ = 0;
  std::unique_ptr<WeightFile> weights_;
  std::unordered_map<const std::byte*, Buffer> set_aside_;  // By their place in `contents_`.
  LoadingFile* outer_;
};

// Tensor::FromBytes for a model's weights.
Tensor CopyWeights(const TensorType& type, Bytes bytes);
// The same for those that fill a stretch of another file.
Tensor ReadWeights(const TensorType& type, FileStretch stretch);

}  // namespace relite
