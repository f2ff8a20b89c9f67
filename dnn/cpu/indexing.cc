// Gathers and scatters by a tensor of places, on row-major operands, as detection heads use them.
#include <cstring>

#include "dnn/core/algorithm.h"
#include "dnn/ops/scatter.h"

namespace relite::cpu {
namespace {

// Before any work, since a task on another thread cannot fail. The indices come in places of
// one for each of the `extents`.
void RequireInRange(const int64_t* indices, int64_t count, const Dims& extents) {
  for (int axis = 0; axis < extents.size(); ++axis) {
    const int64_t extent = extents[axis];
    for (int64_t i = axis; i < count; i += extents.size()) {
      Require(-extent <= indices[i] && indices[i] < extent, "index ", indices[i],
              " is out of range for an axis of ", extent);
    }
  }
}

int64_t FromStart(int64_t index, int64_t extent) { return index < 0 ? index + extent : index; }

template <int kSize>
Kernel PrepareElements(const Problem& problem) {
  const Operand& x = problem.inputs[0];
  const Dims& shape = problem.inputs[1].shape;
  const int axis = NormalizeAxis(problem.op.Get<GatherElements>().axis, x.rank());
  Dims strides = x.strides;
  strides[axis] = 0;
  return [shape, strides, count = ElementCount(shape), extent = x.shape[axis],
          step = x.strides[axis]](const Args& args) {
    const auto* indices = args.input<int64_t>(1);
    RequireInRange(indices, count, {extent});
    const int64_t width = shape.back();
    args.handle.ParallelRanges(count / width, 2 * width, [&](int64_t first, int64_t last, int) {
      for (int64_t row = first; row < last; ++row) {
        const std::byte* from = args.input<std::byte>(0);
        int64_t rest = row;
        for (int i = shape.size() - 2; i >= 0; rest /= shape[i--])
          from += rest % shape[i] * strides[i] * kSize;
        std::byte* to = args.output<std::byte>();
        const int64_t end = (row + 1) * width, along = strides.back() * kSize;
        const int64_t wrap = extent, across = step * kSize;
        for (int64_t i = row * width; i < end; ++i, from += along)
          std::memcpy(to + i * kSize, from + FromStart(indices[i], wrap) * across, kSize);
      }
    });
  };
}

// The parts of x that the places of GatherND and ScatterND select.
struct Slabs {
  Slabs(const Problem& problem, int batch_axes) {
    const Operand& x = problem.inputs[0];
    const Operand& indices = problem.inputs[1];
    extents = x.shape.Sub(batch_axes, batch_axes + static_cast<int>(indices.shape.back()));
    count = indices.count() / extents.size();
    per_batch = count / ElementCount(x.shape.Sub(0, batch_axes));
    bytes = ElementCount(x.shape.Sub(batch_axes + extents.size(), x.rank())) * SizeOf(x.dtype);
  }

  int64_t ByteOffset(const int64_t* indices, int64_t slab) const {
    int64_t offset = slab < per_batch ? 0 : slab / per_batch;
    for (int axis = 0; axis < extents.size(); ++axis)
      offset =
          offset * extents[axis] + FromStart(indices[slab * extents.size() + axis], extents[axis]);
    return offset * bytes;
  }

  Dims extents;
  int64_t count, per_batch, bytes;
};

Kernel PrepareGatherSlabs(const Problem& problem) {
  const Slabs slabs(problem, static_cast<int>(problem.op.Get<GatherND>().batch_axes));
  return [slabs](const Args& args) {
    const auto* indices = args.input<int64_t>(1);
    RequireInRange(indices, slabs.count * slabs.extents.size(), slabs.extents);
    args.handle.ParallelRanges(
        slabs.count, slabs.bytes / 16 + 10, [&](int64_t first, int64_t last, int) {
          for (int64_t slab = first; slab < last; ++slab) {
            std::memcpy(args.output<std::byte>() + slab * slabs.bytes,
                        args.input<std::byte>(0) + slabs.ByteOffset(indices, slab), slabs.bytes);
          }
        });
  };
}

// On one thread, so that the last update of a place wins.
Kernel PrepareScatterSlabs(const Problem& problem) {
  return [slabs = Slabs(problem, 0), bytes = problem.inputs[0].bytes()](const Args& args) {
    const auto* indices = args.input<int64_t>(1);
    RequireInRange(indices, slabs.count * slabs.extents.size(), slabs.extents);
    auto* out = args.output<std::byte>();
    std::memcpy(out, args.input<std::byte>(0), bytes);
    for (int64_t slab = 0; slab < slabs.count; ++slab) {
      std::memcpy(out + slabs.ByteOffset(indices, slab),
                  args.input<std::byte>(2) + slab * slabs.bytes, slabs.bytes);
    }
  };
}

const char* Decline(const Problem& problem) {
  if (problem.inputs[1].dtype != DType::kI64) return "takes only int64 indices";
  if (problem.inputs[0].count() == 0 || problem.inputs[1].count() == 0)
    return "takes no empty input";
  const auto* scatter = problem.op.As<ScatterND>();
  if (scatter != nullptr && scatter->reduction != ScatterMode::kReplace) return "only replaces";
  const bool is_narrow = problem.op.As<GatherElements>() && SizeOf(problem.inputs[0].dtype) < 4;
  return is_narrow ? "takes only elements of 4 or 8 bytes" : nullptr;
}

Algorithm IndexedCopies(Kernel (*prepare)(const Problem&)) {
  return {.name = "indexed_copies",
          .decline = Decline,
          .input_layout = [](const Problem&, int) { return Layout::kRowMajor; },
          .output_layout = Layout::kRowMajor,
          .prepare = prepare};
}

const Register<GatherElements> kGatherElements(IndexedCopies([](const Problem& problem) {
  return SizeOf(problem.inputs[0].dtype) == 4 ? PrepareElements<4>(problem)
                                              : PrepareElements<8>(problem);
}));
const Register<GatherND> kGatherND(IndexedCopies(PrepareGatherSlabs));
const Register<ScatterND> kScatterND(IndexedCopies(PrepareScatterSlabs));

}  // namespace
}  // namespace relite::cpu
