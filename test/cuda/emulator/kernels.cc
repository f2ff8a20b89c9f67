// Runs kernel bodies on the CPU.
//
// Threads run one after another, each as far as its next barrier. Neighbouring blocks take their
// threads in opposite orders, and a replay reverses every order, so a missing barrier changes the
// result.
#include <array>
#include <cstdio>
#include <cstring>

#include "dnn/cuda/kernels/emulated.h"
#include "test/cuda/emulator/machine.h"

namespace relite::cuda {
namespace {

using emulator::kSharedBytesPerBlock;
using emulator::kThreadsPerBlock;

// Leaves this stack's pointer in `from`, and resumes the stack `to`. swapcontext would do, but it
// makes a system call each time.
[[gnu::naked, gnu::noinline]] void SwitchStacks(void** /*from*/, void* /*to*/) {
  asm("push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15;"
      "mov %rsp, (%rdi); mov %rsi, %rsp;"
      "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp;"
      "pop %rax; jmp *%rax");
}

// The machine's lock guards the one block that runs at a time.
struct Block {
  static constexpr int kFinished = -1;
  // The odd size spreads the stacks' tops over the cache's sets.
  static constexpr size_t kStackBytes = (32 << 10) + 320;

  const ErasedBody* body;
  Thread thread;  // The one that runs now.
  int stop;       // The line of the barrier that it stopped at, or kFinished.
  bool stray_barrier;
  void* scheduler;
  std::array<void*, kThreadsPerBlock> fibers;
  alignas(256) std::byte shared[kSharedBytesPerBlock];
  alignas(16) std::byte stacks[kThreadsPerBlock][kStackBytes];
} block;

void Yield(int stop) {
  block.stop = stop;
  SwitchStacks(&block.fibers[block.thread.index], block.scheduler);
}

void FiberMain() {
  const Thread thread = block.thread;
  block.body->run(block.body->bytes, thread, block.shared);
  Yield(Block::kFinished);
}

// Lays out what SwitchStacks pops: six registers and where to go, under the slot of a return
// address, which gives the stack the alignment of a call.
void* NewFiber(uint32_t index) {
  void** top = reinterpret_cast<void**>(std::end(block.stacks[index]));
  top[-1] = nullptr;
  top[-2] = reinterpret_cast<void*>(FiberMain);
  return top - 8;
}

// These return false if the threads do not all meet at the same barriers.
bool RunCooperating(bool backward) {
  const uint32_t count = block.thread.count;
  std::memset(block.shared, emulator::kPoison, block.body->shared_bytes);
  for (uint32_t i = 0; i < count; ++i) block.fibers[i] = NewFiber(i);
  for (int first_stop = 0; first_stop != Block::kFinished;) {
    for (uint32_t i = 0; i < count; ++i) {
      block.thread.index = backward ? count - 1 - i : i;
      SwitchStacks(&block.scheduler, block.fibers[block.thread.index]);
      if (i == 0) first_stop = block.stop;
      if (block.stop != first_stop) return false;
    }
  }
  return true;
}

bool RunIndependent(bool backward) {
  Thread thread = block.thread;
  block.stray_barrier = false;
  for (uint32_t i = 0; i < thread.count; ++i) {
    thread.index = backward ? thread.count - 1 - i : i;
    block.body->run(block.body->bytes, thread, nullptr);
  }
  return !block.stray_barrier;
}

cudaError_t RunGrid(const ErasedBody& body, const Grid& grid, bool replayed) {
  const auto narrow = [](int64_t value) { return static_cast<uint32_t>(value); };
  const int64_t blocks = grid.x * grid.y * grid.z;
  block.body = &body;
  for (int64_t i = 0; i < blocks; ++i) {
    const int64_t index = replayed ? blocks - 1 - i : i;
    block.thread = {.count = narrow(grid.threads),
                    .block_x = narrow(index % grid.x),
                    .block_y = narrow(index / grid.x % grid.y),
                    .block_z = narrow(index / grid.x / grid.y),
                    .blocks_x = narrow(grid.x),
                    .blocks_y = narrow(grid.y),
                    .blocks_z = narrow(grid.z)};
    const bool backward = replayed != (index % 2 == 1);
    if (!(body.shared_bytes > 0 ? RunCooperating(backward) : RunIndependent(backward))) {
      std::fprintf(stderr, "Not every thread of a block can reach a barrier in %s\n", body.name);
      return cudaErrorLaunchFailure;
    }
  }
  return cudaSuccess;
}

bool Fits(const ErasedBody& body, const Grid& grid) {
  const auto within = [](int64_t value, int64_t most) { return 1 <= value && value <= most; };
  return within(grid.x, emulator::kBlocks[0]) && within(grid.y, emulator::kBlocks[1]) &&
         within(grid.z, emulator::kBlocks[2]) && within(grid.threads, body.most_threads) &&
         grid.threads <= kThreadsPerBlock && body.shared_bytes <= kSharedBytesPerBlock;
}

}  // namespace

void SyncBlock(int line) {
  if (block.body->shared_bytes > 0) return Yield(line);
  block.stray_barrier = true;
}

bool IsHostPointer(const void* pointer) {
  emulator::Machine& machine = emulator::Machine::Get();
  const std::lock_guard lock(machine.mutex);
  return pointer != nullptr && !machine.memory.IsDeviceAddress(pointer) &&
         !machine.memory.IsPinned(pointer, 0);
}

int EnqueueEmulated(const ErasedBody& body, const Grid& grid, void* stream) {
  return emulator::Call("cudaLaunchKernel", [&](emulator::Machine& machine) {
    if (!Fits(body, grid)) return cudaErrorInvalidConfiguration;
    if (body.holds_host_pointer) {
      std::fprintf(stderr, "A pointer to pageable host memory was passed to %s\n", body.name);
      return cudaErrorIllegalAddress;
    }
    const auto* first = static_cast<const std::byte*>(body.bytes);
    return machine.Launch(
        static_cast<cudaStream_t>(stream),
        [body, grid, bytes = std::vector(first, first + body.size)](bool replayed) {
          ErasedBody copy = body;
          copy.bytes = bytes.data();
          return RunGrid(copy, grid, replayed);
        });
  });
}

}  // namespace relite::cuda
