// Quantized variables. Their values in the graph are the codes, which is all that most importers
// need to know: their result inherits the coding of the first input that has one.
#pragma once

#include "lite/formats/mge/source.h"

namespace relite::mge {

// Runs `importer`, or what takes its place for quantized operands, and notes the results' codings.
Outputs ImportWithCodings(Importers::Importer importer, Source& op);

// The quantized type that the file states for the result.
std::optional<Coding> StatedCoding(const Source& op);

// Constants of rank 0.
ValueId ScaleOf(Source& op, const Coding& coding);
ValueId ZeroPointOf(Source& op, const Coding& coding);

// As float32. Without a coding, the elements are the real values.
ValueId Decode(Source& op, ValueId codes, const std::optional<Coding>& coding);
ValueId DecodeInput(Source& op, size_t index);
// From float32. Halves go away from zero.
ValueId Encode(Source& op, ValueId real, const Coding& coding);
// Both in turn.
ValueId Recode(Source& op, ValueId codes, const std::optional<Coding>& from, const Coding& to);

// The lowest and the highest code of at most 8 bits.
std::array<int32_t, 2> CodeRange(const Coding& coding);

}  // namespace relite::mge
