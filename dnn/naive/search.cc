#include "dnn/ops/search.h"

#include <bit>
#include <numeric>

#include "dnn/core/work.h"
#include "dnn/naive/reference.h"

namespace relite::naive {
namespace {

// Integers in the order of the input's elements, so that one sort serves every type.
std::vector<int64_t> SortKeys(const Call& call, int input) {
  const DType dtype = call.inputs[input].dtype;
  if (!IsFloat(dtype)) {
    std::vector<int64_t> keys = call.Read<int64_t>(input);
    if (dtype == DType::kU64) {
      for (int64_t& key : keys) key ^= INT64_MIN;
    }
    return keys;
  }
  std::vector<int64_t> keys;
  keys.reserve(call.inputs[input].count());
  for (const double value : call.Read<double>(input)) {
    const auto magnitude = std::bit_cast<int64_t>(std::abs(value));
    keys.push_back(std::isnan(value) ? INT64_MAX : value < 0 ? -magnitude : magnitude);
  }
  return keys;
}

// Fills the rest of the output with zeros.
void WritePadded(const Call& call, int output, std::vector<int64_t> values) {
  values.resize(call.outputs[output].count());
  Store(values, call.outputs[output], call.args.output<void>(output));
}

void WriteCount(const Call& call, int64_t count) {
  *call.args.output<int64_t>(call.outputs.size() - 1) = count;
}

// The extents before, of and after an axis.
std::array<int64_t, 3> AroundAxis(const Dims& shape, int64_t given) {
  const int axis = NormalizeAxis(given, shape.size());
  return {ElementCount(shape.Sub(0, axis)), shape[axis],
          ElementCount(shape.Sub(axis + 1, shape.size()))};
}

void RunTopK(const Call& call) {
  const auto& op = call.op.Get<TopK>();
  const auto [outer, extent, inner] = AroundAxis(call.inputs[0].shape, op.axis);
  std::vector<Operand> known(call.inputs.begin(), call.inputs.end());
  if (call.inputs.has(1)) known[1].value = Tensor::FromInts({call.Read<int64_t>(1)[0]});
  const auto [k, smallest, last_wins] = op.ChoiceFor(known);
  const int64_t given = op.kth_only ? 1 : k;
  const std::vector<int64_t> keys = SortKeys(call, 0);
  std::vector<int64_t> positions(call.outputs[0].count());
  std::vector<int64_t> sources(positions.size());
  std::vector<std::pair<int64_t, int64_t>> line(extent);  // Each element's rank and position.
  for (int64_t row = 0; row < outer * inner; ++row) {
    const int64_t x_start = row / inner * extent * inner + row % inner;
    const int64_t y_start = row / inner * given * inner + row % inner;
    for (int64_t i = 0; i < extent; ++i) {
      const int64_t key = keys[x_start + i * inner];
      line[i] = {smallest ? key : ~key, last_wins ? -i : i};
    }
    std::partial_sort(line.begin(), line.begin() + k, line.end());
    for (int64_t i = 0; i < given; ++i) {
      const int64_t position = std::abs(line[k - given + i].second);
      positions[y_start + i * inner] = position;
      sources[y_start + i * inner] = x_start + position * inner;
    }
  }
  VisitWide(call.inputs[0].dtype, [&]<typename T>(T) {
    const std::vector<T> x = call.Read<T>(0);
    std::vector<T> y(sources.size());
    for (size_t i = 0; i < y.size(); ++i) y[i] = x[sources[i]];
    call.Write(y);
  });
  WritePadded(call, 1, std::move(positions));
}

void RunNonZero(const Call& call) {
  const std::vector<double> x = call.Read<double>(0);
  std::vector<int64_t> places(call.outputs[0].count());
  auto value = x.begin();
  int64_t count = 0;
  ForEachIndex(call.inputs[0].shape, [&](const Dims& place) {
    if (*value++ == 0) return;
    for (int i = 0; i < place.size(); ++i) places[i * std::ssize(x) + count] = place[i];
    ++count;
  });
  call.Write(places);
  WriteCount(call, count);
}

void RunUnique(const Call& call) {
  const auto& op = call.op.Get<Unique>();
  const auto [outer, extent, inner] = AroundAxis(call.inputs[0].shape, op.axis);
  const std::vector<int64_t> keys = SortKeys(call, 0);
  const auto precedes = [&](int64_t a, int64_t b) {
    for (int64_t i = 0; i < outer * inner; ++i) {
      const int64_t* line = &keys[i / inner * extent * inner + i % inner];
      if (line[a * inner] != line[b * inner]) return line[a * inner] < line[b * inner];
    }
    return false;
  };
  std::vector<int64_t> order(extent);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, precedes);

  std::vector<int64_t> firsts;
  std::vector<int64_t> first_of(extent);
  for (const int64_t slab : order) {
    if (firsts.empty() || precedes(firsts.back(), slab)) firsts.push_back(slab);
    first_of[slab] = firsts.back();
  }
  if (!op.sorted) std::ranges::sort(firsts);

  std::vector<int64_t> group_of(extent);
  std::vector<int64_t> sizes(firsts.size());
  for (int64_t group = 0; group < std::ssize(firsts); ++group) group_of[firsts[group]] = group;
  for (int64_t slab = 0; slab < extent; ++slab) {
    group_of[slab] = group_of[first_of[slab]];
    ++sizes[group_of[slab]];
  }
  WriteCount(call, std::ssize(firsts));
  WritePadded(call, 0, std::move(firsts));
  WritePadded(call, 1, std::move(group_of));
  WritePadded(call, 2, std::move(sizes));
}

// In float32, the type of the threshold, so that an overlap which equals it does not exceed it.
struct Box {
  std::array<float, 2> low, high;

  static Box Of(const double* numbers, bool centered) {
    Box box = {};
    for (const int i : {0, 1}) {
      const auto a = static_cast<float>(numbers[i]);
      const auto b = static_cast<float>(numbers[2 + i]);
      box.low[i] = centered ? a - b / 2 : std::min(a, b);
      box.high[i] = centered ? a + b / 2 : std::max(a, b);
    }
    return box;
  }
  float Area() const { return (high[0] - low[0]) * (high[1] - low[1]); }
  float Intersection(const Box& other) const {
    float shared = 1;
    for (const int i : {0, 1}) {
      shared *= std::max(std::min(high[i], other.high[i]) - std::max(low[i], other.low[i]), 0.0f);
    }
    return shared;
  }
  float IntersectionOverUnion(const Box& other) const {
    const float shared = Intersection(other);
    return shared > 0 ? shared / (Area() + other.Area() - shared) : 0;
  }
};

void RunNonMaxSuppression(const Call& call) {
  using Nms = NonMaxSuppression;
  const Dims& shape = call.inputs[1].shape;
  const int64_t limit = call.Read<int64_t>(Nms::kLimitInput)[0];
  const double overlap =
      call.inputs.has(Nms::kOverlapInput) ? call.Read<double>(Nms::kOverlapInput)[0] : 0;
  Require(0 <= overlap && overlap <= 1, "the overlap threshold ", overlap, " is not in [0, 1]");
  const bool filters = call.inputs.has(Nms::kScoreInput);
  const double least_score = filters ? call.Read<double>(Nms::kScoreInput)[0] : 0;
  const std::vector<double> boxes = call.Read<double>(0);
  const std::vector<double> scores = call.Read<double>(1);
  const std::vector<int64_t> keys = SortKeys(call, 1);

  std::vector<int64_t> rows;
  std::vector<std::pair<int64_t, int64_t>> candidates;  // Each one's rank and box.
  std::vector<Box> kept;
  for (int64_t list = 0; !scores.empty() && list < shape[0] * shape[1]; ++list) {
    const int64_t batch = list / shape[1];
    candidates.clear();
    kept.clear();
    for (int64_t i = 0; i < shape[2]; ++i) {
      const int64_t at = list * shape[2] + i;
      if (!filters || scores[at] > least_score) candidates.emplace_back(~keys[at], i);
    }
    std::ranges::sort(candidates);
    for (const auto& [rank, i] : candidates) {
      if (std::ssize(kept) >= limit) break;
      const Box box = Box::Of(&boxes[(batch * shape[2] + i) * 4], call.op.Get<Nms>().centered);
      const auto hides = [&](const Box& other) {
        return box.IntersectionOverUnion(other) > overlap;
      };
      Spend(std::ssize(kept));
      if (std::ranges::any_of(kept, hides)) continue;
      kept.push_back(box);
      rows.insert(rows.end(), {batch, list % shape[1], i});
    }
  }
  WriteCount(call, std::ssize(rows) / 3);
  WritePadded(call, 0, std::move(rows));
}

void RunKeepBoxes(const Call& call) {
  const auto& op = call.op.Get<KeepBoxes>();
  const Dims& shape = call.inputs[0].shape;
  const std::vector<double> numbers = call.Read<double>(0);
  std::vector<int64_t> positions, counts;
  std::vector<Box> kept;
  for (int64_t list = 0; list < shape[0]; ++list) {
    kept.clear();
    for (int64_t i = 0; i < shape[1] && std::ssize(kept) < op.limit; ++i) {
      std::array<float, 4> corners;
      std::copy_n(&numbers[(list * shape[1] + i) * 4], 4, corners.begin());
      const Box box = {{corners[0], corners[1]}, {corners[2], corners[3]}};
      const auto hides = [&](const Box& other) {
        const float shared = box.Intersection(other);
        return shared > (box.Area() + other.Area() - shared) * op.overlap;
      };
      Spend(std::ssize(kept));
      if (std::ranges::any_of(kept, hides)) continue;
      kept.push_back(box);
      positions.push_back(i);
    }
    counts.push_back(std::ssize(kept));
    positions.resize((list + 1) * op.limit, kept.empty() ? 0 : positions.back());
  }
  WritePadded(call, 0, std::move(positions));
  WritePadded(call, 1, std::move(counts));
}

const Register<KeepBoxes> kKeepBoxes(Reference<RunKeepBoxes>());
const Register<TopK> kTopK(Reference<RunTopK>());
const Register<NonZero> kNonZero(Reference<RunNonZero>());
const Register<Unique> kUnique(Reference<RunUnique>());
const Register<NonMaxSuppression> kNonMaxSuppression(Reference<RunNonMaxSuppression>());

}  // namespace
}  // namespace relite::naive
