"""DLPack capsules: other libraries' tensors as DLTensors, and Relite's as capsules."""

from __future__ import annotations

import ctypes
from typing import Any, Protocol

import numpy as np

from relite import _arrays, _native
from relite._arrays import Borrowed, Memory
from relite._error import Error
from relite._streams import DEFAULT_STREAM

_VERSION = (1, 0)
_VERSIONED, _LEGACY = b"dltensor_versioned", b"dltensor"
_READ_ONLY, _IS_COPIED = 1, 2

# Prototypes of our own: the attributes of ctypes.pythonapi are shared with the whole process.
_has_name = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_IsValid", ctypes.pythonapi)
)
_address = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class SupportsDlpack(Protocol):
    def __dlpack__(self, *, stream: Any = ...) -> Any: ...
    def __dlpack_device__(self) -> tuple[int, int]: ...


def borrow(value: Any, stream: int | None, write: bool) -> Borrowed:
    """Describes a tensor in place, ready for work on `stream`, or on the context's own."""
    # PyTorch can leave a negation pending, and exports such a tensor without it.
    if hasattr(value, "resolve_neg") and value.is_neg():
        if write:
            raise Error("the tensor is a negated view, and cannot be written in place")
        value = value.resolve_neg()
    # A context's own stream waits for the default one.
    on_device = value.__dlpack_device__()[0] == _native.CUDA
    capsule = _request(value, (stream or DEFAULT_STREAM) if on_device else None, _VERSION)
    source, flags = _open(capsule)
    if write and flags & (_READ_ONLY | _IS_COPIED):
        raise Error("the tensor cannot be written in place")
    _arrays.require_supported(source.dtype)
    if not (write or on_device or _is_aligned(source)):
        return _arrays.borrow(_arrays.view(source, _arrays.dtype_of(source), capsule))
    tensor = Borrowed.from_buffer_copy(source)
    # The capsule is not marked as used, so its own destructor calls the deleter.
    tensor.owner = capsule
    return tensor


def export(memory: Memory, max_version: tuple[int, int] | None) -> object:
    """A capsule that keeps `memory` alive.

    A deleter may run on any thread, with an exception pending, or after the interpreter has ended,
    which one written in Python does not survive. So NumPy makes the capsule, for an array at the
    same address that nothing reads, and the device and type are then corrected. NumPy's
    deleter takes the GIL from 1.24 on, which is why that is the oldest supported release.
    """
    stand_in = memory.view(np.dtype(f"u{memory.tensor.dtype.bits // 8}"))
    capsule = _request(stand_in, None, max_version)
    tensor, _ = _open(capsule)
    tensor.device, tensor.dtype = memory.tensor.device, memory.tensor.dtype
    if stand_in.size == 0:
        tensor.data = None
    return capsule


def _is_aligned(tensor: _native.DLTensor) -> bool:
    return not ((tensor.data or 0) + tensor.byte_offset) % (tensor.dtype.bits // 8)


def _request(value: Any, stream: int | None, max_version: tuple[int, int] | None) -> object:
    try:
        return value.__dlpack__(stream=stream, max_version=max_version)
    except TypeError:  # The producer is older than DLPack 1.0.
        return value.__dlpack__(stream=stream)


def _open(capsule: object) -> tuple[_native.DLTensor, int]:
    """The tensor inside a capsule, and its flags."""
    if _has_name(capsule, _VERSIONED):
        managed = _native.DLManagedTensorVersioned.from_address(_address(capsule, _VERSIONED))
        if managed.version[0] != _VERSION[0]:
            raise Error(f"DLPack {managed.version[0]} is not supported", "unsupported")
        return managed.dl_tensor, managed.flags
    if _has_name(capsule, _LEGACY):
        return _native.DLTensor.from_address(_address(capsule, _LEGACY)), 0
    raise Error(f"__dlpack__ returned {capsule!r}, which is not an unused DLPack capsule")
