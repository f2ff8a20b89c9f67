#include "lite/formats/other_files.h"

#include "dnn/core/error.h"

namespace relite {
namespace {

bool IsPickle(std::string_view head) {
  return head.size() >= 2 && head[0] == '\x80' && 2 <= head[1] && head[1] <= 5;
}

}  // namespace

void RefuseOtherFiles(Bytes bytes) {
  constexpr size_t kHeadSize = 1024;  // Holds a pickle's first class and an archive's first name.
  const std::string_view head = AsText(bytes).substr(0, kHeadSize);
  const auto mentions = [&](std::string_view text) { return head.find(text) != head.npos; };

  if (head.starts_with("version https://git-lfs")) {
    Fail(ErrorCode::kInvalidModel,
         "this is a Git LFS pointer, not the model itself; run `git lfs pull` to download it");
  }
  if (head.starts_with("packed_model")) {
    Fail(ErrorCode::kUnsupported,
         "this is a packed MegEngine Lite model, which only the LITE_* API, load_and_run and "
         "the `relite` command unpack; otherwise use the .mge file that it came from");
  }
  if (head.starts_with("mgb0001") || head.starts_with("mgb0000a")) {
    Fail(ErrorCode::kUnsupported,
         "this model is in Megvii's closed mgb0001 format, which no open runtime reads; dump it "
         "again with dump_format=\"FBS_V2\" or \"FBS\"");
  }
  if (IsPickle(head) && mentions("traced_module")) {
    Fail(ErrorCode::kUnsupported,
         "this is a pickled MegEngine traced module, not a dumped graph; load it in Python and "
         "write a model with megengine.jit.trace(...).dump()");
  }
  if (IsPickle(head)) {
    Fail(ErrorCode::kUnsupported,
         "this is a pickled Python checkpoint, which holds weights but no graph; load it into its "
         "network in Python and write a model with megengine.jit.trace(...).dump() or "
         "torch.onnx.export()");
  }
  if (head.starts_with("PK\x03\x04")) {
    if (mentions(".pkl") || mentions("/data/")) {
      Fail(ErrorCode::kUnsupported,
           "this is a PyTorch checkpoint; load it in Python and write a model with "
           "torch.onnx.export()");
    }
    Fail(ErrorCode::kInvalidModel,
         "this is a zip archive, not a model; if it holds a .mge or ONNX file, extract that");
  }
}

}  // namespace relite
