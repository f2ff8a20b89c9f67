// The geometry that the references of all windowed operators share.
#pragma once

#include <vector>

#include "dnn/core/work.h"
#include "dnn/ops/window.h"

namespace relite::naive {

// A place in the window and the pixel under it, each as a row-major position.
struct Tap {
  int64_t window;
  int64_t pixel;
};

// The taps of the output pixel `out` that land inside the input.
inline std::vector<Tap> TapsOf(const std::vector<WindowAxis>& axes, const Dims& out) {
  std::vector<Tap> taps = {{0, 0}};
  for (int i = 0; i < out.size(); ++i) {
    const WindowAxis& axis = axes[i];
    const int64_t first = axis.FirstTap(out[i]), end = std::max(first, axis.EndTap(out[i]));
    Spend(std::ssize(taps) * (end - first));
    std::vector<Tap> extended;
    extended.reserve(taps.size() * (end - first));
    for (const Tap& outer : taps) {
      for (int64_t tap = first; tap < end; ++tap) {
        extended.push_back({outer.window * axis.size + tap,
                            outer.pixel * axis.input + axis.Position(out[i], tap)});
      }
    }
    taps = std::move(extended);
  }
  return taps;
}

inline Dims Spatial(const Dims& shape) { return shape.Sub(2, shape.size()); }

}  // namespace relite::naive
