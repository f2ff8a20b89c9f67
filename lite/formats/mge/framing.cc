#include "lite/formats/mge/framing.h"

#include <cstring>
#include <optional>

#include "lite/formats/mge/reader.h"

namespace relite::mge {
namespace {

constexpr std::string_view kWrapperMagic = "mgbtest0";

class Cursor {
 public:
  explicit Cursor(Bytes bytes) : rest_(bytes) {}

  Bytes rest() const { return rest_; }

  Bytes Take(uint64_t size, std::string_view what) {
    if (size > rest_.size()) {
      FailDamaged("expected ", size, " bytes of ", what, ", but only ", rest_.size(), " are left");
    }
    const Bytes taken = rest_.first(size);
    rest_ = rest_.subspan(size);
    return taken;
  }

  template <typename Integer>
  Integer TakeInteger() {
    Integer value = 0;
    std::memcpy(&value, Take(sizeof value, "header").data(), sizeof value);
    return value;
  }

 private:
  Bytes rest_;
};

std::optional<ContainerKind> Recognize(Bytes bytes) {
  const std::string_view text = AsText(bytes);
  if (text.starts_with("MGBS")) return ContainerKind::kV1Old;
  if (text.starts_with("MGBC")) return ContainerKind::kV1;
  if (text.size() >= kSignatureSize && text.substr(8, 4) == "mgv2") return ContainerKind::kV2;
  return std::nullopt;
}

Container TakeContainer(Cursor& cursor) {
  const std::optional<ContainerKind> kind = Recognize(cursor.rest());
  if (!kind) FailDamaged("a graph is missing from the test-case wrapper");
  Container container = {*kind};
  if (kind != ContainerKind::kV2) {
    cursor.Take(kind == ContainerKind::kV1Old ? 8 : 16, "header");
    container.tensor_data = cursor.Take(cursor.TakeInteger<uint64_t>(), "tensor data");
  }
  const uint64_t length = Cursor(cursor).TakeInteger<uint32_t>();
  container.tables = cursor.Take(sizeof(uint32_t) + length, "graph");
  return container;
}

}  // namespace

bool HasSignature(Bytes bytes) {
  return AsText(bytes).starts_with(kWrapperMagic) || Recognize(bytes).has_value();
}

Parts FindParts(Bytes file) {
  Cursor cursor(file);
  if (!AsText(file).starts_with(kWrapperMagic)) return {TakeContainer(cursor)};
  cursor.Take(kWrapperMagic.size(), "header");
  const auto case_count = cursor.TakeInteger<uint32_t>();
  if (AsText(cursor.rest()).starts_with("mgb000")) {
    Fail(ErrorCode::kUnsupported,
         "the test-case wrapper holds a model in Megvii's closed format; dump it again with "
         "dump_format=\"FBS_V2\" or \"FBS\"");
  }
  Parts parts = {TakeContainer(cursor)};
  for (uint32_t i = 0; i < case_count; ++i) parts.test_cases.push_back(TakeContainer(cursor));
  return parts;
}

}  // namespace relite::mge
