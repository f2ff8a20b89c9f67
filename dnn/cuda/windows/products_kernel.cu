#include "dnn/cuda/kernels/instantiate.h"
#include "dnn/cuda/windows/conv_kernel.h"
#include "dnn/cuda/windows/local_share_kernel.h"
#include "dnn/cuda/windows/sample_kernel.h"

namespace relite::cuda {

template int Enqueue(const DirectProducts<ConvOutput<float>>&, const Grid&, void*);
template int Enqueue(const DirectProducts<ConvOutput<Half>>&, const Grid&, void*);
template int Enqueue(const TiledProducts<ConvOutput<float>>&, const Grid&, void*);
template int Enqueue(const TiledProducts<ConvOutput<Half>>&, const Grid&, void*);
template int Enqueue(const DirectProducts<LocalShareOutput<float>>&, const Grid&, void*);
template int Enqueue(const DirectProducts<LocalShareOutput<Half>>&, const Grid&, void*);
template int Enqueue(const TiledProducts<LocalShareOutput<float>>&, const Grid&, void*);
template int Enqueue(const TiledProducts<LocalShareOutput<Half>>&, const Grid&, void*);
template int Enqueue(const DirectProducts<LocalShareDataGradient<float>>&, const Grid&, void*);
template int Enqueue(const DirectProducts<LocalShareDataGradient<Half>>&, const Grid&, void*);
template int Enqueue(const TiledProducts<LocalShareDataGradient<float>>&, const Grid&, void*);
template int Enqueue(const TiledProducts<LocalShareDataGradient<Half>>&, const Grid&, void*);
template int Enqueue(const DirectProducts<LocalShareFilterGradient<float>>&, const Grid&, void*);
template int Enqueue(const DirectProducts<LocalShareFilterGradient<Half>>&, const Grid&, void*);
template int Enqueue(const TiledProducts<LocalShareFilterGradient<float>>&, const Grid&, void*);
template int Enqueue(const TiledProducts<LocalShareFilterGradient<Half>>&, const Grid&, void*);
template int Enqueue(const PropagateMask&, const Grid&, void*);
template int Enqueue(const AlignRegions<float>&, const Grid&, void*);
template int Enqueue(const AlignRegions<Half>&, const Grid&, void*);
template int Enqueue(const DeformPatches<float>&, const Grid&, void*);
template int Enqueue(const DeformPatches<Half>&, const Grid&, void*);
template int Enqueue(const Correlate<float>&, const Grid&, void*);
template int Enqueue(const Correlate<Half>&, const Grid&, void*);

}  // namespace relite::cuda
