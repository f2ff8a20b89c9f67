"""Loading and running a model."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from relite import _arrays, _native
from relite._arrays import Array
from relite._error import Error
from relite._options import make_options


@dataclass(frozen=True)
class TensorSpec:
    """An input or output as the model declares it.

    `shape` has None for a free extent, and is None if the rank is free. A MegEngine model declares
    the shapes that it was dumped with, and accepts any others that its operators allow.
    """

    name: str
    shape: tuple[int | None, ...] | None
    dtype: np.dtype[Any]


class _Context:
    """The memory and plans of one run at a time."""

    def __init__(self, model: _native.Handle) -> None:
        self.handle = _native.Handle(_native.context_create, _native.context_destroy, model, None)
        self._selection: tuple[str, ...] | None = None

    def select(self, names: tuple[str, ...] | None) -> None:
        if names == self._selection:
            return
        if names is None:
            _native.context_select_outputs(self.handle, None, 0)
        else:
            strings = (ctypes.c_char_p * len(names))(*map(_native.encode, names))
            _native.context_select_outputs(self.handle, strings, len(names))
        self._selection = names


class Model:
    """A MegEngine or ONNX model. Any number of threads can run it at once.

    Args:
        path_or_bytes: The model's file, or that file's contents.
        device: "cpu", "cuda" or "cuda:N". One that cannot run is an error.
        threads: CPU threads for each run; 0 means one for each CPU that the process may use.
        reference: Run the graph unfused, on the plain reference code. That is very slow.
    """

    def __init__(
        self,
        path_or_bytes: str | os.PathLike[str] | bytes | bytearray | memoryview,
        *,
        device: str = "cpu",
        threads: int = 0,
        reference: bool = False,
    ) -> None:
        options = make_options(device, threads, reference)
        if isinstance(path_or_bytes, (bytes, bytearray, memoryview)):
            contents = bytes(path_or_bytes)
            self._handle = _native.Handle(
                _native.model_load_memory, _native.model_destroy, contents, len(contents), options
            )
        else:
            path = _native.encode_path(path_or_bytes)
            self._handle = _native.Handle(
                _native.model_load_file, _native.model_destroy, path, options
            )
        self._inputs = self._declared(_native.model_input_count, _native.model_input)
        self._outputs = self._declared(_native.model_output_count, _native.model_output)
        self._input_indices = {spec.name: index for index, spec in enumerate(self._inputs)}
        self._output_names = tuple(spec.name for spec in self._outputs)
        # A list's pop and append are atomic, so the pool has no lock for a fork to inherit.
        self._idle_contexts = [_Context(self._handle)]

    @property
    def inputs(self) -> tuple[TensorSpec, ...]:
        """The inputs, in the model's order."""
        return self._inputs

    @property
    def outputs(self) -> tuple[TensorSpec, ...]:
        """The outputs, in the model's order."""
        return self._outputs

    def run(
        self, inputs: Mapping[str, ArrayLike], outputs: Iterable[str] | None = None
    ) -> dict[str, Array]:
        """Computes the outputs, with the GIL released.

        Args:
            inputs: An array for each input, of exactly its dtype, in any memory order. Shapes may
                change between runs; the first run at a shape plans it, and takes longer.
            outputs: Names of outputs or intermediate values, to compute only those.

        Returns:
            New arrays by name, in the model's order or in that of `outputs`.
        """
        tensors = self._borrow(inputs)
        selection = None if outputs is None else _distinct_names(outputs)
        try:
            context = self._idle_contexts.pop()
        except IndexError:
            context = _Context(self._handle)
        try:
            context.select(selection)
            # A missing input is unset too, or the context would read the previous run's array.
            for index, tensor in enumerate(tensors):
                _native.context_set_input(context.handle, index, tensor)
            _native.context_run(context.handle)
            names = self._output_names if selection is None else selection
            return {name: _arrays.take_output(context.handle, i) for i, name in enumerate(names)}
        finally:
            self._idle_contexts.append(context)

    def __repr__(self) -> str:
        return f"<relite.Model ({_signature(self._inputs)}) -> ({_signature(self._outputs)})>"

    def _declared(
        self, count: Callable[..., Any], describe: Callable[..., Any]
    ) -> tuple[TensorSpec, ...]:
        specs = []
        for index in range(count(self._handle)):
            name, pointer = ctypes.c_char_p(), ctypes.POINTER(_native.DLTensor)()
            describe(self._handle, index, name, pointer)
            tensor = pointer.contents
            shape = None
            if tensor.ndim >= 0:
                shape = tuple(None if n < 0 else n for n in _arrays.shape_of(tensor))
            specs.append(TensorSpec(_native.decode(name.value), shape, _arrays.dtype_of(tensor)))
        return tuple(specs)

    def _borrow(self, inputs: Mapping[str, ArrayLike]) -> list[_arrays.Borrowed | None]:
        if not isinstance(inputs, Mapping):
            raise Error(
                f"expected a dict with the keys {list(self._input_indices)}, "
                f"got {type(inputs).__name__}"
            )
        tensors: list[_arrays.Borrowed | None] = [None] * len(self._inputs)
        for name, value in inputs.items():
            index = self._input_indices.get(name)
            if index is None:
                # The library words the error, so that every binding says the same.
                found = ctypes.c_size_t()
                _native.model_find_input(self._handle, _native.encode(name), found)
                index = found.value
            tensors[index] = _arrays.borrow(value, name)
        return tensors


def _distinct_names(names: Iterable[str]) -> tuple[str, ...]:
    if isinstance(names, Iterable) and not isinstance(names, str):
        listed = tuple(names)
        if all(isinstance(name, str) for name in listed):
            return tuple(dict.fromkeys(listed))
    raise Error(f"outputs must be a list of names, got {names!r}")


def _signature(specs: Iterable[TensorSpec]) -> str:
    def extents(spec: TensorSpec) -> str:
        if spec.shape is None:
            return "..."
        return ", ".join("?" if extent is None else str(extent) for extent in spec.shape)

    return ", ".join(f"{spec.name!r}: {spec.dtype}[{extents(spec)}]" for spec in specs)
