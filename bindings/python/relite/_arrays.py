"""NumPy arrays as DLPack tensors, and back."""

from __future__ import annotations

import ctypes
import functools
import importlib
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from relite import _native
from relite._error import Error

Array = NDArray[Any]

_CPU = _native.DLDevice(_native.CPU, 0)

# NumPy's name for each DLPack type code and width.
_DTYPE_NAMES = {
    **{(0, bits): f"int{bits}" for bits in (8, 16, 32, 64)},
    **{(1, bits): f"uint{bits}" for bits in (8, 16, 32, 64)},
    **{(2, bits): f"float{bits}" for bits in (16, 32, 64)},
    (4, 16): "bfloat16",
    (6, 8): "bool",
}
_DLPACK_TYPES = {name: _native.DLDataType(*key, 1) for key, name in _DTYPE_NAMES.items()}


@functools.cache
def _numpy_dtype(code: int, bits: int) -> np.dtype[Any]:
    name = _DTYPE_NAMES[code, bits]
    if name == "bfloat16":
        try:
            importlib.import_module("ml_dtypes")  # It teaches NumPy the name.
        except ImportError as error:
            raise Error("NumPy has no bfloat16; install ml_dtypes", "unsupported") from error
    return np.dtype(name)


def require_supported(dtype: _native.DLDataType) -> None:
    if (dtype.code, dtype.bits) not in _DTYPE_NAMES or dtype.lanes != 1:
        raise Error(
            "expected a tensor of booleans, integers or real numbers of 16 bits or more, "
            f"got DLPack's type {dtype.code} with {dtype.bits} bits and {dtype.lanes} lane(s)"
        )


def dtype_of(tensor: _native.DLTensor) -> np.dtype[Any]:
    dtype = tensor.dtype
    return _numpy_dtype(dtype.code, dtype.bits)


def shape_of(tensor: _native.DLTensor) -> tuple[int, ...]:
    return tuple(tensor.shape[: tensor.ndim])


def declared_shape_of(tensor: _native.DLTensor) -> tuple[int | None, ...] | None:
    """None stands for a free extent or rank."""
    return None if tensor.ndim < 0 else tuple(None if n < 0 else n for n in shape_of(tensor))


def dlpack_type(dtype: np.dtype[Any]) -> _native.DLDataType:
    if dtype.name not in _DLPACK_TYPES:
        raise Error(f"expected an array of booleans, integers or real numbers, got {dtype}")
    return _DLPACK_TYPES[dtype.name]


@functools.lru_cache(maxsize=256)
def _layout(dtype: np.dtype[Any], shape: tuple[int, ...], strides: tuple[int, ...]) -> Any:
    """The fields of a DLTensor after `data`. Building them takes longer than a small model runs."""
    element = dlpack_type(dtype)
    extents = ctypes.c_int64 * len(shape)
    steps = extents(*(stride // dtype.itemsize for stride in strides))
    return _CPU, len(shape), element, extents(*shape), steps


class Borrowed(_native.DLTensor):
    """A DLTensor that keeps the owner of its data alive."""

    owner: object


def borrow(value: ArrayLike) -> Borrowed:
    """Describes an array in place. Only a byte-swapped or unaligned one is copied."""
    array = np.asarray(value)
    if not (array.dtype.isnative and array.flags.aligned):
        array = array.astype(array.dtype.newbyteorder("="))
    tensor = Borrowed(array.ctypes.data, *_layout(array.dtype, array.shape, array.strides))
    tensor.owner = array
    return tensor


def from_numbers(numbers: Any, dtype: np.dtype[Any]) -> Array:
    """Python's numbers have no width, so they take `dtype` unless that would change their kind.

    Anything else keeps its own type, which the library then compares with the model's.
    """
    array = np.asarray(numbers)
    if array.dtype == dtype or not _holds_only_numbers(numbers):
        return array
    if array.size == 0:
        return array.astype(dtype)
    if dtype.kind in "iu":
        # NumPy makes floats of integers that no one type holds, so it is asked for objects.
        values = np.array(numbers, object).ravel()
        if not all(isinstance(value, int) for value in values):
            return array
        limits = np.iinfo(dtype)
        for value in (values.min(), values.max()):
            if not limits.min <= value <= limits.max:
                raise Error(f"{value} does not fit {dtype}")
        return np.array(numbers, dtype)
    if dtype.kind == "b":
        return array
    with np.errstate(over="ignore"):
        converted = array.astype(np.float64).astype(dtype)
    lost = np.isinf(converted) & ~np.isinf(array.astype(np.float64))
    if lost.any():
        raise Error(f"{array[lost][0]} does not fit {dtype}")
    return converted


def _holds_only_numbers(value: object) -> bool:
    if isinstance(value, (list, tuple)):
        return all(map(_holds_only_numbers, value))
    return type(value) in (bool, int, float)  # np.float64 is a subclass of float.


def describe(dtype: np.dtype[Any], shape: tuple[int, ...]) -> Borrowed:
    """A row-major host tensor with no data."""
    return Borrowed(None, *_layout(dtype, shape, (0,) * len(shape))[:-1])


def view(tensor: _native.DLTensor, dtype: np.dtype[Any], owner: object) -> Array:
    """An array at the tensor's address, which keeps `owner` alive."""
    shape = shape_of(tensor)
    if 0 in shape:
        return np.empty(shape, dtype)
    strides = tensor.strides[: len(shape)] if tensor.strides else ()
    interface = {
        "version": 3,
        "data": (tensor.data + tensor.byte_offset, False),
        "typestr": dtype.str,
        "shape": shape,
        "strides": tuple([stride * dtype.itemsize for stride in strides]) or None,
    }
    array = np.asarray(SimpleNamespace(__array_interface__=interface, owner=owner))
    # The array interface can spell bfloat16 only as raw bytes.
    return array.view(dtype) if dtype.kind == "V" else array


class Memory:
    """Owns the tensor that `create(*arguments, &tensor)` allocates, on the host or on a device."""

    __slots__ = ("_destroy", "_managed", "tensor")

    def __init__(self, create: Callable[..., Any], *arguments: object) -> None:
        # Module globals may be gone by the time the last array is.
        self._destroy = _native.tensor_destroy
        self._managed = ctypes.POINTER(_native.DLManagedTensorVersioned)()
        create(*arguments, self._managed)
        self.tensor: _native.DLTensor = self._managed.contents.dl_tensor

    def __del__(self) -> None:
        self._destroy(self._managed)

    def view(self, dtype: np.dtype[Any]) -> Array:
        """An array at the tensor's address, which keeps this object alive."""
        return view(self.tensor, dtype, self)
