// Undoes MegEngine's packed layouts. An operator in any of them becomes the plain one, on images of
// N, C, H, W. The packed variable is a view of the image, which dies unless something else than
// such an operator reads it. The planner keeps channels last, so these views, and the Reshape and
// Dimshuffle by which a file converts between layouts, copy nothing.
#pragma once

#include "lite/formats/mge/source.h"

namespace relite::mge {

// What an operator with that format reads and writes. They differ if it has two names.
Packing InputPacking(fb::Format format);
Packing OutputPacking(fb::Format format);

// The image that an input packs. If its channel count is given, it becomes part of its type.
ValueId ImageInput(Source& op, size_t index, const Packing& packing, int64_t channels = kUnknown);

// The operator's first output, as the file sees it. Its channels must fill whole blocks.
ValueId PackedOutput(Source& op, ValueId image, const Packing& packing);

// Adds channels of real zeros up to a multiple of `block`.
ValueId PadChannels(Source& op, ValueId image, int64_t block, const std::optional<Coding>& coding);

// Each letter names an axis. Those of `to` that `from` lacks are skipped.
ValueId Rearrange(Source& op, ValueId x, std::string_view from, std::string_view to);

// ImportWithCodings, on the inputs' images if the operator has no format but treats all alike.
Outputs ImportInAnyLayout(Importers::Importer importer, Source& op);

}  // namespace relite::mge
