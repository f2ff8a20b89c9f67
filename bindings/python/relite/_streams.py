"""CUDA streams, and the runs that may still be at work on one."""

from __future__ import annotations

import contextlib
import threading
from typing import Protocol, Union

from relite import _native
from relite._error import Error

# cudaStreamLegacy, which is also DLPack's number for the default stream.
DEFAULT_STREAM = 1


class HasCudaStream(Protocol):
    @property
    def cuda_stream(self) -> int: ...


StreamLike = Union[int, HasCudaStream]


def handle_of(stream: StreamLike) -> int:
    handle = getattr(stream, "cuda_stream", stream)
    if not isinstance(handle, int) or isinstance(handle, bool) or not 0 <= handle < 2**64:
        raise Error(f"expected a stream's handle or an object with `cuda_stream`, got {stream!r}")
    return handle or DEFAULT_STREAM


class PendingRuns:
    """Runs of one context on one stream. What they read and write lives until they are awaited.

    `lock` is the one that serialises the context's use.
    """

    def __init__(self, context: _native.Handle, lock: threading.RLock, stream: int) -> None:
        self.stream = stream
        self.held: list[object] = []
        self._context: _native.Handle | None = context
        self._lock = lock
        self._failure: Error | None = None
        # Module globals may be gone by the time this object is.
        self._synchronize = _native.context_synchronize
        self._ignoring_errors = contextlib.suppress(Error)

    @property
    def awaited(self) -> bool:
        return self._context is None

    def wait(self) -> None:
        """Fails each time if one of the runs did, since none of their outputs can be trusted."""
        with self._lock:
            if self._context is not None:
                try:
                    self._synchronize(self._context)
                except Error as error:
                    self._failure = error.with_traceback(None)
                self._context = None
                self.held.clear()
        if self._failure:
            raise Error(str(self._failure), self._failure.code)

    def __del__(self) -> None:
        # This fails if the context was destroyed first, which has waited too.
        if self._context is not None:
            with self._ignoring_errors:
                self._synchronize(self._context)
