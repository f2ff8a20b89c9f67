"""Loading and running a model."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from relite import _arrays, _custom, _native, _streams, _tensors
from relite._context import ContextPool, CpuNode
from relite._error import Error
from relite._limits import native_limit
from relite._options import make_options
from relite._tensors import DeviceTensor, TensorLike


@dataclass(frozen=True)
class TensorSpec:
    """An input or output as the model declares it.

    `shape` has None for a free extent, and is None if the rank is free. A MegEngine model declares
    the shapes that it was dumped with, and accepts any others that its operators allow.
    """

    name: str
    shape: tuple[int | None, ...] | None
    dtype: np.dtype[Any]


class Model:
    """A MegEngine or ONNX model. Any number of threads can run it at once.

    Args:
        path_or_bytes: The model's file, or that file's contents.
        device: "cpu", "cuda" or "cuda:N". One that cannot run is an error.
        threads: CPU threads for each run; 0 means one for each CPU that the process may use.
        reference: Run the graph unfused, on the plain reference code. That is very slow.
        precision: "tf32" or "f16" lets float32 products round their factors to that type.
        tune: Time the algorithms for each operator that has no recorded choice, when planning.
        tuning_cache: A file of such choices, which is read, and with `tune` added to.
        custom_ops: ONNX operators that Relite lacks, by "domain::Name", or by "Name" in the default
            domain. Each is a `CustomOp`, or a function that stands for `CustomOp(function)`.
        loop_limit: The most trips that all loops of one run may make; None means 10,000,000.
    """

    def __init__(
        self,
        path_or_bytes: str | os.PathLike[str] | bytes | bytearray | memoryview,
        *,
        device: str = "cpu",
        threads: int = 0,
        reference: bool = False,
        precision: str = "f32",
        tune: bool = False,
        tuning_cache: str | os.PathLike[str] | None = None,
        custom_ops: _custom.CustomOps | None = None,
        loop_limit: int | None = None,
    ) -> None:
        options = make_options(device, threads, precision, reference, tune, tuning_cache)
        _native.options_set_loop_limit(options, native_limit(loop_limit, "loop_limit"))
        self._callbacks = [] if custom_ops is None else _custom.add_to_options(options, custom_ops)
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
        self._contexts = ContextPool(self._handle)

    @property
    def inputs(self) -> tuple[TensorSpec, ...]:
        """The inputs, in the model's order."""
        return self._inputs

    @property
    def outputs(self) -> tuple[TensorSpec, ...]:
        """The outputs, in the model's order."""
        return self._outputs

    def run(
        self,
        inputs: Mapping[str, TensorLike],
        outputs: Iterable[str] | None = None,
        *,
        out: Mapping[str, TensorLike] | None = None,
        stream: _streams.StreamLike | None = None,
    ) -> dict[str, Any]:
        """Computes the outputs, with the GIL released.

        Args:
            inputs: An array or DLPack tensor for each input, of exactly its dtype, in any memory
                order. Shapes may change between runs; the first run at a shape plans it, and takes
                longer.
            outputs: Names of outputs or intermediate values, to compute only those.
            out: Tensors to fill, by name, for any of the outputs.
            stream: The CUDA stream to work on: a handle, with 0 for the default stream, or an
                object that has one as `cuda_stream`. If every tensor is on the device, the call
                then returns without waiting.

        Returns:
            The outputs by name, in the model's order or in that of `outputs`. Those that `out` does
            not give are new: a `DeviceTensor` if an input is on the device, and otherwise an array.
        """
        handle = None if stream is None else _streams.handle_of(stream)
        selection = None if outputs is None else _distinct_names(outputs)
        names = self._output_names if selection is None else selection
        sources = self._borrow(inputs, handle)
        targets = {} if out is None else _borrow_targets(out, names, handle)
        context = self._contexts.take(handle)
        try:
            made, pending = context.run(selection, sources, targets, len(names), stream, handle)
        finally:
            self._contexts.give_back(context)

        results = {}
        for name, memory in zip(names, made):
            result = _tensors.adopt(memory) if memory else (out or {})[name]
            if isinstance(result, DeviceTensor):
                result._writer = pending
            results[name] = result
        return results

    def cancel(self) -> None:
        """Makes the runs in progress on any thread raise `Error` with the code "cancelled"."""
        self._contexts.cancel()

    def synchronize(self) -> None:
        """Waits for the runs that returned without waiting, and lets go of their tensors."""
        self._contexts.wait()

    def trim(self) -> None:
        """Frees the memory and plans that runs have left behind. The weights stay.

        Runs in progress on other threads keep theirs. The next run plans again.
        """
        self._contexts.trim()

    def cpu_nodes(
        self, inputs: Mapping[str, TensorLike] | None = None, outputs: Iterable[str] | None = None
    ) -> list[CpuNode]:
        """The nodes that the same call of `run` would leave to the CPU. It only plans the model.

        Without `inputs`, the shapes are the declared ones, with each free extent as 1.
        """
        selection = None if outputs is None else _distinct_names(outputs)
        sources = self._borrow(inputs) if inputs is not None else [*map(_stand_in, self._inputs)]
        context = self._contexts.take(None)
        try:
            return context.cpu_nodes(selection, sources)
        finally:
            self._contexts.give_back(context)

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
            shape = _arrays.declared_shape_of(tensor)
            specs.append(TensorSpec(_native.decode(name.value), shape, _arrays.dtype_of(tensor)))
        return tuple(specs)

    def _borrow(
        self, inputs: Mapping[str, TensorLike], stream: int | None = None
    ) -> list[_arrays.Borrowed | None]:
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
            tensors[index] = _tensors.borrow(value, f"input {name!r}", stream)
        return tensors


def _borrow_targets(
    out: Mapping[str, TensorLike], names: tuple[str, ...], stream: int | None
) -> dict[int, _arrays.Borrowed]:
    if not isinstance(out, Mapping):
        raise Error(f"out must be a dict with any of the keys {list(names)}")
    targets = {}
    for name, value in out.items():
        if name not in names:
            raise Error(f"out has {name!r}, but the run computes only {list(names)}")
        targets[names.index(name)] = _tensors.borrow(value, f"output {name!r}", stream, write=True)
    return targets


def _stand_in(spec: TensorSpec) -> _arrays.Borrowed | None:
    if spec.shape is None:
        raise Error(f"input {spec.name!r} has a free rank, so the inputs must be given")
    return _arrays.describe(spec.dtype, tuple(1 if n is None else n for n in spec.shape))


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
