#include "dnn/cuda/kernels/instantiate.h"
#include "dnn/cuda/reduce/reduce_kernel.h"

namespace relite::cuda {

template int Enqueue(const ReduceRuns<float>&, const Grid&, void*);
template int Enqueue(const ReduceRuns<Half>&, const Grid&, void*);
template int Enqueue(const ArgReduceRuns<float>&, const Grid&, void*);
template int Enqueue(const ArgReduceRuns<Half>&, const Grid&, void*);
template int Enqueue(const SoftmaxRuns<float>&, const Grid&, void*);
template int Enqueue(const SoftmaxRuns<Half>&, const Grid&, void*);

}  // namespace relite::cuda
