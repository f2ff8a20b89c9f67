#include "dnn/cuda/kernels/instantiate.h"
#include "dnn/cuda/products/depthwise_kernel.h"
#include "dnn/cuda/products/direct_kernel.h"
#include "dnn/cuda/products/few_rows_kernel.h"
#include "dnn/cuda/products/tiled_kernel.h"

namespace relite::cuda {

template int Enqueue(const MultiplyTiles<float, SmallTile>&, const Grid&, void*);
template int Enqueue(const MultiplyTiles<Half, SmallTile>&, const Grid&, void*);
template int Enqueue(const MultiplyTiles<float, MediumTile>&, const Grid&, void*);
template int Enqueue(const MultiplyTiles<Half, MediumTile>&, const Grid&, void*);
template int Enqueue(const MultiplyTiles<float, LargeTile>&, const Grid&, void*);
template int Enqueue(const MultiplyTiles<Half, LargeTile>&, const Grid&, void*);
template int Enqueue(const AddParts<float>&, const Grid&, void*);
template int Enqueue(const AddParts<Half>&, const Grid&, void*);
template int Enqueue(const DotProducts<float>&, const Grid&, void*);
template int Enqueue(const DotProducts<Half>&, const Grid&, void*);
template int Enqueue(const DepthwiseQuads<float>&, const Grid&, void*);
template int Enqueue(const DepthwiseQuads<Half>&, const Grid&, void*);
template int Enqueue(const DirectConv<float>&, const Grid&, void*);
template int Enqueue(const DirectConv<Half>&, const Grid&, void*);
template int Enqueue(const FilterGradient<float>&, const Grid&, void*);
template int Enqueue(const FilterGradient<Half>&, const Grid&, void*);

}  // namespace relite::cuda
