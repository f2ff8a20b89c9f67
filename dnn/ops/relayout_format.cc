#include "dnn/ops/relayout_format.h"

#include <cctype>

namespace relite {
namespace {

const RegisterOps<RelayoutFormat> kOps;

struct Conversion {
  std::string_view name, from, to;
  int64_t block = 4;
  char padded = 0;  // An axis that grows to whole blocks without being split.
};

// Images have the axes n, c, h, w. Filters have g, o, i, h, w: groups, outputs and inputs.
constexpr Conversion kConversions[] = {
    {"nhwc_nhwcd4", "nhwc", "nhCwc"},
    {"nhwcd4_nhwc", "nhCwc", "nhwc"},
    {"nhwc_nhwcd4i", "nhwc", "nhCwc"},
    {"nchw_nhwcd4", "nchw", "nhCwc"},
    {"nchw_nhwcd4i", "nchw", "nhCwc"},
    {"nhwcd4i_nchw", "nhCwc", "nchw"},
    {"nhwcd4_nchw", "nhCwc", "nchw"},
    {"inter_weight_dense", "oihw", "Ohwio", 4, 'i'},
    {"inter_weight_densei", "oihw", "Ohwio", 4, 'i'},
    {"inter_weight_group", "goihw", "gOhwio"},
    {"inter_weight_groupi", "goihw", "gOhwio"},
    {"inter_weight_chan", "goihw", "Gohwg"},
    {"inter_weight_chani", "goihw", "Gohwg"},
    {"inter_weight_densei_dot", "oihw", "OhwIoi"},
    {"inter_weight_groupi_dot", "goihw", "gOhwIoi"},
    {"nchw4_chwn4", "nChwc", "Chwnc"},
    {"chwn4_nchw4", "Chwnc", "nChwc"},
    {"nchw_nchw88_conv_dense_weight", "oihw", "OIhwio", 8},
    {"nchw_nchw88_conv_chan_weight", "goihw", "Goihwg", 8},
    {"nchw_nchw88_conv_group_weight", "goihw", "gOIhwio", 8},
    {"nchw_nchw88", "nchw", "nChwc", 8},
    {"nchw88_nchw", "nChwc", "nchw", 8},
    {"nchw_nchw4_ic_small", "nchw", "nChwc"},
    {"nchw_nchw4_ic_small_conv_dense_weight", "oihw", "oIhwi"},
    {"nchw_nchw4", "nchw", "nChwc"},
    {"nchw4_nchw", "nChwc", "nchw"},
    {"nchw_nchw4_weight", "goihw", "goIhwi", 4, 'o'},  // With or without groups.
    {"nchw_nchw64", "nchw", "nChwc", 64},
    {"nchw64_nchw", "nChwc", "nchw", 64},
    {"nchw_nhwc", "nchw", "nhwc"},
    {"nhwc_nchw", "nhwc", "nchw"},
    {"nhwcd4i_nhwc", "nhCwc", "nhwc"},
};

constexpr auto kNames = [] {
  std::array<std::string_view, std::size(kConversions)> names;
  std::ranges::transform(kConversions, names.begin(), &Conversion::name);
  return names;
}();

char Capital(char letter) { return static_cast<char>(std::toupper(letter)); }

}  // namespace

std::span<const std::string_view> EnumNames(RelayoutFormat::Mode) { return kNames; }

int64_t Packing::Extent(const Dims& shape, char letter) const {
  Dims parts;
  for (int axis = 0; axis < rank(); ++axis) {
    if (Capital(axes[axis]) == Capital(letter)) parts.push_back(shape[axis]);
  }
  return ElementCount(parts);
}

std::array<Packing, 2> RelayoutFormat::Packings(int rank) const {
  const Conversion& conversion = kConversions[static_cast<size_t>(mode)];
  const size_t skipped = conversion.padded == 'o' && rank == 4 ? 1 : 0;
  const auto packing = [&](std::string_view axes) {
    const bool is_blocked = axes.find_first_of("CGOI") != std::string_view::npos;
    return Packing{axes.substr(skipped), is_blocked ? conversion.block : 1};
  };
  return {packing(conversion.from), packing(conversion.to)};
}

TensorType RelayoutFormat::Infer(Operands inputs) const {
  const Operand& x = inputs[0];
  const auto [from, to] = Packings(x.rank());
  Require(x.rank() == from.rank() && (!from.is_blocked() || MayEqual(x.shape.back(), from.block)),
          x.type(), " does not have the layout that the mode reads");
  Require(to.Has('i') || MayEqual(from.Extent(x.shape, 'i'), 1), x.type(),
          " is not a depthwise filter");
  Require(groups > 0 && channels >= 0 && channels % groups == 0, "cannot keep ", channels,
          " channels in ", groups, " groups");

  const auto extent_of = [&](char letter) {
    int64_t extent = from.Extent(x.shape, letter);
    const int64_t parts = letter == 'c' ? groups : 1;
    Require(extent == kUnknown || extent % parts == 0, x.type(), " does not divide into ", groups,
            " groups");
    if (letter == 'c' && channels != 0 && from.is_blocked() && !to.is_blocked()) {
      Require(extent == kUnknown || channels <= extent, x.type(), " has no ", channels,
              " channels");
      return channels;
    }
    const bool grows =
        !from.is_blocked() &&
        (to.Has(Capital(letter)) || letter == kConversions[static_cast<size_t>(mode)].padded);
    if (extent == kUnknown || !grows) return extent;
    return CheckedMul(CheckedMul(CeilDiv(extent / parts, to.block), to.block), parts);
  };
  Dims shape;
  for (const char letter : to.axes) {
    const int64_t extent = extent_of(static_cast<char>(std::tolower(letter)));
    if (!to.Has(Capital(letter))) {
      shape.push_back(extent);
    } else if (letter != Capital(letter)) {
      shape.push_back(to.block);
    } else {
      shape.push_back(extent == kUnknown ? kUnknown : extent / to.block);
    }
  }
  return {x.dtype, shape};
}

}  // namespace relite
