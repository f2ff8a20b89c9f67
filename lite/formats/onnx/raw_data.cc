// Finds the large tensors of a file before it is decoded. The decoder only points at their
// elements, so those need not be in memory.

#include "lite/formats/onnx/reader.h"

namespace relite::onnx {
namespace {

enum class Message { kModel, kGraph, kNode, kAttribute, kTensor, kRawData };

// A field on the way from a model to a tensor's elements, by its number in onnx.proto.
struct Field {
  Message of;
  uint64_t number;
  Message holds;
};

constexpr Field kFields[] = {
    {Message::kModel, 7, Message::kGraph},      {Message::kGraph, 1, Message::kNode},
    {Message::kGraph, 5, Message::kTensor},     {Message::kNode, 5, Message::kAttribute},
    {Message::kAttribute, 5, Message::kTensor}, {Message::kAttribute, 6, Message::kGraph},
    {Message::kTensor, 9, Message::kRawData},
};

// It gives up at anything unusual. The rest of the file is then read whole, for the decoder to
// judge.
class Skimmer {
 public:
  explicit Skimmer(LoadingFile& file) : file_(file) {}

  bool Skim(Message message, int64_t end, int depth) {
    constexpr int kDeepest = 32;
    if (message == Message::kRawData) file_.SetAside(at_, end - at_);
    while (at_ < end && message != Message::kRawData && depth < kDeepest) {
      const std::optional<uint64_t> tag = Varint(end);
      const std::optional<uint64_t> size = tag ? SizeOfValue(*tag % 8, end) : std::nullopt;
      if (!size || *size > static_cast<uint64_t>(end - at_)) return false;
      const int64_t next = at_ + static_cast<int64_t>(*size);
      const auto* field = std::ranges::find_if(kFields, [&](const Field& each) {
        return each.of == message && each.number == *tag / 8;
      });
      if (field != std::end(kFields) && next - at_ >= WeightFile::kFewestBytes &&
          !Skim(field->holds, next, depth + 1))
        return false;
      at_ = next;
    }
    return true;
  }

 private:
  std::optional<uint64_t> Varint(int64_t end) {
    uint64_t value = 0;
    for (int shift = 0; shift < 64 && at_ < end; shift += 7, ++at_) {
      const auto byte = static_cast<uint64_t>(file_.Head(at_ + 1)[at_]);
      value |= byte % 128 << shift;
      if (byte >= 128) continue;
      ++at_;
      return value;
    }
    return std::nullopt;
  }

  // Of what is left of a field after its varints.
  std::optional<uint64_t> SizeOfValue(uint64_t wire_type, int64_t end) {
    switch (wire_type) {
      case 0:
        return Varint(end) ? std::optional<uint64_t>(0) : std::nullopt;
      case 1:
        return 8;
      case 2:
        return Varint(end);
      case 5:
        return 4;
      default:
        return std::nullopt;
    }
  }

  LoadingFile& file_;
  int64_t at_ = 0;
};

}  // namespace

void SetRawDataAside(LoadingFile& file) { Skimmer(file).Skim(Message::kModel, file.size(), 0); }

}  // namespace relite::onnx
