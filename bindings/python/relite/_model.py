"""Loading and running a model."""

from __future__ import annotations

import copy
import ctypes
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from relite import _arrays, _custom, _native, _origin, _streams, _tensors
from relite._context import ContextPool, CpuNode
from relite._error import Error
from relite._options import ModelSettings
from relite._tensors import DeviceTensor, TensorLike

_ModelT = TypeVar("_ModelT", bound="Model")
_State = tuple[ModelSettings, _origin.Contents, dict[str, Any]]

_SHARED_BY_COPIES = (
    "_settings",
    "_callbacks",
    "_handle",
    "_origin",
    "_inputs",
    "_outputs",
    "_input_indices",
    "_output_names",
)


@dataclass(frozen=True)
class TensorSpec:
    """An input or output as the model declares it.

    `shape` has None for a free extent, and is None if the rank is free. A MegEngine model declares
    the shapes that it was dumped with, and accepts any others that its operators allow.
    """

    name: str
    shape: tuple[int | None, ...] | None
    dtype: np.dtype[Any]

    def __repr__(self) -> str:
        return f"<relite.TensorSpec {_signature([self])}>"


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
        keep_bytes: Hold on to a model that is given as bytes, so that it can be pickled.

    A pickle holds these options and the whole model, external weights included, and needs no file.
    Making one reads the model's files again, and is an error if they have changed or are gone.
    A copy from the `copy` module shares the weights.
    """

    # Slots set these apart from what a subclass or a caller adds, which is pickled as it is.
    __slots__ = (*_SHARED_BY_COPIES, "_contexts", "__dict__", "__weakref__")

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
        keep_bytes: bool = False,
    ) -> None:
        self._settings = ModelSettings(
            device,
            threads,
            reference,
            precision,
            tune,
            tuning_cache,
            loop_limit,
            _custom.by_name({} if custom_ops is None else custom_ops),
        )
        options, self._callbacks = self._settings.make_options()
        if isinstance(path_or_bytes, (bytes, bytearray, memoryview)):
            contents = _origin.KeptBytes(bytes(path_or_bytes))
            handle, origin = contents.load(options)
            self._adopt(handle, origin if keep_bytes else None)
        else:
            self._adopt(*_origin.load_file(path_or_bytes, options))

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
                order, or Python numbers in nested lists. Shapes may change between runs; the first
                run at a shape plans it, and takes longer.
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

    def __getstate__(self) -> _State:
        if self._origin is None:
            raise Error(
                "cannot pickle a model that was given as bytes, since it has not kept them; "
                "load it by its path, or with keep_bytes=True",
                "unsupported",
            )
        return self._settings, self._origin.read(), vars(self)

    def __setstate__(self, state: _State) -> None:
        self._settings, contents, attributes = state
        options, self._callbacks = self._settings.make_options()
        self._adopt(*contents.load(options))
        vars(self).update(attributes)

    def __copy__(self: _ModelT) -> _ModelT:
        twin = object.__new__(type(self))
        for name in _SHARED_BY_COPIES:
            setattr(twin, name, getattr(self, name))
        twin._contexts = ContextPool(self._handle)
        vars(twin).update(vars(self))
        return twin

    def __deepcopy__(self: _ModelT, memo: dict[int, Any]) -> _ModelT:
        twin = memo[id(self)] = copy.copy(self)
        vars(twin).update(copy.deepcopy(vars(self), memo))
        return twin

    def _adopt(self, handle: _native.Handle, origin: _origin.Origin | None) -> None:
        self._handle, self._origin = handle, origin
        self._inputs = self._declared(_native.model_input_count, _native.model_input)
        self._outputs = self._declared(_native.model_output_count, _native.model_output)
        self._input_indices = {spec.name: index for index, spec in enumerate(self._inputs)}
        self._output_names = tuple(spec.name for spec in self._outputs)
        self._contexts = ContextPool(handle)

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
            dtype = self._inputs[index].dtype
            tensors[index] = _tensors.borrow(value, f"input {name!r}", stream, dtype=dtype)
        return tensors


def _borrow_targets(
    out: Mapping[str, TensorLike], names: tuple[str, ...], stream: int | None
) -> dict[int, _arrays.Borrowed]:
    if not isinstance(out, Mapping):
        raise Error(f"out must be a dict with any of the keys {list(names)}")
    targets = {}
    indices = {name: index for index, name in reversed(list(enumerate(names)))}
    for name, value in out.items():
        if name not in indices:
            raise Error(f"out has {name!r}, but the run computes only {list(names)}")
        targets[indices[name]] = _tensors.borrow(value, f"output {name!r}", stream, write=True)
    return targets


def _stand_in(spec: TensorSpec) -> _arrays.Borrowed | None:
    if spec.shape is None:
        raise Error(f"input {spec.name!r} has a free rank, so the inputs must be given")
    return _arrays.describe(spec.dtype, tuple(1 if n is None else n for n in spec.shape))


def _distinct_names(names: Iterable[str]) -> tuple[str, ...]:
    if isinstance(names, Mapping):  # As in ONNX Runtime's order of arguments.
        raise Error(
            "outputs must be a list of names, got a dict; "
            "the inputs come first, and tensors to fill go in `out`"
        )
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
