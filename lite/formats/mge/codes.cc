#include "lite/formats/mge/codes.h"

#include <cmath>
#include <numeric>

#include "dnn/ops/fake_quantize.h"
#include "dnn/ops/quantize.h"
#include "dnn/ops/quantized.h"
#include "lite/formats/mge/elemwise_modes.h"
#include "lite/formats/mge/tensors.h"

namespace relite::mge {
namespace {

using Mode = Elemwise::Mode;

bool IsByte(DType dtype) { return dtype == DType::kI8 || dtype == DType::kU8; }

// Each code at the position of its bits.
Tensor AllCodes(DType dtype) {
  Tensor codes({dtype, {256}});
  std::iota(codes.data<uint8_t>(), codes.data<uint8_t>() + 256, 0);
  return codes;
}

ValueId SaturateTo4Bits(Source& op, ValueId codes, const Coding& coding) {
  const auto [lowest, highest] = CodeRange(coding);
  const Tensor table = AllCodes(coding.dtype);
  for (uint8_t& bits : std::span(table.data<uint8_t>(), 256)) {
    const int32_t code = coding.dtype == DType::kI8 ? int32_t{static_cast<int8_t>(bits)} : bits;
    bits = static_cast<uint8_t>(std::clamp(code, lowest, highest));
  }
  return op.Add(Lookup{}, {codes, op.Constant(table)});
}

ValueId Convert(Source& op) {
  const auto& type = op.Params<fb::DType>();
  const std::optional<Coding> to = Coding::Of(type.type(), type.quantization());
  op.OutputForm().coding = to;
  if (to) return Recode(op, op.Input(0), op.InputForm(0).coding, *to);
  return op.CastTo(DTypeOf(type.type()), DecodeInput(op, 0));
}

// A quantized mode is named after the Elemwise mode that it applies to the real values.
std::optional<fb::ElemwiseMode> RealModeOf(fb::MultiTypeMode mode) {
  const std::string_view name = fb::EnumNameMultiTypeMode(mode);
  for (const fb::ElemwiseMode real : fb::EnumValuesElemwiseMode()) {
    if (name.starts_with('Q') && name.substr(1) == fb::EnumNameElemwiseMode(real)) return real;
  }
  return std::nullopt;
}

std::optional<QuantizedBinary::Mode> BinaryModeOf(fb::ElemwiseMode mode) {
  if (mode == fb::ElemwiseMode::ADD) return QuantizedBinary::Mode::kRealAdd;
  if (mode == fb::ElemwiseMode::FUSE_ADD_RELU) return QuantizedBinary::Mode::kRealAddRelu;
  if (mode == fb::ElemwiseMode::MUL) return QuantizedBinary::Mode::kRealMul;
  return std::nullopt;
}

ValueId ApplyToRealValues(Source& op, fb::ElemwiseMode mode) {
  const std::optional<Coding> y = StatedCoding(op);
  Require(y.has_value(), "a quantized mode needs a quantized result");
  const std::vector<ValueId> inputs = op.Inputs();
  const auto is_like_result = [&](size_t index) {
    return op.InputForm(index).coding && op.dtype(inputs[index]) == y->dtype;
  };
  if (const auto binary = BinaryModeOf(mode); binary && inputs.size() == 2 && IsByte(y->dtype) &&
                                              !y->has_4_bits && is_like_result(0) &&
                                              is_like_result(1)) {
    const Coding a = *op.InputForm(0).coding;
    const Coding b = *op.InputForm(1).coding;
    return op.Add(QuantizedBinary{*binary},
                  {inputs[0], ScaleOf(op, a), ZeroPointOf(op, a), inputs[1], ScaleOf(op, b),
                   ZeroPointOf(op, b), ScaleOf(op, *y), ZeroPointOf(op, *y)});
  }
  const bool is_table = inputs.size() == 1 && IsByte(op.dtype(inputs[0])) && IsByte(y->dtype);
  std::vector<ValueId> real = inputs;
  if (is_table) real[0] = op.Constant(AllCodes(op.dtype(inputs[0])));
  for (size_t i = 0; i < real.size(); ++i) real[i] = Decode(op, real[i], op.InputForm(i).coding);
  const ValueId codes = Encode(op, ApplyMode(op, mode, real), *y);
  return is_table ? op.Add(Lookup{}, {inputs[0], codes}) : codes;
}

// Sums and means are taken in int32, of the codes less their zero point.
ValueId ReduceCodes(Importers::Importer importer, Source& op, const Coding& x) {
  const auto& params = op.Params<fb::Reduce>();
  const bool stays_wide = params.data_type() >= fb::ReduceType::QUINT_I8xO32;
  if (!stays_wide && params.data_type() != fb::ReduceType::DEFAULT) {
    op.ReplaceInput(0, DecodeInput(op, 0));
    return importer(op).front();
  }
  const ValueId wide = op.CastTo(DType::kI32, op.Input(0));
  op.ReplaceInput(0, op.Apply(Mode::kSub, {wide, op.ScalarLike(wide, x.zero_point)}));
  const ValueId y = importer(op).front();
  const Coding sums = {.scale = x.scale};
  op.OutputForm().coding = stays_wide ? sums : x;
  return stays_wide ? y : Recode(op, y, sums, x);
}

// Null unless the operator gives codes that mean what those of an input do.
const Coding* InheritedCoding(Source& op) {
  const std::string_view name = op.stored().kind.name;
  if (name == "GetVarShape" || name == "Argmax" || name == "Argmin" || name == "NonZero")
    return nullptr;
  for (size_t i = 0; op.has_input(i); ++i) {
    if (const std::optional<Coding>& coding = op.InputForm(i).coding) return &*coding;
  }
  return nullptr;
}

Outputs Import(Importers::Importer importer, Source& op) {
  const std::string_view name = op.stored().kind.name;
  const std::optional<Coding> x = op.has_input(0) ? op.InputForm(0).coding : std::nullopt;
  if (name == "TypeCvt") {
    const auto& type = op.Params<fb::DType>();
    if (x || Coding::Of(type.type(), type.quantization())) return {Convert(op)};
  } else if (name == "ElemwiseMultiType") {
    if (const auto mode = RealModeOf(op.Params<fb::ElemwiseMultiType>().mode()))
      return {ApplyToRealValues(op, *mode)};
  } else if (name == "Reduce" && x) {
    return {ReduceCodes(importer, op, *x)};
  }
  Outputs outputs = importer(op);
  const Coding* inherited = InheritedCoding(op);
  const bool has_indices = name == "Argsort" || name == "TopK" || name == "CondTake";
  const size_t count = std::min<size_t>(outputs.size(), has_indices ? 1 : op.stored().output_count);
  for (size_t i = 0; inherited != nullptr && i < count; ++i) {
    if (outputs[i] != kNoValue && op.dtype(outputs[i]) == inherited->dtype &&
        !op.OutputForm(i).coding) {
      op.OutputForm(i).coding = *inherited;
    }
  }
  return outputs;
}

template <typename Params, FakeQuantize::Mode kMode>
Outputs ImportFakeQuantize(Source& op) {
  const auto& params = op.Params<Params>();
  std::vector<ValueId> inputs = op.Inputs();
  if (kMode == FakeQuantize::Mode::kLsq && inputs.size() == 4) inputs.pop_back();  // For training.
  return {op.Add(FakeQuantize{kMode, params.qmin(), params.qmax()}, inputs)};
}

const Importers kFamily = {
    {"FakeQuant", ImportFakeQuantize<fb::FakeQuant, FakeQuantize::Mode::kFakeQuant>},
    {"LSQ", ImportFakeQuantize<fb::Lsq, FakeQuantize::Mode::kLsq>},
    {"TQT", ImportFakeQuantize<fb::Tqt, FakeQuantize::Mode::kTqt>},
};

}  // namespace

std::optional<Coding> Coding::Of(std::optional<fb::ElementType> type,
                                 const fb::Quantization* quantization) {
  using enum fb::ElementType;
  const bool has_4_bits = type == QuantizedS4 || type == Quantized4Asymm;
  const bool has_zero_point = type == Quantized8Asymm || type == Quantized4Asymm;
  if (!type || (!has_4_bits && !has_zero_point && type != QuantizedS8 && type != QuantizedS16 &&
                type != QuantizedS32)) {
    return std::nullopt;
  }
  Require(quantization != nullptr, "a quantized type has no scale");
  const Coding coding = {DTypeOf(*type), quantization->scale(),
                         has_zero_point ? quantization->zero_point() : 0, has_4_bits};
  Require(coding.scale > 0 && std::isfinite(coding.scale), "a quantized type has the scale ",
          coding.scale);
  Require(!has_4_bits || coding.zero_point < 16, "a type of 4 bits has the zero point ",
          coding.zero_point);
  return coding;
}

Outputs ImportWithCodings(Importers::Importer importer, Source& op) {
  const Outputs outputs = Import(importer, op);
  const StoredOperator& stored = op.stored();
  for (size_t i = 0; i < std::min<size_t>(stored.tensors.size(), stored.output_count); ++i) {
    op.OutputForm(i).coding = Coding::Of(stored.tensors[i].type, stored.tensors[i].quantization);
  }
  if (stored.output_type) op.OutputForm().coding = StatedCoding(op);
  return outputs;
}

std::optional<Coding> StatedCoding(const Source& op) {
  return Coding::Of(op.stored().output_type, op.stored().output_quantization);
}

ValueId ScaleOf(Source& op, const Coding& coding) {
  return op.Constant(Tensor::FromFloats({}, {&coding.scale, 1}));
}

ValueId ZeroPointOf(Source& op, const Coding& coding) {
  const int64_t zero_point = coding.zero_point;
  return op.CastTo(coding.dtype, op.Constant(Tensor::FromInts({}, {&zero_point, 1})));
}

ValueId Decode(Source& op, ValueId codes, const std::optional<Coding>& coding) {
  if (!coding) return op.CastTo(DType::kF32, codes);
  if (IsByte(coding->dtype))
    return op.Add(Dequantize{}, {codes, ScaleOf(op, *coding), ZeroPointOf(op, *coding)});
  // An integer product takes these two into its epilogue.
  return op.Apply(Mode::kMul, {op.CastTo(DType::kF32, codes), ScaleOf(op, *coding)});
}

ValueId DecodeInput(Source& op, size_t index) {
  return Decode(op, op.Input(index), op.InputForm(index).coding);
}

ValueId Encode(Source& op, ValueId real, const Coding& coding) {
  const ValueId codes = op.Add(Quantize{.to = coding.dtype, .halves_away = true},
                               {real, ScaleOf(op, coding), ZeroPointOf(op, coding)});
  return coding.has_4_bits ? SaturateTo4Bits(op, codes, coding) : codes;
}

ValueId Recode(Source& op, ValueId codes, const std::optional<Coding>& from, const Coding& to) {
  if (from == to) return codes;
  if (!IsByte(op.dtype(codes)) || !IsByte(to.dtype)) return Encode(op, Decode(op, codes, from), to);
  const ValueId all = op.Constant(AllCodes(op.dtype(codes)));
  return op.Add(Lookup{}, {codes, Encode(op, Decode(op, all, from), to)});
}

std::array<int32_t, 2> CodeRange(const Coding& coding) {
  const int32_t count = coding.has_4_bits ? 16 : 256;
  const int32_t lowest = coding.dtype == DType::kI8 ? -count / 2 : 0;
  return {lowest, lowest + count - 1};
}

}  // namespace relite::mge
