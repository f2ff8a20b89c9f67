// Convolutions and matrix products of quantized or plain 8-bit integers.
#pragma once

#include "dnn/ops/conv.h"
#include "dnn/ops/conv_transpose.h"
#include "lite/formats/mge/source.h"

namespace relite::mge {

// A convolution of codes or of plain int8, on images of N, C, H, W. The codings are those of the
// operator's inputs, in the same order.
struct IntegerConvolution {
  Conv conv;
  ValueId x, filter;
  ValueId bias = kNoValue, z = kNoValue;
};

// Gives the type that the file states, or else the sums.
ValueId ConvolveIntegers(Source& op, const IntegerConvolution& convolution);

// The same for ConvolutionBackwardData, whose own inputs have the filter first.
ValueId SpreadIntegers(Source& op, const ConvTranspose& transposed, std::vector<ValueId> inputs);

// What the int32 sums of a product of the first two inputs mean, if both are quantized.
std::optional<Coding> CodingOfSums(Source& op);

// The zero point of an input, or kNoValue.
ValueId ZeroPointOfInput(Source& op, size_t index);

// Converts sums to the type that the file states, if it does.
ValueId StatedResult(Source& op, ValueId sums, const std::optional<Coding>& coding);

}  // namespace relite::mge
