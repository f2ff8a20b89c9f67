// Gather, as one copy for each index.
#include <cstring>

#include "dnn/core/algorithm.h"
#include "dnn/cpu/strided_copy.h"
#include "dnn/ops/slice.h"

namespace relite::cpu {
namespace {

// Index is int32_t or int64_t. The indices and the output are row-major.
template <typename Index>
class Gathering {
 public:
  explicit Gathering(const Problem& problem) : count_(problem.inputs[1].count()) {
    const Operand& x = problem.inputs[0];
    const int axis = NormalizeAxis(problem.op.Get<Gather>().axis, x.rank());
    const int64_t size = SizeOf(x.dtype);
    extent_ = x.shape[axis];
    step_bytes_ = x.strides[axis] * size;
    run_bytes_ = ElementCount(x.shape.Sub(axis + 1, x.rank())) * size;
    outer_ = ElementCount(x.shape.Sub(0, axis));
    if (x.Has(Layout::kRowMajor)) return;

    TensorType slab = x;
    slab.shape[axis] = count_;
    const Dims to_strides = RowMajorStrides(slab.shape);
    slab.shape[axis] = 1;
    slab_copy_.emplace(slab, x.strides, to_strides, problem.handle.isa);
  }

  void operator()(const Args& args) const {
    const auto* indices = args.input<Index>(1);
    // Here, since a task on another thread cannot fail.
    for (int64_t i = 0; i < count_; ++i) {
      Require(-extent_ <= indices[i] && indices[i] < extent_, "index ", indices[i],
              " is out of range for an axis of ", extent_);
    }
    const auto source = [&](int64_t i) {
      const int64_t position = indices[i] < 0 ? indices[i] + extent_ : indices[i];
      return args.input<std::byte>(0) + position * step_bytes_;
    };
    auto* out = args.output<std::byte>();
    if (slab_copy_) {
      for (int64_t i = 0; i < count_; ++i)
        slab_copy_->Run(args.handle, source(i), out + i * run_bytes_);
      return;
    }
    args.handle.ParallelRanges(
        outer_ * count_, run_bytes_ / 16 + 10, [&](int64_t first, int64_t last, int) {
          int64_t outer = first / count_;
          for (int64_t run = first, i = first % count_; run < last; ++run) {
            std::memcpy(out + run * run_bytes_, source(i) + outer * extent_ * run_bytes_,
                        run_bytes_);
            if (++i == count_) i = 0, ++outer;
          }
        });
  }

 private:
  int64_t count_;  // Of indices.
  int64_t extent_;
  int64_t step_bytes_;  // From one position along the axis to the next.
  int64_t run_bytes_;   // Of the axes after it.
  int64_t outer_;       // The elements of those before it.
  // For an input that is not row-major: copies all that one index selects.
  std::optional<StridedCopy> slab_copy_;
};

const Register<Gather> kRowCopies({
    .name = "row_copies",
    .decline = [](const Problem& problem) -> const char* {
      const DType index = problem.inputs[1].dtype;
      if (index != DType::kI32 && index != DType::kI64) return "takes only int32 and int64 indices";
      return nullptr;
    },
    .input_layout = [](const Problem&,
                       int input) { return input == 0 ? Layout::kAny : Layout::kRowMajor; },
    .output_layout = Layout::kRowMajor,
    .prepare = [](const Problem& problem) -> Kernel {
      if (problem.inputs[1].dtype == DType::kI32) return Gathering<int32_t>(problem);
      return Gathering<int64_t>(problem);
    },
});

}  // namespace
}  // namespace relite::cpu
