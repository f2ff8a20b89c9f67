#include "dnn/cuda/context.h"

#include <atomic>

#include "dnn/core/fork_guard.h"
#include "dnn/core/log.h"
#include "dnn/cuda/launch.h"

namespace relite::cuda {
namespace {

template <typename Function>
Function* DriverFunction(const char* name) {
  void* function = nullptr;
  cudaDriverEntryPointQueryResult found = cudaDriverEntryPointSymbolNotFound;
  Check(cudaGetDriverEntryPointByVersion(name, &function, CUDA_VERSION, cudaEnableDefault, &found),
        "cudaGetDriverEntryPointByVersion");
  if (found != cudaDriverEntryPointSuccess)
    Fail(ErrorCode::kDevice, "the NVIDIA driver lacks ", name);
  return reinterpret_cast<Function*>(function);
}

// Filled in before there is any context to enter.
struct {
  decltype(cuCtxGetCurrent)* get;
  decltype(cuCtxSetCurrent)* set;
} driver;

// The runtime's statuses have the driver's numbers.
CUcontext CurrentContext() {
  RequireNoFork();
  CUcontext context = nullptr;
  Check(driver.get(&context), "cuCtxGetCurrent");
  return context;
}

// For destructors, which can only log.
void Report(int status) noexcept {
  static std::atomic_flag reported;
  if (status == cudaSuccess || status == cudaErrorCudartUnloading) return;
  cudaGetLastError();
  if (reported.test_and_set()) return;
  try {
    Log(LogLevel::kWarning, StrCat("cleaning up on a CUDA device failed: ",
                                   cudaGetErrorString(static_cast<cudaError_t>(status))));
  } catch (const std::exception&) {
    reported.clear();
  }
}

}  // namespace

// The plug-in has its own count of forks, which starts when it is loaded.
void RequireNoFork() {
  if (ForkDepth() == 0) return;
  Fail(ErrorCode::kDevice,
       "CUDA cannot be used after a fork from a process that has used it; fork before the first "
       "use, or start a new program (\"spawn\" in Python's multiprocessing)");
}

ContextScope::ContextScope(CUcontext context) : saved_(CurrentContext()), entered_(context) {
  if (saved_ != entered_) Check(driver.set(entered_), "cuCtxSetCurrent");
}

ContextScope::~ContextScope() {
  if (saved_ != entered_) Report(driver.set(saved_));
}

CUcontext PrimaryContext(int id) {
  if (driver.set == nullptr) {
    driver = {DriverFunction<decltype(cuCtxGetCurrent)>("cuCtxGetCurrent"),
              DriverFunction<decltype(cuCtxSetCurrent)>("cuCtxSetCurrent")};
  }
  const CUcontext saved = CurrentContext();
  const cudaError_t status = cudaSetDevice(id);
  const CUcontext primary = CurrentContext();
  Check(driver.set(saved), "cuCtxSetCurrent");
  Check(status, "cudaSetDevice");
  return primary;
}

void Release(CUcontext context, const std::function<cudaError_t()>& release) noexcept {
  if (ForkDepth() > 0) return;
  CUcontext saved = nullptr;
  if (const CUresult status = driver.get(&saved)) return Report(status);
  if (const CUresult status = driver.set(context)) return Report(status);
  // A garbage collector may get here in the middle of someone's recording.
  cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
  const cudaError_t relaxed = cudaThreadExchangeStreamCaptureMode(&mode);
  Report(relaxed);
  if (relaxed == cudaSuccess) {
    Report(release());
    Report(cudaThreadExchangeStreamCaptureMode(&mode));
  }
  Report(driver.set(saved));
}

}  // namespace relite::cuda
