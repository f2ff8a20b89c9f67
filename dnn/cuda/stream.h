// Device::make_stream.
#pragma once

#include "dnn/core/device.h"
#include "dnn/cuda/context.h"

namespace relite::cuda {

std::shared_ptr<const Stream> MakeStream(CUcontext context, int device_id);

}  // namespace relite::cuda
