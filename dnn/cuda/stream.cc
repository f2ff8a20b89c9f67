#include "dnn/cuda/stream.h"

#include <atomic>
#include <optional>

#include "dnn/cuda/launch.h"
#include "dnn/cuda/memory.h"

namespace relite::cuda {
namespace {

const char* Describe(Fault fault) {
  switch (fault) {
    case Fault::kNone:
      break;
    case Fault::kIndexOutOfRange:
      return "an index is out of range";
    case Fault::kDivisionByZero:
      return "an integer division by zero";
  }
  return "an unknown fault";
}

// Its methods need the context to be current.
class CudaStream : public std::enable_shared_from_this<CudaStream> {
 public:
  CudaStream(CUcontext context, int device_id)
      : context_(context),
        device_id_(device_id),
        fault_(AllocatePinned(context, sizeof(Fault))),
        // Blocking, so that it follows what the caller has put on the legacy default stream.
        own_(MakeQueue(cudaStreamDefault)),
        // While a blocking stream records, no thread may use the legacy default stream.
        recorder_(MakeQueue(cudaStreamNonBlocking)),
        state_(MakeInContext(context, StreamState{own_.get()})) {
    cudaEvent_t event = nullptr;
    Check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "cudaEventCreateWithFlags");
    mark_ = Own(context, event, cudaEventDestroy);

    fault_word().store(Fault::kNone);
    void* on_device = nullptr;
    Check(cudaHostGetDevicePointer(&on_device, fault_.get(), 0), "cudaHostGetDevicePointer");
    state_->fault = static_cast<Fault*>(on_device);

    table_ = {.upload = Entry(&CudaStream::Upload),
              .download = Entry(&CudaStream::Download),
              .mark = Entry(&CudaStream::Mark),
              .wait = Entry(&CudaStream::Wait),
              .redirect = Entry(&CudaStream::Redirect),
              .record = Entry(&CudaStream::Record),
              .state = state_.get()};
  }

  const Stream& table() const { return table_; }

 private:
  template <typename Result, typename... Parameters>
  Sealed<Result(Parameters...)> Entry(Result (CudaStream::*method)(Parameters...)) {
    return [this, method](Parameters... arguments) {
      const ContextScope scope(context_);
      return (this->*method)(arguments...);
    };
  }

  std::shared_ptr<CUstream_st> MakeQueue(unsigned flags) const {
    cudaStream_t queue = nullptr;
    Check(cudaStreamCreateWithFlags(&queue, flags), "cudaStreamCreateWithFlags");
    return Own(context_, queue, cudaStreamDestroy);
  }

  cudaStream_t queue() const { return static_cast<cudaStream_t>(state_->queue); }
  std::atomic_ref<Fault> fault_word() const {
    return std::atomic_ref(*reinterpret_cast<Fault*>(fault_.get()));
  }
  void RequireNoRecording(const char* action) const {
    if (queue() == recorder_.get()) Fail(ErrorCode::kInternal, "cannot ", action, " a recording");
  }

  void Upload(void* device, const void* host, int64_t bytes) {
    if (bytes == 0) return;
    Check(cudaMemcpyAsync(device, host, bytes, cudaMemcpyHostToDevice, queue()),
          "a copy to the device");
  }

  void Download(void* host, const void* device, int64_t bytes) {
    if (bytes == 0) return;
    Check(cudaMemcpyAsync(host, device, bytes, cudaMemcpyDeviceToHost, queue()),
          "a copy from the device");
  }

  void Mark() {
    RequireNoRecording("set a mark in");
    Check(cudaEventRecord(mark_.get(), queue()), "cudaEventRecord");
  }

  void Wait() {
    const cudaError_t status = cudaEventSynchronize(mark_.get());
    const Fault fault = fault_word().exchange(Fault::kNone);
    Check(status, "work on the device");
    Require(fault == Fault::kNone, "a kernel met bad input: ", Describe(fault));
  }

  void Redirect(void* native) {
    RequireNoRecording("redirect");
    if (native == nullptr && queue() == own_.get()) return;
    const cudaStream_t next = native != nullptr ? static_cast<cudaStream_t>(native) : own_.get();
    if (native != nullptr) {
      int id = 0;
      Check(cudaStreamGetDevice(next, &id), "cudaStreamGetDevice");
      Require(id == device_id_, "the stream belongs to CUDA device ", id, ", not ", device_id_);
    }
    // Marked work stays ahead of later work. Comparing handles would not do: a new stream may have
    // the address of one that is gone.
    Check(cudaStreamWaitEvent(next, mark_.get(), cudaEventWaitDefault), "cudaStreamWaitEvent");
    state_->queue = next;
  }

  std::shared_ptr<CUgraph_st> Capture(const Sealed<void()>& enqueue) {
    RequireNoRecording("nest");
    // Thread-local, so that other threads may go on allocating.
    Check(cudaStreamBeginCapture(recorder_.get(), cudaStreamCaptureModeThreadLocal),
          "cudaStreamBeginCapture");
    void* const resumed = std::exchange(state_->queue, recorder_.get());
    std::optional<Failure> failure;
    try {
      enqueue();
    } catch (...) {
      failure = Failure::Current();
    }
    state_->queue = resumed;
    cudaGraph_t graph = nullptr;
    const cudaError_t status = cudaStreamEndCapture(recorder_.get(), &graph);
    auto owned = graph != nullptr ? Own(context_, graph, cudaGraphDestroy) : nullptr;
    if (failure) {
      cudaGetLastError();  // The failure is the cause of any bad status.
      Fail(failure->code, failure->message);
    }
    Check(status, "recording a CUDA graph");
    return owned;
  }

  Replay Record(const Sealed<void()>& enqueue) {
    cudaGraphExec_t graph = nullptr;
    Check(cudaGraphInstantiate(&graph, Capture(enqueue).get(), 0), "cudaGraphInstantiate");
    return [self = shared_from_this(), graph = Own(context_, graph, cudaGraphExecDestroy)] {
      const ContextScope scope(self->context_);
      Check(cudaGraphLaunch(graph.get(), self->queue()), "cudaGraphLaunch");
    };
  }

  CUcontext context_;
  int device_id_;
  Buffer fault_;
  std::shared_ptr<CUstream_st> own_;
  std::shared_ptr<CUstream_st> recorder_;
  std::shared_ptr<CUevent_st> mark_;
  std::shared_ptr<StreamState> state_;  // Its libraries' handles go before the queues they use.
  Stream table_;
};

}  // namespace

std::shared_ptr<const Stream> MakeStream(CUcontext context, int device_id) {
  const ContextScope scope(context);
  const auto stream = std::make_shared<CudaStream>(context, device_id);
  return {stream, &stream->table()};
}

}  // namespace relite::cuda
