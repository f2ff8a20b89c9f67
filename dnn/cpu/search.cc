// TopK and KeepBoxes.
#include "dnn/ops/search.h"

#include <cstring>
#include <utility>

#include "dnn/core/work.h"
#include "dnn/cpu/common.h"
#include "dnn/cpu/detection_kernel.h"

namespace relite::cpu {
namespace {

constexpr int32_t kMostElements = 1 << 30;  // No entry is then as high as the first bar.

// Keeps the elements that beat the k-th best so far, and finds that anew when they fill their room.
// Entries are distinct, so the result does not depend on how threads divide a line.
class Selection {
 public:
  explicit Selection(const Problem& problem) : kernels_(DetectionKernels::For(problem.handle.isa)) {
    const auto& op = problem.op.Get<TopK>();
    const Operand& x = problem.inputs[0];
    const int axis = NormalizeAxis(op.axis, x.rank());
    const TopK::Choice choice = op.ChoiceFor(problem.inputs);
    ranking_ = {x.dtype == DType::kF32, choice.smallest ? 0 : -1,
                choice.last_wins ? kMostElements - 1 : 0};
    extent_ = x.shape[axis];
    inner_ = ElementCount(x.shape.Sub(axis + 1, x.rank()));
    lines_ = x.count() / extent_;
    k_ = choice.k;
    given_ = op.kth_only ? 1 : k_;
    room_ = RoundUp(std::min(2 * k_ + kChunk, extent_) + DetectionKernels::kSpareEntries,
                    kAlignment / sizeof(Entry));
    const int64_t threads = problem.handle.threads;
    shares_lines_ = lines_ < threads && extent_ >= kLongLine;
    // Each part finds its own k best, which is only worthwhile if that leaves few.
    parts_ = shares_lines_ ? std::clamp<int64_t>(extent_ / (16 * k_ + kLongLine), 1, threads) : 1;
    rooms_ = shares_lines_ ? parts_ : threads;
  }

  int64_t workspace_bytes() const { return CheckedMul(2 * room_ * sizeof(Entry), rooms_); }

  void operator()(const Args& args) const {
    auto* const entries = reinterpret_cast<Entry*>(args.workspace);
    Entry* const scratch = entries + rooms_ * room_;
    if (shares_lines_) {
      for (int64_t line = 0; line < lines_; ++line) ShareLine(args, line, entries, scratch);
      return;
    }
    args.handle.ParallelRanges(
        lines_, 100 + extent_ / 2 + 20 * k_, [&](int64_t first, int64_t last, int thread) {
          Entry* const kept = entries + thread * room_;
          Entry* const spare = scratch + thread * room_;
          for (int64_t line = first; line < last; ++line) {
            const size_t count = Filter(LineOf(args, line), 0, extent_, kept, spare);
            kernels_.order({kept, count}, k_ - given_, k_, spare);
            Write(args, line, kept, 0, k_);
          }
        });
  }

 private:
  static constexpr int64_t kChunk = 128;
  static constexpr int64_t kLongLine = 4096;

  // In a tensor whose lines have `length` elements.
  int64_t StartOf(int64_t line, int64_t length) const {
    return inner_ == 1 ? line * length : line / inner_ * length * inner_ + line % inner_;
  }
  const int32_t* LineOf(const Args& args, int64_t line) const {
    return args.input<int32_t>(0) + StartOf(line, extent_);
  }

  // Returns how many are kept. The k best are among them.
  size_t Filter(const int32_t* x, int64_t first, int64_t end, Entry* kept, Entry* scratch) const {
    std::array<int32_t, kChunk> gathered;
    Entry bar = INT64_MAX;
    size_t count = 0;
    for (int64_t at = first; at < end; at += kChunk) {
      if (std::cmp_greater(count, 2 * k_)) {
        kernels_.order({kept, count}, k_ - 1, k_, scratch);
        bar = kept[k_ - 1];
        count = k_;
      }
      const size_t length = std::min(kChunk, end - at);
      for (size_t i = 0; inner_ > 1 && i < length; ++i)
        std::memcpy(&gathered[i], x + (at + i) * inner_, sizeof(int32_t));
      count += kernels_.collect(ranking_, {inner_ > 1 ? gathered.data() : x + at, length}, at, bar,
                                kept + count);
    }
    return count;
  }

  // Those of the places from `first` to `end` that are asked for.
  void Write(const Args& args, int64_t line, const Entry* sorted, int64_t first,
             int64_t end) const {
    const int32_t* x = LineOf(args, line);
    const int64_t start = StartOf(line, given_);
    for (int64_t i = std::max(first, k_ - given_); i < std::min(end, k_); ++i) {
      const int64_t position = ranking_.PositionOf(sorted[i]);
      const int64_t to = start + (i - k_ + given_) * inner_;
      std::memcpy(args.output<int32_t>() + to, x + position * inner_, sizeof(int32_t));
      args.output<int64_t>(1)[to] = position;
    }
  }

  void ShareLine(const Args& args, int64_t line, Entry* entries, Entry* scratch) const {
    std::array<size_t, kMaxThreads> counts;
    args.handle.ParallelFor(parts_, [&](int64_t part, int) {
      counts[part] =
          Filter(LineOf(args, line), extent_ * part / parts_, extent_ * (part + 1) / parts_,
                 entries + part * room_, scratch + part * room_);
    });
    int64_t count = 0;
    for (int64_t part = 0; part < parts_; count += static_cast<int64_t>(counts[part++]))
      std::memmove(entries + count, entries + part * room_, counts[part] * sizeof(Entry));

    // The first levels of a quicksort cut the entries into ranges that threads finish apart.
    constexpr int64_t kMostRanges = 32;
    std::array<int64_t, kMostRanges + 1> bounds = {};
    bounds.back() = count;
    const auto range = [&](int64_t index, int64_t width) {
      return std::span(entries + bounds[index * width], entries + bounds[(index + 1) * width]);
    };
    int64_t width = kMostRanges;
    for (; width > 1 && given_ * width / kMostRanges > kLongLine / 4; width /= 2) {
      args.handle.ParallelFor(kMostRanges / width, [&](int64_t index, int) {
        const int64_t first = bounds[index * width];
        const bool splits = first < k_ && range(index, width).size() >= 3;
        bounds[index * width + width / 2] =
            first + (splits ? kernels_.partition(range(index, width), scratch + first) : 0);
      });
    }
    args.handle.ParallelFor(kMostRanges / width, [&](int64_t index, int) {
      const int64_t first = bounds[index * width];
      kernels_.order(range(index, width), k_ - given_ - first, k_ - first, scratch + first);
      Write(args, line, entries, first, bounds[(index + 1) * width]);
    });
  }

  DetectionKernels kernels_;
  Ranking ranking_;
  int64_t extent_, inner_, lines_, k_;
  int64_t given_;  // The last of the k.
  int64_t room_, rooms_, parts_;
  bool shares_lines_;
};

const Register<TopK> kTopK({
    .name = "threshold",
    .decline = [](const Problem& problem) -> const char* {
      const Operand& x = problem.inputs[0];
      if (x.dtype != DType::kF32 && x.dtype != DType::kI32) return "takes only float32 and int32";
      if (problem.inputs.has(1) && !problem.inputs[1].value) return "takes only a known k";
      return x.count() == 0 || x.count() > kMostElements ? "takes only 1 to 2^30 elements"
                                                         : nullptr;
    },
    .input_layout = [](const Problem&, int) { return Layout::kRowMajor; },
    .output_layout = Layout::kRowMajor,
    .workspace = [](const Problem& problem) { return Selection(problem).workspace_bytes(); },
    .prepare = [](const Problem& problem) -> Kernel { return Selection(problem); },
});

// Compares each box with a vector of kept ones at a time.
class Suppression {
 public:
  explicit Suppression(const Problem& problem)
      : op_(problem.op.Get<KeepBoxes>()),
        kernels_(DetectionKernels::For(problem.handle.isa)),
        lists_(problem.inputs[0].shape[0]),
        length_(problem.inputs[0].shape[1]),
        room_(RoundUp(std::min(op_.limit, length_), kAlignment / sizeof(float))) {}

  int64_t bytes_per_thread() const { return room_ * BoxColumns::kRows * sizeof(float); }

  void operator()(const Args& args) const {
    args.handle.ParallelFor(lists_, [&](int64_t list, int thread) {
      const BoxColumns kept = {
          reinterpret_cast<float*>(args.workspace + thread * bytes_per_thread()), room_};
      int32_t* positions = args.output<int32_t>() + list * op_.limit;
      const int64_t count = Keep(args.handle, args.input(0) + list * length_ * 4, kept, positions);
      std::fill(positions + count, positions + op_.limit, count > 0 ? positions[count - 1] : 0);
      args.output<int32_t>(1)[list] = static_cast<int32_t>(count);
    });
  }

 private:
  // A block of boxes meets those kept before it on all threads, and only then its own, in order.
  int64_t Keep(const Handle& handle, const float* boxes, const BoxColumns& kept,
               int32_t* positions) const {
    constexpr int64_t kBlock = 256;
    std::array<bool, kBlock> hidden;
    int64_t count = 0;
    for (int64_t start = 0; start < length_ && count < op_.limit; start += kBlock) {
      if (IsTaskCancelled()) break;
      const int64_t size = std::min(kBlock, length_ - start);
      const int64_t before = count;
      const auto screen = [&](int64_t first, int64_t last, int) {
        for (int64_t i = first; i < last; ++i)
          hidden[i] = kernels_.hides(kept, before, boxes + (start + i) * 4, op_.overlap);
      };
      if (lists_ == 1) {
        handle.ParallelRanges(size, before / 4, screen);
      } else {
        screen(0, size, 0);
      }
      const BoxColumns recent = {kept.values + before, kept.stride};
      for (int64_t i = 0; i < size && count < op_.limit; ++i) {
        const float* box = boxes + (start + i) * 4;
        if (hidden[i] || kernels_.hides(recent, count - before, box, op_.overlap)) continue;
        for (int corner = 0; corner < 4; ++corner) kept[corner][count] = box[corner];
        kept[BoxColumns::kArea][count] = (box[2] - box[0]) * (box[3] - box[1]);
        positions[count++] = static_cast<int32_t>(start + i);
      }
    }
    return count;
  }

  KeepBoxes op_;
  DetectionKernels kernels_;
  int64_t lists_, length_, room_;
};

const Register<KeepBoxes> kKeepBoxes({
    .name = "vectorized",
    .decline = [](const Problem& problem) -> const char* {
      return problem.inputs[0].dtype == DType::kF32 ? nullptr : "takes only float32";
    },
    .input_layout = [](const Problem&, int) { return Layout::kRowMajor; },
    .output_layout = Layout::kRowMajor,
    .workspace =
        [](const Problem& problem) {
          return CheckedMul(Suppression(problem).bytes_per_thread(), problem.handle.threads);
        },
    .prepare = [](const Problem& problem) -> Kernel { return Suppression(problem); },
});

}  // namespace
}  // namespace relite::cpu
