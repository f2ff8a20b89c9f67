// Conversions between MegEngine's layouts of images and filters.
#pragma once

#include "dnn/core/op.h"

namespace relite {

// A layout, with a letter for each axis. An axis that is split into blocks has a capital letter for
// the block and a small one for the place inside it.
struct Packing {
  bool operator==(const Packing&) const = default;

  constexpr int rank() const { return static_cast<int>(axes.size()); }
  bool is_blocked() const { return block > 1; }
  bool Has(char letter) const { return axes.find(letter) != std::string_view::npos; }
  // Along a small letter, of a tensor of this layout. An axis that it lacks has the extent 1.
  int64_t Extent(const Dims& shape, char letter) const;

  std::string_view axes;
  int64_t block = 1;
};

// Packing adds zeros up to whole blocks. An I after a layout's name changes nothing.
struct RelayoutFormat {
  static constexpr std::string_view kName = "RelayoutFormat";
  static constexpr Arity kInputs = {1, 1};

  enum class Mode : uint8_t {};  // MegEngine's numbers, which index EnumNames.

  Mode mode = {};
  int64_t channels = 0;  // Unless it is 0, unpacking an image keeps only so many.
  int64_t groups = 1;    // Each group of an image's channels is padded or cut by itself.

  // Those of an input of this rank, and of the result.
  std::array<Packing, 2> Packings(int rank) const;
  TensorType Infer(Operands inputs) const;

  void Reflect(auto& visit) {
    visit("mode", mode);
    visit("channels", channels);
    visit("groups", groups);
  }
};

std::span<const std::string_view> EnumNames(RelayoutFormat::Mode);

}  // namespace relite
