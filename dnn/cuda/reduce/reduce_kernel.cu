#include "dnn/cuda/kernels/instantiate.h"
#include "dnn/cuda/reduce/recurrent_kernel.h"
#include "dnn/cuda/reduce/reduce_kernel.h"
#include "dnn/cuda/reduce/search_kernel.h"

namespace relite::cuda {

template int Enqueue(const ReduceRuns<float>&, const Grid&, void*);
template int Enqueue(const ReduceRuns<Half>&, const Grid&, void*);
template int Enqueue(const ArgReduceRuns<float>&, const Grid&, void*);
template int Enqueue(const ArgReduceRuns<Half>&, const Grid&, void*);
template int Enqueue(const SoftmaxRuns<float>&, const Grid&, void*);
template int Enqueue(const SoftmaxRuns<Half>&, const Grid&, void*);
template int Enqueue(const MergeRanks<float>&, const Grid&, void*);
template int Enqueue(const MergeRanks<Half>&, const Grid&, void*);
template int Enqueue(const MergeRanks<int32_t>&, const Grid&, void*);
template int Enqueue(const SuppressBoxes<float>&, const Grid&, void*);
template int Enqueue(const SuppressBoxes<Half>&, const Grid&, void*);
template int Enqueue(const RecurrentPass<float>&, const Grid&, void*);
template int Enqueue(const RecurrentPass<Half>&, const Grid&, void*);

}  // namespace relite::cuda
