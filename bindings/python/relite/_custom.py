"""ONNX operators that the caller writes in Python."""

from __future__ import annotations

import ctypes
import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Union

import numpy as np

from relite import _arrays, _native
from relite._error import Error


@dataclass(frozen=True)
class TensorType:
    """A dtype and a shape. `shape` has None for a free extent, and is None if the rank is free."""

    dtype: np.dtype[Any]
    shape: tuple[int | None, ...] | None


@dataclass(frozen=True)
class CustomOp:
    """An operator for `Model`'s `custom_ops`.

    Both functions get one argument for each input, with None for one that is left out, and the
    node's attributes as keywords: a string, or a tuple of numbers, even for a single number. Both
    return one result, or a tuple or list with one for each output.

    Args:
        run: From arrays, which are copies, to arrays of exactly the types that `infer` gave. It is
            called from as many threads as run the model.
        infer: From `TensorType`s to `TensorType`s. It is called at load, where extents and ranks
            may be free, and for each new input shape. Without it, every output has the type of the
            first input.
    """

    run: Callable[..., Any]
    infer: Callable[..., Any] | None = None


CustomOps = Mapping[str, Union[CustomOp, Callable[..., Any]]]


def by_name(custom_ops: CustomOps) -> dict[str, CustomOp]:
    """A checked copy, which later changes to the caller's dict do not reach."""
    if not isinstance(custom_ops, Mapping):
        raise Error(f"custom_ops must be a dict by operator name, got {custom_ops!r}")
    ops = {}
    for key, value in custom_ops.items():
        op = ops[key] = value if isinstance(value, CustomOp) else CustomOp(value)
        if not callable(op.run) or not (op.infer is None or callable(op.infer)):
            raise Error(f"custom operator {key!r}: expected functions, got {value!r}")
    return ops


def add_to_options(options: _native.Handle, ops: Mapping[str, CustomOp]) -> list[object]:
    """Returns the callbacks, which must outlive everything that is made with the options."""
    callbacks: list[object] = []
    for key, op in ops.items():
        domain, _, name = _native.encode(key).rpartition(b"::")
        pair = _callback(_infer, op), _callback(_run, op)
        _native.options_add_custom_op(options, domain, name, *pair, None)
        callbacks += pair
    return callbacks


def _callback(body: Callable[[CustomOp, int], None], op: CustomOp) -> object:
    def guarded(_user: int | None, call: int) -> int:
        try:
            body(op, call)
        except BaseException as error:  # ctypes would print it, and return an undefined status.
            return _native.fail_call(call, error)
        return 0

    return _native.CustomFunction(guarded)


def _infer(op: CustomOp, call: int) -> None:
    types = _inputs(call, lambda x: TensorType(_arrays.dtype_of(x), _arrays.declared_shape_of(x)))
    if op.infer is not None:
        results = op.infer(*types, **_attributes(call))
    elif types and types[0] is not None:
        results = [types[0]] * _native.call_output_count(call)
    else:
        raise Error("there is no first input to take the type from, so it needs `infer`")

    for index, result in enumerate(_one_for_each_output(call, results)):
        if not isinstance(result, TensorType):
            raise Error(f"output {index}: expected a relite.TensorType, got {result!r}")
        given = () if result.shape is None else result.shape
        extents = np.array([-1 if n is None else operator.index(n) for n in given], np.int64)
        rank = -1 if result.shape is None else extents.size
        dtype = _arrays.dlpack_type(np.dtype(result.dtype))
        _native.call_set_output_type(call, index, dtype, rank, extents.ctypes.data)


def _run(op: CustomOp, call: int) -> None:
    results = op.run(*_inputs(call, _copy), **_attributes(call))
    for index, result in enumerate(_one_for_each_output(call, results)):
        array = np.asarray(result, order="C")
        output = _native.call_output(call, index).contents
        dtype, shape = _arrays.dtype_of(output), _arrays.shape_of(output)
        if (array.dtype, array.shape) != (dtype, shape):
            raise Error(
                f"output {index} must be {dtype}{list(shape)}, got {array.dtype}{list(array.shape)}"
            )
        if array.size:
            ctypes.memmove(output.data + output.byte_offset, array.ctypes.data, array.nbytes)


def _copy(tensor: _native.DLTensor) -> _arrays.Array:
    """A view would dangle in a function that keeps its input, and in any traceback."""
    array = np.empty(_arrays.shape_of(tensor), _arrays.dtype_of(tensor))
    if array.size:
        ctypes.memmove(array.ctypes.data, tensor.data + tensor.byte_offset, array.nbytes)
    return array


def _inputs(call: int, convert: Callable[[_native.DLTensor], object]) -> list[object]:
    pointers = [_native.call_input(call, index) for index in range(_native.call_input_count(call))]
    return [convert(pointer.contents) if pointer else None for pointer in pointers]


def _one_for_each_output(call: int, results: object) -> Sequence[object]:
    listed = results if isinstance(results, (tuple, list)) else [results]
    count = _native.call_output_count(call)
    if len(listed) != count:
        raise Error(f"the node has {count} output(s), but the function gave {len(listed)}")
    return listed


def _attributes(call: int) -> dict[str, object]:
    attributes = _native.call_attributes(call)
    values = {}
    for index in range(_native.attributes_count(attributes)):
        name, kind = ctypes.c_char_p(), ctypes.c_int32()
        _native.attributes_name(attributes, index, name, kind)
        values[_native.decode(name.value)] = _attribute(attributes, name, kind.value)
    return values


def _attribute(attributes: int, name: ctypes.c_char_p, kind: int) -> object:
    if kind == _native.ATTRIBUTE_STRING:
        text = ctypes.c_char_p()
        _native.attributes_get_string(attributes, name, text)
        return _native.decode(text.value)
    numbers: Any
    if kind == _native.ATTRIBUTE_INTS:
        get, numbers = _native.attributes_get_ints, ctypes.POINTER(ctypes.c_int64)()
    else:
        get, numbers = _native.attributes_get_floats, ctypes.POINTER(ctypes.c_double)()
    count = ctypes.c_size_t()
    get(attributes, name, numbers, count)
    return tuple(numbers[: count.value])
