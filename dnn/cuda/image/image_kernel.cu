#include "dnn/cuda/image/color_kernel.h"
#include "dnn/cuda/image/normalize_kernel.h"
#include "dnn/cuda/image/resize_kernel.h"
#include "dnn/cuda/image/warp_kernel.h"
#include "dnn/cuda/kernels/instantiate.h"

namespace relite::cuda {

template int Enqueue(const NormalizeRows<float>&, const Grid&, void*);
template int Enqueue(const NormalizeRows<Half>&, const Grid&, void*);
template int Enqueue(const ResizeFiltered<float>&, const Grid&, void*);
template int Enqueue(const ResizeFiltered<Half>&, const Grid&, void*);
template int Enqueue(const ResizeNearest<uint8_t>&, const Grid&, void*);
template int Enqueue(const ResizeNearest<uint16_t>&, const Grid&, void*);
template int Enqueue(const ResizeNearest<uint32_t>&, const Grid&, void*);
template int Enqueue(const SampleImages<float, float>&, const Grid&, void*);
template int Enqueue(const SampleImages<Half, Half>&, const Grid&, void*);
template int Enqueue(const SampleImages<uint8_t, uint8_t>&, const Grid&, void*);
template int Enqueue(const SampleImages<int8_t, int8_t>&, const Grid&, void*);
template int Enqueue(const SampleImages<uint8_t, float>&, const Grid&, void*);
template int Enqueue(const ConvertPixels<float>&, const Grid&, void*);
template int Enqueue(const ConvertPixels<uint8_t>&, const Grid&, void*);

}  // namespace relite::cuda
