"""A model's contexts: each has the memory and plans for one run at a time."""

from __future__ import annotations

import contextlib
import ctypes
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Optional

from relite import _native, _signals, _tensors
from relite._arrays import Borrowed, Memory
from relite._streams import PendingRuns

Selection = Optional[tuple[str, ...]]

# Only waiting tells that a run's tensors can be released. This bounds how many are held, and
# spreads the gap that a wait leaves in the stream over many runs.
_MAX_PENDING_RUNS = 16
# Streams that work side by side need a context each, but a caller may use any number of streams.
_MAX_OVERLAPPING_STREAMS = 8


@dataclass(frozen=True)
class CpuNode:
    """A node that runs on the CPU, between copies, with the reason that the device declines it."""

    name: str
    operator: str
    reason: str


class Context:
    def __init__(self, model: _native.Handle) -> None:
        self._handle = _native.Handle(_native.context_create, _native.context_destroy, model, None)
        # An output of an earlier run may wait on the context from any thread.
        self._lock = threading.RLock()
        self._selection: Selection = None
        self._bound: Sequence[int] = ()
        self._keeps_on_device = False
        self._cancel_callback = _signals.cancel_callback()
        self._watches_signals: bool | None = False
        self._pending: PendingRuns | None = None
        self.stream: int | None = None

    @property
    def is_busy(self) -> bool:
        return self._pending is not None and not self._pending.awaited

    def run(
        self,
        selection: Selection,
        inputs: Sequence[Borrowed | None],
        targets: Mapping[int, Borrowed],
        output_count: int,
        stream_owner: object,
        stream: int | None,
    ) -> tuple[list[Memory | None], PendingRuns | None]:
        """Returns the outputs that have no target, and what to wait for before reading any."""
        with self._lock:
            self._configure(selection, inputs, targets)
            self._watch_signals()
            pending = self._use_stream(stream)
            made: list[Memory | None] = []
            if pending:
                # Before the run, because one that fails may have enqueued work too.
                pending.held.append((stream_owner, inputs, targets, made))
            _native.context_run(self._handle)
            made += [None if i in targets else self._take(i) for i in range(output_count)]
            return made, pending

    def cpu_nodes(self, selection: Selection, inputs: Sequence[Borrowed | None]) -> list[CpuNode]:
        with self._lock:
            self._configure(selection, inputs, {})
            self._watch_signals()
            count = ctypes.c_size_t()
            _native.context_cpu_node_count(self._handle, count)
            nodes = []
            for index in range(count.value):
                texts = [ctypes.c_char_p() for _ in range(3)]
                _native.context_cpu_node(self._handle, index, *texts)
                nodes.append(CpuNode(*(_native.decode(text.value) for text in texts)))
            return nodes

    def wait(self) -> None:
        if not self.is_busy:  # In a forked child, the lock may belong to a thread that is gone.
            return
        with self._lock:
            if self._pending and self.is_busy:
                self._pending.wait()

    def trim(self) -> None:
        with self._lock:
            self.wait()
            _native.context_trim(self._handle)

    def cancel(self) -> None:
        _native.context_cancel(self._handle)

    def _watch_signals(self) -> None:
        """Only the main thread runs handlers, so the others need not take the GIL during a run."""
        is_main = threading.get_ident() == threading.main_thread().ident
        if is_main != self._watches_signals:
            self._watches_signals = None  # Unknown, should Ctrl-C come before the end.
            callback = self._cancel_callback if is_main else None
            _native.context_set_cancel_callback(self._handle, callback, None)
            self._watches_signals = is_main

    def _take(self, index: int) -> Memory:
        return Memory(_native.context_take_output, self._handle, index)

    def _configure(
        self,
        selection: Selection,
        inputs: Sequence[Borrowed | None],
        targets: Mapping[int, Borrowed],
    ) -> None:
        for index in self._bound:
            if index not in targets:
                _native.context_bind_output(self._handle, index, None)
        if selection != self._selection:
            names = [_native.encode(name) for name in selection or ()]
            strings = None if selection is None else (ctypes.c_char_p * len(names))(*names)
            _native.context_select_outputs(self._handle, strings, len(names))
            self._selection, self._bound = selection, ()
        # A missing input is unset too, or the context would read the previous run's array.
        for index, tensor in enumerate(inputs):
            _native.context_set_input(self._handle, index, tensor)
        self._bound = tuple(targets)
        for index, tensor in targets.items():
            _native.context_bind_output(self._handle, index, tensor)
        on_device = _tensors.device_among(inputs) is not None
        if on_device != self._keeps_on_device:
            _native.context_keep_outputs_on_device(self._handle, on_device)
            self._keeps_on_device = on_device

    def _use_stream(self, stream: int | None) -> PendingRuns | None:
        if stream != self.stream:
            self.wait()  # The runs on both streams use one arena.
            _native.context_set_stream(self._handle, stream)
            self.stream = stream
        if stream is None:
            return None
        if self._pending and len(self._pending.held) >= _MAX_PENDING_RUNS:
            self.wait()
        if not self.is_busy:
            self._pending = PendingRuns(self._handle, self._lock, stream)
        return self._pending


class ContextPool:
    """A list's remove and append are atomic, so the pool has no lock for a fork to inherit."""

    def __init__(self, model: _native.Handle) -> None:
        self._model = model
        self._all = [Context(model)]
        self._idle = self._all.copy()

    def take(self, stream: int | None) -> Context:
        """A context that a run on `stream` need not wait for, if there is room for one."""
        while context := self._choose(stream):
            with contextlib.suppress(ValueError):  # Another thread was faster.
                self._idle.remove(context)
                return context
        context = Context(self._model)
        self._all.append(context)
        return context

    def give_back(self, context: Context) -> None:
        self._idle.append(context)

    def wait(self) -> None:
        for context in self._all:
            context.wait()

    def trim(self) -> None:
        for context in self._idle.copy():
            try:
                self._idle.remove(context)
            except ValueError:  # Another thread has taken it for a run.
                continue
            try:
                context.trim()
            finally:
                self.give_back(context)

    def cancel(self) -> None:
        for context in self._all:
            context.cancel()

    def _choose(self, stream: int | None) -> Context | None:
        newest_first = self._idle[::-1]
        for context in newest_first:
            if context.stream == stream:
                return context
        for context in newest_first:
            if not context.is_busy:
                return context
        return newest_first[-1] if len(newest_first) >= _MAX_OVERLAPPING_STREAMS else None
