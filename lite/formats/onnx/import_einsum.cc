// Einsum, as views, sums and matrix products. The operands are multiplied from left to right.
#include "dnn/ops/matmul.h"
#include "dnn/ops/reduce.h"
#include "dnn/ops/reshape.h"
#include "dnn/ops/slice.h"
#include "lite/formats/onnx/expansions.h"

namespace relite::onnx {
namespace {

// A character for each axis: the equation's letters, and for the axes of an ellipsis the codes
// 1, 2, ... counted from the last, so that they line up as in broadcasting.
using Labels = std::string;

constexpr std::string_view kEllipsis = "...";

struct Term {
  ValueId value;
  Labels labels;
};

bool Has(const Labels& labels, char label) { return labels.find(label) != Labels::npos; }
int64_t AxisOf(const Labels& labels, char label) {
  return static_cast<int64_t>(labels.find(label));
}

Labels Among(Labels labels, const Labels& wanted) {
  std::erase_if(labels, [&](char label) { return !Has(wanted, label); });
  return labels;
}

Labels Except(Labels labels, const Labels& unwanted) {
  std::erase_if(labels, [&](char label) { return Has(unwanted, label); });
  return labels;
}

// Reads one operand's part of the equation, in which an ellipsis stands for `spread` axes.
Labels ReadLabels(std::string_view text, int64_t spread) {
  Labels labels;
  const size_t ellipsis = text.find(kEllipsis);
  for (size_t i = 0; i < text.size(); ++i) {
    if (i == ellipsis) {
      for (int64_t code = spread; code > 0; --code) labels += static_cast<char>(code);
      i += kEllipsis.size() - 1;
      continue;
    }
    Require(('a' <= text[i] && text[i] <= 'z') || ('A' <= text[i] && text[i] <= 'Z'), Quoted(text),
            " is not a list of subscripts");
    labels += text[i];
  }
  return labels;
}

Term ReadTerm(Source& node, std::string_view text, ValueId value) {
  const bool has_ellipsis = text.find(kEllipsis) != std::string_view::npos;
  const int64_t letters = std::ssize(ReadLabels(text, 0));
  const Labels labels = ReadLabels(text, has_ellipsis ? node.Rank(value) - letters : 0);
  const int rank = Dims::Filled(std::ssize(labels), 0).size();
  if (node.type(value).ranked) {
    Require(rank == node.Rank(value), Quoted(text), " does not suit ", node.type(value));
    return {value, labels};
  }
  // This checks the rank during the run, and makes it known from here on.
  if (rank == 0) return {node.ReshapeTo({}, value), labels};
  return {node.Add(Transpose{RowMajorOrder(rank)}, {value}), labels};
}

// The labels of the result. Without an arrow they are those of the ellipsis, and then the letters
// that occur once, sorted.
Labels ReadResult(std::optional<std::string_view> text, const Labels& all) {
  int64_t spread = 0;
  Labels single;
  for (const char label : all) {
    if (label <= kMaxRank) spread = std::max<int64_t>(spread, label);
  }
  for (char letter = 'A'; letter <= 'z'; ++letter) {
    if (std::ranges::count(all, letter) == 1) single += letter;
  }
  if (!text) return ReadLabels(kEllipsis, spread) + single;
  Labels result = ReadLabels(*text, spread);
  for (const char label : result) {
    Require(Has(all, label) && std::ranges::count(result, label) == 1, "the result ", Quoted(*text),
            " repeats a subscript or has one of its own");
  }
  return result;
}

Term TakeDiagonals(Source& node, Term term) {
  for (int64_t axis = std::ssize(term.labels) - 1; axis > 0; --axis) {
    const int64_t first = AxisOf(term.labels, term.labels[axis]);
    if (first == axis) continue;
    term.value = node.Add(Diagonal{{first, axis}}, {term.value});
    term.labels.erase(axis, 1);
  }
  return term;
}

Term SumAllBut(Source& node, const Term& term, const Labels& kept) {
  Reduce sum = {.keep_dims = false};
  for (const char label : Except(term.labels, kept)) sum.axes.push_back(AxisOf(term.labels, label));
  if (sum.axes.empty()) return term;
  return {node.Add(sum, {term.value}), Among(term.labels, kept)};
}

// The term with its axes in the given order, and an extent of 1 for each label that it lacks.
ValueId Arranged(Source& node, const Term& term, const Labels& order) {
  Transpose transpose;
  Unsqueeze unsqueeze;
  for (const char label : order) {
    if (Has(term.labels, label)) {
      transpose.order.push_back(AxisOf(term.labels, label));
    } else {
      unsqueeze.axes.push_back(AxisOf(order, label));
    }
  }
  ValueId x = term.value;
  if (!std::ranges::is_sorted(transpose.order)) x = node.Add(transpose, {x});
  return unsqueeze.axes.empty() ? x : node.Add(unsqueeze, {x});
}

// Stretches the last `count` axes of x where it has an extent of 1 and `other` has not.
ValueId Stretched(Source& node, ValueId x, ValueId other, int count) {
  const Shape last = {.begin = -count};
  const Dims own = last.Extents(node.type(x).shape);
  const Dims theirs = last.Extents(node.type(other).shape);
  for (int i = 0; i < count; ++i) {
    Require(MayEqual(own[i], theirs[i]) || own[i] == 1 || theirs[i] == 1,
            "one subscript stands for the extents ", own[i], " and ", theirs[i]);
  }
  if (!own.contains(kUnknown) && !own.contains(1)) {
    // Flattening would hide extents that differ but have the same product.
    if (count == 1 || !theirs.contains(kUnknown)) return x;
  }
  return node.Add(Broadcast{}, {x, ExtentsOf(node, other, -count)});
}

// Merges the `free` axes that follow the batch into one, and all later axes into another.
ValueId AsMatrices(Source& node, ValueId x, int64_t batch, int64_t free) {
  if (free == 1 && node.Rank(x) == batch + 2) return x;
  const Reduce product = {Reduce::Mode::kProduct};
  const ValueId rows = node.Add(product, {ExtentsOf(node, x, batch, batch + free)});
  const ValueId depth = node.Add(product, {ExtentsOf(node, x, batch + free)});
  return node.Add(Reshape{}, {x, node.Add(Concat{}, {ExtentsOf(node, x, 0, batch), rows, depth})});
}

// Multiplies two terms, and sums over the labels that they share and nothing later needs.
Term Contract(Source& node, const Term& left, const Term& right, const Labels& needed) {
  const Labels shared = Among(left.labels, right.labels);
  const Labels batch = Among(shared, needed);
  const Labels summed = Except(shared, needed);
  const Labels rows = Except(left.labels, shared);
  const Labels columns = Except(right.labels, shared);
  if (summed.empty()) {
    const Labels all = left.labels + columns;
    return {
        node.Apply(Elemwise::Mode::kMul, {Arranged(node, left, all), Arranged(node, right, all)}),
        all};
  }

  const auto depth_axes = static_cast<int>(summed.size());
  const ValueId given_a = Arranged(node, left, batch + rows + summed);
  const ValueId given_b = Arranged(node, right, batch + columns + summed);
  const ValueId a = Stretched(node, given_a, given_b, depth_axes);
  const ValueId b = Stretched(node, given_b, given_a, depth_axes);
  const int64_t first = std::ssize(batch);
  ValueId product =
      node.Add(MatMul{.transpose_b = true}, {AsMatrices(node, a, first, std::ssize(rows)),
                                             AsMatrices(node, b, first, std::ssize(columns))});
  if (rows.size() != 1 || columns.size() != 1) {
    const ValueId shape =
        node.Add(Concat{}, {ExtentsOf(node, product, 0, first),
                            ExtentsOf(node, given_a, first, first + std::ssize(rows)),
                            ExtentsOf(node, given_b, first, first + std::ssize(columns))});
    product = node.Add(Reshape{}, {product, shape});
  }
  return {product, batch + rows + columns};
}

Outputs ImportEinsum(Source& node) {
  const std::optional<std::string_view> given = node.String("equation");
  Require(given.has_value(), "attribute equation is missing");
  std::string equation(*given);
  std::erase(equation, ' ');
  const size_t arrow = equation.find("->");
  std::string_view operands = std::string_view(equation).substr(0, arrow);
  const std::vector<ValueId> inputs = node.Inputs();
  Require(std::ranges::count(operands, ',') + 1 == std::ssize(inputs), "the equation ",
          Quoted(equation), " does not have ", inputs.size(), " operands");

  std::vector<Term> terms;
  Labels all;
  for (const ValueId input : inputs) {
    const std::string_view text = operands.substr(0, operands.find(','));
    operands.remove_prefix(std::min(text.size() + 1, operands.size()));
    const Term term = ReadTerm(node, text, input);
    all += term.labels;
    terms.push_back(TakeDiagonals(node, term));
  }
  const Labels result = ReadResult(
      arrow == std::string::npos ? std::nullopt
                                 : std::optional(std::string_view(equation).substr(arrow + 2)),
      all);

  // What the result and the terms after each one need.
  std::vector<Labels> needed(terms.size(), result);
  for (size_t i = terms.size() - 1; i > 0; --i)
    needed[i - 1] = needed[i] + Except(terms[i].labels, needed[i]);
  Term total = SumAllBut(node, terms[0], needed[0]);
  for (size_t i = 1; i < terms.size(); ++i)
    total = Contract(node, total, SumAllBut(node, terms[i], needed[i] + total.labels), needed[i]);
  return {Arranged(node, total, result)};
}

const Importers kFamily = {{"Einsum", ImportEinsum}};

}  // namespace
}  // namespace relite::onnx
