"""NumPy arrays as DLPack tensors, and back."""

from __future__ import annotations

import ctypes
import functools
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
    try:
        return np.dtype(name)
    except TypeError as error:
        raise Error(f"NumPy has no {name}; import ml_dtypes first", "unsupported") from error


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


def describe(dtype: np.dtype[Any], shape: tuple[int, ...]) -> Borrowed:
    """A row-major host tensor with no data."""
    return Borrowed(None, *_layout(dtype, shape, (0,) * len(shape))[:-1])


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
        tensor = self.tensor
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
        array = np.asarray(SimpleNamespace(__array_interface__=interface, memory=self))
        # The array interface can spell bfloat16 only as raw bytes.
        return array.view(dtype) if dtype.kind == "V" else array
