// Scan, as a Loop whose body gathers its own items.
#include <limits>

#include "dnn/ops/reshape.h"
#include "dnn/ops/slice.h"
#include "lite/formats/onnx/bodies.h"
#include "lite/formats/onnx/source.h"

namespace relite::onnx {
namespace {

using Mode = Elemwise::Mode;

struct Walk {
  int64_t axis = 0;
  bool backward = false;
};

struct Scan {
  const GraphMessage& body;
  std::string name;
  std::vector<ValueId> states;
  std::vector<ValueId> sequences;
  std::vector<Walk> walks;  // One per sequence.
};

std::vector<int64_t> ListOf(Source& node, std::string_view name, size_t count) {
  std::vector<int64_t> list = node.Ints(name).value_or(std::vector<int64_t>(count));
  Require(list.size() == count, "attribute ", name, " must have ", count, " entries");
  return list;
}

// `axes` is empty where the operator has no such attribute.
std::vector<Walk> WalksOf(Source& node, std::string_view axes, std::string_view directions,
                          size_t count) {
  std::vector<Walk> walks;
  for (const int64_t direction : ListOf(node, directions, count)) {
    if (direction != 0 && direction != 1) Unsupported(directions, " = ", direction);
    walks.push_back({.backward = direction == 1});
  }
  if (axes.empty()) return walks;
  const std::vector<int64_t> list = ListOf(node, axes, count);
  for (size_t i = 0; i < count; ++i) walks[i].axis = list[i];
  return walks;
}

ValueId Integer(NodeBuilder& builder, int64_t value) {
  return builder.Constant(Tensor::FromInts({}, std::span(&value, 1)));
}

// As a vector of one element.
ValueId ExtentOf(NodeBuilder& builder, ValueId x, int64_t axis) {
  if (const TensorType type = builder.type(x); type.ranked) {
    const int64_t extent = type.shape[NormalizeAxis(axis, type.rank())];
    if (extent != kUnknown) return builder.IntVector({extent});
  }
  return builder.Add(Gather{}, {builder.Add(Shape{}, {x}), builder.IntVector({axis})});
}

// Either of two extents, by way of a Reshape that fails unless they are equal.
ValueId Agreed(NodeBuilder& builder, ValueId a, ValueId b) {
  const ValueId row = builder.Add(Broadcast{}, {Integer(builder, 0), a});
  return builder.Add(Shape{}, {builder.Add(Reshape{}, {row, b})});
}

ValueId CommonLength(NodeBuilder& builder, const Scan& scan, int64_t first_axis) {
  ValueId length = kNoValue;
  for (size_t i = 0; i < scan.sequences.size(); ++i) {
    const ValueId extent = ExtentOf(builder, scan.sequences[i], first_axis + scan.walks[i].axis);
    length = i == 0 ? extent : Agreed(builder, length, extent);
  }
  return length;
}

// Returns the last states, then the stacked outputs in the order of the trips.
Outputs AddScan(Scope& scope, const Scan& scan, ValueId length) {
  const ValueId trips = NodeBuilder(scope.graph(), scan.name).ReshapeTo({}, length);
  return AddLoop(scope, scan.name, {trips, kNoValue, scan.states}, [&](const Trip& trip) {
    NodeBuilder builder(trip.body.graph(), scan.name);
    std::vector<ValueId> arguments = trip.carried;
    for (size_t i = 0; i < scan.sequences.size(); ++i) {
      ValueId index = trip.number;
      if (scan.walks[i].backward) {
        const ValueId done = builder.Apply(Mode::kAdd, {index, Integer(builder, 1)});
        index = builder.Apply(Mode::kSub, {trip.body.Capture(trips), done});
      }
      const ValueId sequence = trip.body.Capture(scan.sequences[i]);
      arguments.push_back(builder.Add(Gather{scan.walks[i].axis}, {sequence, index}));
    }
    Outputs results = trip.scope.ImportBody(scan.body, arguments);
    results.insert(results.begin(), trip.condition);
    return results;
  });
}

ValueId Arranged(NodeBuilder& builder, ValueId stacked, const Walk& walk) {
  if (walk.backward) {
    const ValueId last = builder.IntVector({-1});
    const ValueId end = builder.IntVector({std::numeric_limits<int64_t>::min()});
    stacked = builder.Add(Slice{}, {stacked, last, end, builder.IntVector({0}), last});
  }
  if (walk.axis == 0) return stacked;
  const int rank = builder.Rank(stacked);
  Dims order = RowMajorOrder(rank);
  std::rotate(order.begin(), order.begin() + 1, order.begin() + 1 + NormalizeAxis(walk.axis, rank));
  return builder.Add(Transpose{order}, {stacked});
}

ValueId WithZeroRows(NodeBuilder& builder, ValueId x, ValueId rows) {
  const ValueId shape = builder.Add(Concat{}, {rows, builder.Add(Shape{.begin = 1}, {x})});
  return builder.Add(Concat{}, {x, builder.Add(Broadcast{}, {builder.ScalarLike(x, 0), shape})});
}

// In opset 8 everything has a leading batch axis. An outer loop scans each entry, up to its own
// length if `lengths` gives one, and fills the rest of its outputs with zeros.
Outputs AddBatchedScan(Source& node, const Scan& scan, ValueId lengths) {
  const ValueId longest = CommonLength(node, scan, 1);
  ValueId batch = ExtentOf(node, scan.sequences.front(), 0);
  for (const auto& values : {scan.states, scan.sequences, {lengths}}) {
    for (const ValueId x : values) {
      if (x != kNoValue) batch = Agreed(node, batch, ExtentOf(node, x, 0));
    }
  }
  return AddLoop(node.scope(), scan.name, {batch}, [&](const Trip& trip) {
    NodeBuilder builder(trip.body.graph(), scan.name);
    const auto entry_of = [&](ValueId x) {
      return builder.Add(Gather{}, {trip.body.Capture(x), trip.number});
    };
    Scan entry = scan;
    std::ranges::transform(scan.states, entry.states.begin(), entry_of);
    std::ranges::transform(scan.sequences, entry.sequences.begin(), entry_of);
    const ValueId full = trip.body.Capture(longest);
    const ValueId length = lengths == kNoValue ? full : entry_of(lengths);
    Outputs results = AddScan(trip.scope, entry, length);
    if (lengths != kNoValue && !IsRefused(results)) {
      const ValueId missing = builder.Apply(Mode::kSub, {full, length});
      for (size_t i = scan.states.size(); i < results.size(); ++i)
        results[i] = WithZeroRows(builder, results[i], missing);
    }
    results.insert(results.begin(), trip.condition);
    return results;
  });
}

Outputs ImportScan(Source& node) {
  const bool batched = node.opset() < 9;
  Scan scan = {node.RequiredGraph("body"), node.name()};
  for (size_t i = batched ? 1 : 0; i < node.input_count(); ++i)
    scan.states.push_back(node.Input(i));
  const int64_t count = node.RequiredInt("num_scan_inputs");
  Require(0 < count && count <= std::ssize(scan.states), "num_scan_inputs is ", count, " of ",
          scan.states.size(), " inputs");
  scan.sequences.assign(scan.states.end() - count, scan.states.end());
  scan.states.resize(scan.states.size() - count);
  const size_t states = scan.states.size();
  const size_t total = scan.body.outputs.size();
  Require(states <= total && node.output_count() <= total, "the body has only ", total, " outputs");

  Outputs outputs;
  std::vector<Walk> output_walks(total - states);
  if (batched) {
    scan.walks = WalksOf(node, {}, "directions", count);
    outputs = AddBatchedScan(node, scan, node.OptionalInput(0));
  } else {
    scan.walks = WalksOf(node, "scan_input_axes", "scan_input_directions", count);
    output_walks = WalksOf(node, "scan_output_axes", "scan_output_directions", total - states);
    outputs = AddScan(node.scope(), scan, CommonLength(node, scan, 0));
  }
  if (IsRefused(outputs)) {
    outputs.assign(total, kRefused);
    return outputs;
  }
  for (size_t i = states; i < total; ++i)
    outputs[i] = Arranged(node, outputs[i], output_walks[i - states]);
  return outputs;
}

const Importers kFamily = {{"Scan", ImportScan}};

}  // namespace
}  // namespace relite::onnx
