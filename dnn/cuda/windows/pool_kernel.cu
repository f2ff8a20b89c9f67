#include "dnn/cuda/kernels/instantiate.h"
#include "dnn/cuda/windows/pool_backward_kernel.h"
#include "dnn/cuda/windows/pool_kernel.h"

namespace relite::cuda {

template int Enqueue(const PoolQuads<float>&, const Grid&, void*);
template int Enqueue(const PoolQuads<Half>&, const Grid&, void*);
template int Enqueue(const PoolQuads<int8_t>&, const Grid&, void*);
template int Enqueue(const PoolQuads<uint8_t>&, const Grid&, void*);
template int Enqueue(const PoolTeams<float>&, const Grid&, void*);
template int Enqueue(const PoolTeams<Half>&, const Grid&, void*);
template int Enqueue(const PoolTeams<int8_t>&, const Grid&, void*);
template int Enqueue(const PoolTeams<uint8_t>&, const Grid&, void*);
template int Enqueue(const PoolBackwardQuads<float>&, const Grid&, void*);
template int Enqueue(const PoolBackwardQuads<Half>&, const Grid&, void*);
template int Enqueue(const PoolBackwardElements<float>&, const Grid&, void*);
template int Enqueue(const PoolBackwardElements<Half>&, const Grid&, void*);

}  // namespace relite::cuda
