// Keeps weights readable without keeping them resident.
//
// Kernels read packs, but the reference, another algorithm or a device may want the originals
// later, when the model's own file may be gone. So they lie in a mapped temporary file that has no
// name, and whose pages the system can take back and read again.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "dnn/core/tensor.h"

namespace relite {

// The file is made on first use, and lasts as long as any of its tensors.
class WeightFile {
 public:
  // Fills `piece` with the bytes from `offset` on.
  using Source = std::function<void(int64_t offset, std::span<std::byte> piece)>;

  // Below this, the system calls and the mapping cost more than the memory is worth.
  static constexpr int64_t kFewestBytes = 128 << 10;

  WeightFile() = default;
  WeightFile(const WeightFile&) = delete;
  // Frees the room of the tensors that are gone by then.
  ~WeightFile();

  // As Tensor::FromBytes, but the copy cannot be written to. It is in ordinary memory if it is
  // small, or if there is no disk with room for it.
  Tensor Keep(const TensorType& type, std::span<const std::byte> bytes);
  // The tensor itself where the other would copy it to ordinary memory.
  Tensor Keep(const Tensor& tensor);
  // Copies bytes that are not in memory, a piece at a time. Null if they are better off there.
  Buffer Append(int64_t size, const Source& source);

 private:
  struct Part {
    std::weak_ptr<std::byte> mapping;
    int64_t offset;
    int64_t size;
  };

  void Open();
  Buffer AppendBy(int64_t size, const std::function<bool(int64_t offset)>& write);
  Buffer Append(std::span<const std::byte> bytes);

  bool tried_to_open_ = false;
  int descriptor_ = -1;
  int64_t size_ = 0;
  int64_t most_bytes_ = 0;
  std::vector<Part> parts_;
};

bool IsInWeightFile(const Tensor& tensor);

// Gives a tensor's pages back if it is in a WeightFile. It stays readable, on any thread.
void Evict(const Tensor& tensor);
// Brings all its pages in at once.
void Preload(const Tensor& tensor);

}  // namespace relite
