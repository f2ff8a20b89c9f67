// Sliding windows.
#include "dnn/ops/reshape.h"
#include "dnn/ops/unpool.h"
#include "lite/formats/mge/layouts.h"

namespace relite::mge {
namespace {

template <typename Params>
SlidingWindows WindowsOf(const Params& p) {
  const Dims pad = {p.pad_h(), p.pad_w()};
  return {{p.window_h(), p.window_w()},
          {{p.stride_h(), p.stride_w()}, {p.dilate_h(), p.dilate_w()}, pad, pad}};
}

// Of an image in NHWCD4. The inside of a block acts as a third spatial axis, with a window of 1.
ValueId WindowsOfBlocks(Source& op, SlidingWindows windows) {
  Window& window = windows.window;
  for (Dims* ones : {&windows.size, &window.stride, &window.dilation}) ones->push_back(1);
  for (Dims* zeros : {&window.pad_begin, &window.pad_end}) zeros->push_back(0);
  const ValueId y = op.Add(windows, {Rearrange(op, op.Input(0), "nhCwc", "nChwc")});
  return Rearrange(op, op.Add(Squeeze{.axes = {-1}}, {y}), "nChwcij", "nhCwijc");
}

// Up to MegEngine 1.3 there is no dilation, and the window is in its slots.
Outputs ImportImages2Neibs(Source& op) {
  using Table = fb::Images2Neibs;
  constexpr uint32_t kFirstRelease = 800000;
  constexpr uint32_t kFirstWithDilation = 801100;
  constexpr uint32_t kAmbiguous = 1799900;  // Stands for releases on both sides of that one.
  const auto& params = op.Params<Table>();
  const auto has = [&](Table::FlatBuffersVTableOffset slot) {
    return flatbuffers::IsFieldPresent(&params, slot);
  };
  SlidingWindows windows = WindowsOf(params);
  const uint32_t version = op.writer_version();
  if (kFirstRelease <= version && version < kFirstWithDilation) {
    if (has(Table::VT_DILATE_H)) windows.size[0] = params.dilate_h();
    if (has(Table::VT_DILATE_W)) windows.size[1] = params.dilate_w();
    windows.window.dilation = {1, 1};
  } else if (version == kAmbiguous && (has(Table::VT_DILATE_H) || has(Table::VT_DILATE_W)) &&
             !has(Table::VT_WINDOW_H) && !has(Table::VT_WINDOW_W)) {
    Unsupported("a window that this file's writer may have meant as a dilation");
  }
  return {op.Rank(op.Input(0)) == 5 ? WindowsOfBlocks(op, windows)
                                    : op.Add(windows, {op.Input(0)})};
}

Outputs ImportSlidingWindowTranspose(Source& op) {
  const auto& params = op.Params<fb::SlidingWindowTranspose>();
  const SlidingWindowsTranspose transposed = {WindowsOf(params), {params.out_h(), params.out_w()}};
  return {op.Add(transposed, op.Inputs())};
}

const Importers kFamily = {
    {"Images2Neibs", ImportImages2Neibs},
    {"SlidingWindowTranspose", ImportSlidingWindowTranspose},
};

}  // namespace
}  // namespace relite::mge
