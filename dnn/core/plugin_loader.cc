#include "dnn/core/plugin_loader.h"

#include <dlfcn.h>

#include <atomic>
#include <cstdlib>
#include <filesystem>

#include "dnn/core/build_id.h"

namespace relite {
namespace {

// Found while the library loads, since a relative path would not survive a change of directory.
// Never destroyed, like everything that a run in flight may use.
const std::filesystem::path& kLibraryFolder = *[] {
  Dl_info info = {};
  dladdr(reinterpret_cast<void*>(&LoadPlugin), &info);
  std::error_code error;
  return new std::filesystem::path(
      std::filesystem::canonical(info.dli_fname != nullptr ? info.dli_fname : "", error)
          .parent_path());
}();

std::string CudaPluginPath() {
  const char* chosen = secure_getenv("RELITE_CUDA_PLUGIN");
  return chosen != nullptr && *chosen != '\0' ? chosen
                                              : (kLibraryFolder / "librelite_cuda.so").string();
}

}  // namespace

const Plugin& LoadPlugin(const std::string& path) {
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
  if (library == nullptr) {
    Fail(ErrorCode::kDevice, "the CUDA plug-in cannot be loaded: ", dlerror(),
         "; only a build with RELITE_CUDA=1 has librelite_cuda.so");
  }
  const auto entry = reinterpret_cast<PluginEntry>(dlsym(library, kPluginEntryName));
  if (entry == nullptr) Fail(ErrorCode::kDevice, Quoted(path), " is not a Relite plug-in");
  const char* build_id = "";
  const Plugin* plugin = entry(&build_id);
  if (std::string_view(build_id) != kReliteBuildId) {
    Fail(ErrorCode::kDevice, "the plug-in ", Quoted(path), " is from build ", Quoted(build_id),
         " of Relite, but this library is from ", Quoted(kReliteBuildId),
         "; install both from one build");
  }
  return *plugin;
}

const Plugin& CudaPlugin() {
  // Threads that race here load the same library, and get the same table.
  static std::atomic<const Plugin*> loaded = nullptr;
  if (loaded == nullptr) loaded = &LoadPlugin(CudaPluginPath());
  return *loaded;
}

const Device& OpenCudaDevice(int id) { return *CudaPlugin().open(id); }

}  // namespace relite
