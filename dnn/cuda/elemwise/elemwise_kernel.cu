#include "dnn/cuda/elemwise/cast_kernel.h"
#include "dnn/cuda/elemwise/copy_kernel.h"
#include "dnn/cuda/elemwise/float_kernel.h"
#include "dnn/cuda/elemwise/integer_kernel.h"
#include "dnn/cuda/elemwise/range_kernel.h"
#include "dnn/cuda/kernels/instantiate.h"

namespace relite::cuda {

template int Enqueue(const CopyWords&, const Grid&, void*);
template int Enqueue(const TransposeTiles&, const Grid&, void*);
template int Enqueue(const GatherWords&, const Grid&, void*);
template int Enqueue(const CastElements&, const Grid&, void*);
template int Enqueue(const RangeElements&, const Grid&, void*);
template int Enqueue(const IntegerElemwise&, const Grid&, void*);
template int Enqueue(const MapQuads<Convert>&, const Grid&, void*);
template int Enqueue(const MapQuads<Normalize>&, const Grid&, void*);
template int Enqueue(const MapQuads<Chain>&, const Grid&, void*);

}  // namespace relite::cuda
