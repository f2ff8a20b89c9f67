"""One operator at a time, on NumPy arrays and DLPack tensors.

    (y,) = relite.ops.run("Conv", x, filter, stride=(2, 2), activation="relu")

An attribute is a number, a flag, a list of numbers, a mode's name or a dtype. An unknown one is an
error that lists those that the operator has.
"""

from __future__ import annotations

import ctypes
import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from relite import _arrays, _native, _tensors
from relite._error import Error
from relite._options import ALGORITHM_ATTRIBUTES, make_options
from relite._tensors import TensorLike

__all__ = ["Algorithm", "algorithms", "names", "run"]


@dataclass(frozen=True)
class Algorithm:
    """One way to compute an operator for given inputs.

    `attributes` holds any of "reproducible", "naive", "amplifies_rounding", "tf32_arithmetic" and
    "f16_arithmetic". `declined` is None if the algorithm can take the inputs, and otherwise says
    why not.
    """

    name: str
    attributes: frozenset[str]
    workspace_bytes: int
    declined: str | None


def names() -> list[str]:
    """The operators' names."""
    listed = map(_native.op_name, itertools.count())
    return [_native.decode(name) for name in itertools.takewhile(bool, listed)]


def run(
    name: str,
    /,
    *inputs: TensorLike | None,
    algorithm: str | None = None,
    device: str = "cpu",
    threads: int = 0,
    precision: str = "f32",
    **attributes: object,
) -> tuple[Any, ...]:
    """Runs an operator, and returns its outputs.

    None leaves an optional input out. `algorithm` forces one, and it is an error if that declines.
    The outputs are `DeviceTensor`s if an input is on the device, and otherwise arrays.
    """
    op = _Op(name, inputs, attributes, make_options(device, threads, precision))
    if algorithm is not None:
        _native.op_force_algorithm(op.handle, _native.encode(algorithm))
    outputs = tuple(op.new_output(index) for index in range(_native.op_output_count(op.handle)))
    targets = [_tensors.borrow(output, "an output", write=True) for output in outputs]
    _native.op_run(op.handle, _tensor_list(targets), len(targets))
    return outputs


def algorithms(
    name: str,
    /,
    *inputs: TensorLike | None,
    device: str = "cpu",
    threads: int = 0,
    precision: str = "f32",
    **attributes: object,
) -> list[Algorithm]:
    """The algorithms for the same call of `run`. An operator that only makes a view has none."""
    op = _Op(name, inputs, attributes, make_options(device, threads, precision))
    return [op.algorithm(index) for index in range(_native.op_algorithm_count(op.handle))]


class _Op:
    """An operator with its inputs, which it keeps alive."""

    def __init__(
        self,
        name: str,
        inputs: Sequence[TensorLike | None],
        attributes: Mapping[str, object],
        options: _native.Handle,
    ) -> None:
        parameters = _native.Handle(_native.attributes_create, _native.attributes_destroy)
        for key, value in attributes.items():
            _set_attribute(parameters, key, value)
        self.handle = _native.Handle(
            _native.op_create, _native.op_destroy, _native.encode(name), parameters, options
        )
        self._inputs = [
            None if value is None else _tensors.borrow(value, f"input {index}")
            for index, value in enumerate(inputs)
        ]
        _native.op_set_inputs(self.handle, _tensor_list(self._inputs), len(inputs))

    def new_output(self, index: int) -> object:
        tensor = ctypes.POINTER(_native.DLTensor)()
        _native.op_output_type(self.handle, index, tensor)
        if device := _tensors.device_among(self._inputs):
            return _tensors.allocate(tensor.contents, device)
        try:
            return np.empty(_arrays.shape_of(tensor.contents), _arrays.dtype_of(tensor.contents))
        except (MemoryError, ValueError) as error:
            raise Error(f"output {index}: {error}", "out_of_memory") from error

    def algorithm(self, index: int) -> Algorithm:
        name, declined = ctypes.c_char_p(), ctypes.c_char_p()
        bits, workspace = ctypes.c_uint32(), ctypes.c_size_t()
        _native.op_algorithm(self.handle, index, name, bits, workspace, declined)
        return Algorithm(
            _native.decode(name.value),
            frozenset(word for word, bit in ALGORITHM_ATTRIBUTES.items() if bits.value & bit),
            workspace.value,
            None if declined.value is None else _native.decode(declined.value),
        )


def _tensor_list(tensors: Sequence[_arrays.Borrowed | None]) -> ctypes.Array[Any]:
    """A C array of DLTensor pointers."""
    pointers = (ctypes.POINTER(_native.DLTensor) * len(tensors))()
    for index, tensor in enumerate(tensors):
        if tensor is not None:
            pointers[index].contents = tensor
    return pointers


def _set_attribute(attributes: _native.Handle, name: str, value: Any) -> None:
    key = _native.encode(name)
    problem = f"attribute {name!r}: expected numbers, a string or a dtype, got {value!r}"
    try:
        if isinstance(value, (np.dtype, type)):
            value = np.dtype(value).name
        values = np.asarray(value)
    except (TypeError, ValueError) as error:
        raise Error(problem) from error

    if isinstance(value, str):
        _native.attributes_set_string(attributes, key, _native.encode(value))
    elif values.ndim > 1 or values.dtype.kind not in "biuf":
        raise Error(problem)
    # NumPy makes floats of an empty list, and every list attribute that can be empty has integers.
    elif values.dtype.kind == "f" and values.size:
        _native.attributes_set_floats(attributes, key, values.astype("f8").tobytes(), values.size)
    else:
        _native.attributes_set_ints(attributes, key, values.astype("i8").tobytes(), values.size)
