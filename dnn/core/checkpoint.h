#pragma once

namespace relite {

// Throws kCancelled if this thread works for a run that was cancelled. A loop calls it if its time
// can grow faster than its memory. It does nothing within a task of the thread pool; see
// work.h for those.
void Checkpoint();

}  // namespace relite
