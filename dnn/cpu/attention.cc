// Attention, one head and a few queries at a time, so that the scores never leave the cache.
#include "dnn/ops/attention.h"

#include <cmath>

#include "dnn/core/work.h"
#include "dnn/cpu/attention_kernel.h"
#include "dnn/cpu/common.h"
#include "dnn/cpu/panels.h"

namespace relite::cpu {
namespace {

using enum Attention::Input;

constexpr int64_t kBlockRows = 24;  // Whole tiles of 6 or 8 rows.
constexpr int64_t kLongestSum = 256;
constexpr int64_t kMostUnpackedQueries = 2;

// The sizes of one head, and of what a thread keeps of it in the workspace.
struct Geometry {
  explicit Geometry(const Problem& problem)
      : shape(problem.op.Get<Attention>().ScoreShape(problem.inputs)),
        queries(shape[shape.size() - 2]),
        keys(problem.handle.isa, problem.inputs[kQuery].shape.back(), shape.back()),
        values(problem.handle.isa, shape.back(), problem.inputs[kValue].shape.back()) {}

  int64_t thread_floats() const {
    const int64_t blocks = CheckedMul(kBlockRows, keys.padded_columns() + values.padded_columns());
    return RoundUp(CheckedAdd(CheckedAdd(keys.packed_floats(), values.packed_floats()), blocks),
                   kAlignment);
  }

  Dims shape;  // Of the scores.
  int64_t queries;
  Panels keys;
  Panels values;
};

class FusedAttention : Geometry {
 public:
  explicit FusedAttention(const Problem& problem)
      : Geometry(problem),
        op_(problem.op.Get<Attention>()),
        kernels_(&AttentionKernels::For(problem.handle.isa)),
        heads_(ElementCount(shape.Sub(0, shape.size() - 2))) {
    const auto place = [&](const Operand& operand, int64_t rows, int64_t columns) {
      Dims whole = shape;
      whole[whole.size() - 2] = rows;
      whole.back() = columns;
      return BroadcastStrides(operand.shape, operand.strides, whole);
    };
    const Operands inputs = problem.inputs;
    strides_[kQuery] = place(inputs[kQuery], queries, keys.depth());
    strides_[kKey] = place(op_.Key(inputs), keys.columns(), keys.depth());
    strides_[kValue] = place(inputs[kValue], values.depth(), values.columns());
    for (const int input : {kBias, kMask}) {
      strides_[input] = inputs.has(input) ? place(inputs[input], queries, keys.columns())
                                          : Dims::Filled(shape.size(), 0);
    }
    strides_[kOut] = problem.outputs[0].strides;
    packs_ = queries > kMostUnpackedQueries || strides_[kKey].back() != 1;

    // Each part of a head packs it again, so there are only enough to keep the threads even.
    const int threads = problem.handle.threads;
    while (heads_ * parts_ % threads != 0 && heads_ * parts_ < 8 * threads &&
           parts_ < CeilDiv(queries, kBlockRows)) {
      ++parts_;
    }
  }

  void operator()(const Args& args) const {
    float scale = op_.scale;
    for (const int factor : {kFirstFactor, kSecondFactor}) {
      if (const float* value = args.input(factor)) scale *= *value;
    }
    const int64_t cycles = (queries / parts_ + 8) * (keys.packed_floats() + values.packed_floats());
    args.handle.ParallelRanges(
        heads_ * parts_, cycles / 32, [&](int64_t first, int64_t last, int thread) {
          float* memory = reinterpret_cast<float*>(args.workspace) + thread * thread_floats();
          for (int64_t task = first; task < last; ++task)
            RunPart(HeadAt(args, task / parts_), task % parts_, scale, memory);
        });
  }

 private:
  static constexpr int kOut = kMask + 1;

  struct Head {
    const float* query;
    const float* key;
    const float* value;
    const float* bias;
    const uint8_t* mask;
    float* out;
  };

  int64_t RowStride(int operand) const { return strides_[operand][shape.size() - 2]; }

  Head HeadAt(const Args& args, int64_t head) const {
    std::array<int64_t, kOut + 1> at = {};
    for (int axis = shape.size() - 3; axis >= 0; head /= shape[axis--]) {
      for (int i = 0; i <= kOut; ++i) at[i] += head % shape[axis] * strides_[i][axis];
    }
    const auto* mask = args.input<uint8_t>(kMask);
    return {args.input(kQuery) + at[kQuery],
            args.input(kKey) + at[kKey],
            args.input(kValue) + at[kValue],
            Advanced(args.input(kBias), at[kBias]),
            mask != nullptr ? mask + at[kMask] : nullptr,
            args.output() + at[kOut]};
  }

  void Pack(const Head& head, float* packed_keys, float* packed_values) const {
    if (const int64_t step = strides_[kKey].back(); step != 1) {
      keys.Pack(head.key, step, RowStride(kKey), packed_keys);
    } else {
      for (int64_t index = 0; index < keys.count(); ++index) {
        const Panel panel = keys[index];
        kernels_->pack_transposed({head.key + panel.first_column * RowStride(kKey), panel.columns,
                                   keys.depth(), RowStride(kKey)},
                                  panel.width, packed_keys + panel.offset);
      }
    }
    for (int64_t index = 0; index < values.count(); ++index) {
      const Panel panel = values[index];
      kernels_->pack(
          {head.value + panel.first_column, values.depth(), panel.columns, RowStride(kValue)},
          panel.width, packed_values + panel.offset);
    }
  }

  // Writes rows that are padded to whole vectors.
  static void Multiply(const Rows& left, const Panels& right, const float* packed, float* out) {
    std::array<const float*, kBlockRows> starts;
    for (int64_t row = 0; row < left.count; ++row) starts[row] = left.data + row * left.stride;
    const int64_t stride = right.padded_columns();
    for (int64_t index = 0; index < right.count(); ++index) {
      Panel panel = right[index];
      panel.columns = panel.width;
      for (int64_t first = 0; first < left.length; first += kLongestSum) {
        const Segment segment = {first, std::min(kLongestSum, left.length - first)};
        const float* weights = packed + panel.offset + first * panel.width;
        RunPanel(right.kernels(), panel, left.count, segment.length, 0,
                 {.rows = starts.data(),
                  .segments = {&segment, 1},
                  .panel = weights,
                  .residual = first > 0 ? out + panel.first_column : nullptr,
                  .residual_stride = stride,
                  .out = out + panel.first_column,
                  .out_stride = stride,
                  .finish = &kNoFinish,
                  .prefetch = reinterpret_cast<const char*>(weights)});
      }
    }
  }

  void RunPart(const Head& head, int64_t part, float scale, float* memory) const {
    const int64_t score_stride = keys.padded_columns();
    const int64_t result_stride = values.padded_columns();
    float* const scores = memory;
    float* const results = scores + kBlockRows * score_stride;
    float* const packed_keys = results + kBlockRows * result_stride;
    float* const packed_values = packed_keys + keys.packed_floats();
    if (packs_) Pack(head, packed_keys, packed_values);

    const int64_t blocks = CeilDiv(queries, kBlockRows);
    for (int64_t block = blocks * part / parts_; block < blocks * (part + 1) / parts_; ++block) {
      if (IsTaskCancelled()) return;
      const int64_t first = block * kBlockRows;
      const int64_t rows = std::min(kBlockRows, queries - first);
      const float* query = head.query + first * RowStride(kQuery);
      if (packs_) {
        Multiply({query, rows, keys.depth(), RowStride(kQuery)}, keys, packed_keys, scores);
      } else {
        for (int64_t row = 0; row < rows; ++row) {
          kernels_->dot_rows({head.key, keys.columns(), keys.depth(), RowStride(kKey)},
                             query + row * RowStride(kQuery), scores + row * score_stride);
        }
      }

      std::array<float, kBlockRows> sums;
      ToPowers(head, first, {scores, rows, keys.columns(), score_stride, scale}, sums.data());

      if (packs_) {
        Multiply({scores, rows, values.depth(), score_stride}, values, packed_values, results);
      } else {
        for (int64_t row = 0; row < rows; ++row) {
          kernels_->weigh_rows({head.value, values.depth(), values.columns(), RowStride(kValue)},
                               scores + row * score_stride, results + row * result_stride);
        }
      }
      Store({results, rows, values.columns(), result_stride}, sums.data(),
            head.out + first * RowStride(kOut));
    }
  }

  // Turns the scores of the queries from `first` on into weights that are not yet divided by
  // `sums`.
  void ToPowers(const Head& head, int64_t first, ScoreBlock block, float* sums) const {
    if (head.mask != nullptr) {
      kernels_->hide(block, {head.mask + first * RowStride(kMask), RowStride(kMask),
                             strides_[kMask].back() == 1, op_.mask_marks_hidden, op_.fill});
      block.scale = 1;
    }
    block.bias = Advanced(head.bias, first * RowStride(kBias));
    block.bias_stride = RowStride(kBias);
    block.bias_is_per_key = strides_[kBias].back() == 1;
    kernels_->exponentiate(block, sums);
    for (int64_t row = 0; row < block.rows && op_.nan_to_zero; ++row) {
      if (!std::isnan(sums[row])) continue;
      std::fill_n(block.scores + row * block.stride, block.stride, 0.0f);
      sums[row] = 1;
    }
  }

  void Store(const Rows& results, const float* sums, float* out) const {
    const int64_t step = strides_[kOut].back();
    if (step == 1) return kernels_->divide(results, sums, out, RowStride(kOut));
    for (int64_t row = 0; row < results.count; ++row) {
      const float factor = 1 / sums[row];
      for (int64_t i = 0; i < results.length; ++i)
        out[row * RowStride(kOut) + i * step] = results.data[row * results.stride + i] * factor;
    }
  }

  Attention op_;
  const AttentionKernels* kernels_;
  int64_t heads_;      // All leading axes together.
  int64_t parts_ = 1;  // Into which each head's queries are cut.
  bool packs_ = true;
  std::array<Dims, kOut + 1> strides_;  // Broadcast to the rank of the scores.
};

// The output lies in memory as the query does, which makes joining the heads a view.
const Register<Attention> kFused({
    .name = "fused",
    .decline = DeclineUnlessFloat32,
    .input_layout = [](const Problem&,
                       int input) { return input == kKey ? Layout::kAny : Layout::kUnitInner; },
    .workspace =
        [](const Problem& problem) {
          return CheckedMul(Geometry(problem).thread_floats(),
                            problem.handle.threads * int64_t{sizeof(float)});
        },
    .prepare = [](const Problem& problem) -> Kernel { return FusedAttention(problem); },
});

}  // namespace
}  // namespace relite::cpu
