#include "dnn/cuda/image/normalize_kernel.h"
#include "dnn/cuda/image/resize_kernel.h"
#include "dnn/cuda/kernels/instantiate.h"

namespace relite::cuda {

template int Enqueue(const NormalizeRows<float>&, const Grid&, void*);
template int Enqueue(const NormalizeRows<Half>&, const Grid&, void*);
template int Enqueue(const ResizeFiltered<float>&, const Grid&, void*);
template int Enqueue(const ResizeFiltered<Half>&, const Grid&, void*);
template int Enqueue(const ResizeNearest<uint8_t>&, const Grid&, void*);
template int Enqueue(const ResizeNearest<uint16_t>&, const Grid&, void*);
template int Enqueue(const ResizeNearest<uint32_t>&, const Grid&, void*);

}  // namespace relite::cuda
