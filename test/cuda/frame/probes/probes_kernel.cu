#include "dnn/cuda/kernels/instantiate.h"
#include "test/cuda/frame/probes/probes_kernel.h"

namespace relite::cuda {

template int Enqueue(const Relay&, const Grid&, void*);

}  // namespace relite::cuda
