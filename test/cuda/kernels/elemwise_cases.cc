#include <cmath>

#include "dnn/naive/evaluate.h"
#include "dnn/ops/elemwise.h"
#include "dnn/ops/slice.h"
#include "test/cuda/kernels/cases.h"
#include "test/dnn/case_parts.h"

namespace relite::test {
namespace {

using Mode = Elemwise::Mode;

Tensor As(DType dtype, const Tensor& tensor) {
  return naive::Compute(Cast{dtype}, std::vector{tensor});
}

template <typename T>
Tensor VectorOf(DType dtype, const std::vector<T>& values) {
  return Tensor::FromBytes({dtype, {std::ssize(values)}}, std::as_bytes(std::span(values)));
}

// Every pair of values meets when these lie along different axes.
Tensor Along(int axis, int rank, const Tensor& vector) {
  Dims shape = Dims::Filled(rank, 1);
  shape[axis] = vector.count();
  return vector.Reshaped(shape);
}

std::vector<DType> AllDTypes() {
  std::vector<DType> dtypes(EnumNames(DType{}).size());
  for (size_t i = 0; i < dtypes.size(); ++i) dtypes[i] = static_cast<DType>(i);
  return dtypes;
}

// The ends of every width. None narrows to 0, so all can divide.
Tensor EdgeIntegers(DType dtype) {
  if (dtype == DType::kBool) return VectorOf<uint8_t>(dtype, {0, 1, 2, 255});
  const int64_t top_bit = static_cast<int64_t>(uint64_t{1} << (8 * SizeOf(dtype) - 1));
  // The last is rounded differently on its way to float32 if it passes through float64.
  return As(dtype, VectorOf<int64_t>(DType::kI64,
                                     {1, -1, 2, -2, 3, -7, 100, 2049, 65519, top_bit, ~top_bit,
                                      (int64_t{1} << 60) + (int64_t{1} << 36) + 1}));
}

Tensor EdgeReals(DType dtype, bool with_nan) {
  std::vector<double> values = {0,      -0.0,  0.6,   -0.6,    2.5,       -3.5,      255.9,
                                -129,   65519, 65520, 3e9,     -3e9,      0x1p63,    -0x1p63,
                                0x1p64, -1e30, 1e300, 0x1p-20, kInfinity, -kInfinity};
  // Ties of float16 and bfloat16, and values that only rounding twice would make ties.
  for (const double value : {1 + 0x1p-11, 1 + 0x3p-11, 1 + 0x1p-8, 1 + 0x3p-8})
    values.insert(values.end(), {value, value + 0x1p-40, -value + 0x1p-40});
  if (with_nan) values.push_back(kNan);
  return As(dtype, VectorOf(DType::kF64, values));
}

}  // namespace

std::vector<Case> WideCopyCases() {
  Random random(21);
  std::vector<Case> cases;
  const auto add = [&](std::string purpose, const Op& op, std::vector<Input> inputs,
                       const Dims& output_order = {}) {
    cases.push_back({std::move(purpose), op, std::move(inputs), {"words"}, {}, output_order});
  };
  for (const DType dtype : {DType::kU8, DType::kI16, DType::kI32, DType::kI64}) {
    const auto bytes = [&](const Dims& shape) { return Input{random.Bytes({dtype, shape})}; };
    for (const int64_t length : {2, 12, 24, 48}) add("rows", Copy{}, {bytes({5, length})});
    add("ragged tiles", Copy{}, {bytes({2, 45, 7, 10})}, {0, 2, 3, 1});
    add("twelve axes", Copy{}, {bytes(Dims::Filled(kMaxRank, 2))}, random.Permutation(kMaxRank));
    add("parts", Concat{1}, {bytes({3, 16, 9}), bytes({3, 0, 9}), bytes({3, 5, 9})});
    add("turned parts", Concat{1}, {bytes({3, 16, 9}), bytes({3, 9, 9})}, {0, 2, 1});
    for (const DType index_type : {DType::kI8, DType::kI32, DType::kI64, DType::kU16}) {
      const int64_t last = IsUnsigned(index_type) ? 4 : -1;
      const Tensor indices =
          As(index_type,
             Tensor::FromInts({2, 3}, Dims{0, last, 3, 4, 3, IsUnsigned(index_type) ? 0 : -5}));
      for (const int64_t axis : {0, 1, -1})
        add("indices", Gather{axis}, {bytes({5, 5, axis < 0 ? 5 : 16}), {indices}});
    }
    add("one index", Gather{1}, {bytes({4, 3, 6}), {Tensor::FromInts({}, Dims{2})}});
  }
  return cases;
}

std::vector<Case> CastCases() {
  std::vector<Case> cases;
  for (const DType from : AllDTypes()) {
    for (const DType to : AllDTypes()) {
      // A NaN's payload is the device's choice, and float64 results are compared by their bits.
      const Tensor x = IsFloat(from) ? EdgeReals(from, to != DType::kF64) : EdgeIntegers(from);
      cases.push_back({StrCat("from ", from), Cast{to}, {{x}}, {"any_type"}, 0});
    }
  }
  Random random(22);
  for (const DType from : {DType::kF32, DType::kF16, DType::kU8}) {
    const Tensor x = As(from, random.Floats({2, 12, 5, 8}, 0, 255));
    for (const DType to : {DType::kF32, DType::kF16}) {
      for (const Dims& order : {Dims{0, 1, 2, 3}, Dims{0, 2, 3, 1}})
        cases.push_back({"an image", Cast{to}, {{x}}, {"any_type", "quads"}, 0, order});
    }
  }
  return cases;
}

std::vector<Case> OtherModeCases() {
  Random random(23);
  const Tensor specials =
      VectorOf<float>(DType::kF32, {0, 1, -1, 0.1f, -2.5f, 3, 1e6f, kInfinity, -kInfinity, kNan});
  std::vector<Case> cases;
  for (const Mode mode :
       {Mode::kRound, Mode::kExpm1, Mode::kLog1p, Mode::kSoftplus,  Mode::kAsin,     Mode::kAcos,
        Mode::kAtan,  Mode::kSinh,  Mode::kCosh,  Mode::kAsinh,     Mode::kAcosh,    Mode::kAtanh,
        Mode::kTan,   Mode::kLog,   Mode::kSin,   Mode::kCos,       Mode::kFloorDiv, Mode::kMod,
        Mode::kFmod,  Mode::kPow,   Mode::kLess,  Mode::kLessEqual, Mode::kEqual}) {
    const Elemwise op = {mode};
    Case ordinary = {"ordinary", op, {}, {"quads"}, 1e-30};
    Case special = {"special values", op, {}, {"quads"}, 1e-30};
    for (int i = 0; i < op.InputCount(); ++i) {
      ordinary.inputs.push_back({random.Floats({5, 36}, -3, 3)});
      special.inputs.push_back({Along(i, op.InputCount(), specials)});
    }
    cases.insert(cases.end(), {ordinary, special});
  }
  for (const Dims& shape : {Dims{6, 20}, Dims{6, 1}, Dims{20}}) {
    const Tensor condition = As(DType::kI8, random.Floats(shape, -3, 3));
    cases.push_back(
        {"any byte but 0 is true",
         Elemwise{Mode::kSelect},
         {{Tensor::FromBytes({DType::kBool, shape},
                             {condition.data(), static_cast<size_t>(condition.count())})},
          {With(random.Floats({6, 20}), 7, kNan)},
          {random.Floats({20})}},
         {"quads"}});
  }
  return cases;
}

std::vector<Case> IntegerCases() {
  std::vector<Case> cases;
  for (const DType dtype : AllDTypes()) {
    if (IsFloat(dtype)) continue;
    for (size_t index = 0; index < EnumNames(Mode{}).size(); ++index) {
      const auto mode = static_cast<Mode>(index);
      const bool logical = mode == Mode::kNot || (Mode::kAnd <= mode && mode <= Mode::kXor);
      const bool compares = Mode::kLess <= mode && mode <= Mode::kEqual;
      const bool any_type = compares || mode == Mode::kIdentity || mode == Mode::kSelect;
      if (Mode::kExp <= mode && mode <= Mode::kCos) continue;
      if (!any_type && logical != (dtype == DType::kBool)) continue;
      Case test_case = {ToString(dtype), Elemwise{mode}, {}, {"integers"}};
      for (int i = 0; i < Elemwise{mode}.InputCount(); ++i) {
        const bool is_condition = mode == Mode::kSelect && i == 0;
        test_case.inputs.push_back(
            {Along(i % 3, 3, EdgeIntegers(is_condition ? DType::kBool : dtype))});
      }
      cases.push_back(test_case);
      if (mode != Mode::kAdd) continue;
      test_case.op = Elemwise{mode, {Activation::Kind::kRelu}};  // It sees the wrapped sum.
      cases.push_back(test_case);
    }
  }
  return cases;
}

std::vector<Case> ChainCases() {
  Random random(24);
  const Dims image = {2, 8, 5, 3};
  const Dims channel = {1, 8, 1, 1};
  std::vector<Case> cases;
  for (int i = 0; i < 40; ++i) {
    const Dims order = random.Pick<Dims>({{0, 1, 2, 3}, {0, 2, 3, 1}});
    std::vector<Input> inputs = {{random.Floats(image), false, order}};
    while (std::ssize(inputs) <= i % ElemwiseChain::kMostInputs)
      inputs.push_back({random.Floats(random.Pick<Dims>({image, channel, {}, {3}})), false, order});
    ElemwiseChain chain;
    for (int64_t links = random.Int(1, ElemwiseChain::kMostLinks); links > 0; --links) {
      ElemwiseChain::Link link = {{random.Pick({Mode::kNegate, Mode::kSub, Mode::kMul, Mode::kMax,
                                                Mode::kMulAdd, Mode::kMulAdd4}),
                                   AnyActivation(random)}};
      for (int& source : link.sources)
        source = static_cast<int>(random.Int(0, std::ssize(inputs) - 1));
      if (!chain.links.empty())
        link.sources[random.Int(0, link.op.InputCount() - 1)] = ElemwiseChain::kPrevious;
      chain.links.push_back(link);
    }
    // Each link rounds a value of about 1.
    cases.push_back({StrCat("random ", i), chain, inputs, {"quads"}, chain.links.size()});
  }
  for (const DType dtype : {DType::kF32, DType::kF16}) {
    for (const Dims& order : {Dims{0, 1, 2, 3}, Dims{0, 2, 3, 1}}) {
      cases.push_back({"statistics in float32",
                       BatchNorm{0.01f},
                       {{As(dtype, random.Floats(image)), false, order},
                        {random.Floats(channel)},
                        {random.Floats(channel)},
                        {random.Floats(channel)},
                        {random.Floats(channel, 0, 2)}},
                       {"quads"}});
    }
  }
  return cases;
}

}  // namespace relite::test
