// What must be present, besides the driver, for a device to open.
#pragma once

#include <string>

namespace relite::cuda {

// Call this while the plug-in loads. `load` is called whenever a device is first opened, with that
// device current and one call at a time. It returns text for Device::description, such as
// "cuDNN 9.17.0", or fails with kDevice and names what is missing; the next `open` tries again.
void AddRequirement(std::string (*load)());

}  // namespace relite::cuda
