"""Tensors on a CUDA device, and any kind of tensor as a DLTensor."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NoReturn, Union

import numpy as np
from numpy.typing import ArrayLike

from relite import _arrays, _dlpack, _native
from relite._arrays import Array, Borrowed, Memory
from relite._error import Error
from relite._options import parse_device
from relite._streams import DEFAULT_STREAM, PendingRuns

TensorLike = Union[ArrayLike, _dlpack.SupportsDlpack]

_NO_SYNCHRONIZATION = -1  # DLPack's stream for a consumer that orders the work itself.


class DeviceTensor:
    """A tensor in a CUDA device's memory, from a run or from `to_device`.

    Other libraries take it without a copy, as in `torch.from_dlpack(tensor)`.
    """

    __module__ = "relite"

    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._writer: PendingRuns | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        """The extents."""
        return _arrays.shape_of(self._memory.tensor)

    @property
    def dtype(self) -> np.dtype[Any]:
        """The element type."""
        return _arrays.dtype_of(self._memory.tensor)

    @property
    def device(self) -> str:
        """As in "cuda:0"."""
        return f"cuda:{self._memory.tensor.device.device_id}"

    def numpy(self) -> Array:
        """A copy on the host, once the run that writes the tensor has finished."""
        if self._writer:
            self._writer.wait()
        array = np.empty(self.shape, self.dtype)
        _native.tensor_copy(_arrays.borrow(array), self._memory.tensor)
        return array

    def __dlpack_device__(self) -> tuple[int, int]:
        return _native.CUDA, self._memory.tensor.device.device_id

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        """Waits for the run that writes the tensor, unless that is on the consumer's `stream`."""
        if copy or (dl_device is not None and tuple(dl_device) != self.__dlpack_device__()):
            raise BufferError(f"a tensor on {self.device} is only shared in place; use numpy()")
        writer = self._writer
        if writer and (stream or DEFAULT_STREAM) not in (writer.stream, _NO_SYNCHRONIZATION):
            writer.wait()
        return _dlpack.export(self._memory, max_version)

    def __array__(self, dtype: object = None, copy: object = None) -> NoReturn:
        """Without this, NumPy would quietly make an array of one object."""
        raise TypeError(f"the tensor is on {self.device}; numpy() copies it to the host")

    def __reduce__(self) -> NoReturn:
        raise Error("a DeviceTensor cannot be copied or pickled; use numpy()", "unsupported")

    def __repr__(self) -> str:
        return f"<relite.DeviceTensor {self.dtype}{list(self.shape)} on {self.device}>"


def to_device(array: TensorLike, device: str = "cuda") -> DeviceTensor:
    """A row-major copy of an array or DLPack tensor on "cuda" or "cuda:N"."""
    place = parse_device(device)
    if place.device_type != _native.CUDA:
        raise Error(f"expected the device 'cuda' or 'cuda:N', got {device!r}")
    source = borrow(array, "the array")
    tensor = allocate(source, place)
    _native.tensor_copy(tensor._memory.tensor, source)
    return tensor


def allocate(like: _native.DLTensor, device: _native.DLDevice) -> DeviceTensor:
    return DeviceTensor(Memory(_native.tensor_create, device, like.dtype, like.ndim, like.shape))


def adopt(memory: Memory) -> Any:
    """An array or a DeviceTensor, by where the memory is."""
    if memory.tensor.device.device_type == _native.CUDA:
        return DeviceTensor(memory)
    return memory.view(_arrays.dtype_of(memory.tensor))


def borrow(
    value: Any,
    role: str,
    stream: int | None = None,
    *,
    write: bool = False,
    dtype: np.dtype[Any] | None = None,
) -> Borrowed:
    """Describes a tensor for work on `stream`. Python's numbers take `dtype`, and errors `role`."""
    try:
        if not isinstance(value, np.ndarray):
            if hasattr(value, "__dlpack__"):
                return _dlpack.borrow(value, stream, write)
            if dtype is not None:
                value = _arrays.from_numbers(value, dtype)
        if write and not _is_writable(value):
            raise Error("expected a DLPack tensor, or a writable, aligned, native-endian array")
        return _arrays.borrow(value)
    except Error as error:
        raise Error(f"{role}: {error}", error.code) from error
    except (
        AttributeError,
        BufferError,
        OverflowError,
        RuntimeError,
        TypeError,
        ValueError,
    ) as error:
        raise Error(f"{role}: {error}") from error


def device_among(tensors: Iterable[Borrowed | None]) -> _native.DLDevice | None:
    """The device of the first tensor that is on one."""
    for tensor in tensors:
        if tensor is not None and tensor.device.device_type == _native.CUDA:
            device: _native.DLDevice = tensor.device
            return device
    return None


def _is_writable(value: object) -> bool:
    return isinstance(value, np.ndarray) and value.flags.behaved and value.dtype.isnative
