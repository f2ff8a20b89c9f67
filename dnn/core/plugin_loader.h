// Loads the CUDA plug-in when it is first needed.
#pragma once

#include "dnn/core/device.h"

namespace relite {

// The plug-in is librelite_cuda.so beside this library, or the file that the environment variable
// RELITE_CUDA_PLUGIN names. These fail with kDevice, and try again on the next call.
const Plugin& CudaPlugin();
const Device& OpenCudaDevice(int id);

// A plug-in stays loaded for as long as the process lives.
const Plugin& LoadPlugin(const std::string& path);

}  // namespace relite
