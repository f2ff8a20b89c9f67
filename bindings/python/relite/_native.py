"""The functions and structures of relite.h, through ctypes."""

from __future__ import annotations

import ctypes
import os
import threading
import traceback
from collections.abc import Callable
from ctypes import POINTER, c_char_p, c_double, c_int32, c_int64, c_size_t, c_void_p
from pathlib import Path
from typing import Any

from relite._error import Error


class DLDevice(ctypes.Structure):
    _fields_ = (("device_type", c_int32), ("device_id", c_int32))


class DLDataType(ctypes.Structure):
    _fields_ = (("code", ctypes.c_uint8), ("bits", ctypes.c_uint8), ("lanes", ctypes.c_uint16))


class DLTensor(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("device", DLDevice),
        ("ndim", c_int32),
        ("dtype", DLDataType),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


class DLManagedTensorVersioned(ctypes.Structure):
    _fields_ = (
        ("version", ctypes.c_uint32 * 2),
        ("manager_ctx", c_void_p),
        ("deleter", c_void_p),
        ("flags", ctypes.c_uint64),
        ("dl_tensor", DLTensor),
    )


CPU, CUDA = 1, 2
DEVICE_TYPES = {"cpu": CPU, "cuda": CUDA}
ATTRIBUTE_INTS, ATTRIBUTE_FLOATS, ATTRIBUTE_STRING = range(3)

_ERROR_CODES = {
    1: "invalid_argument",
    2: "invalid_model",
    3: "unsupported",
    4: "io_error",
    5: "out_of_memory",
    6: "device_error",
    7: "cancelled",
    8: "callback_failed",
}

_PACKAGE = Path(__file__).resolve().parent
# A wheel has lib/ inside the package, and dist/ has it beside python/.
_HOME = _PACKAGE if (_PACKAGE / "lib").is_dir() else _PACKAGE.parents[1]
_PATH = str(_HOME / "lib" / "librelite.so.1")
# Only long calls release the GIL: taking it back from a busy thread costs milliseconds.
_RELEASING_GIL = ctypes.CDLL(_PATH)
_HOLDING_GIL = ctypes.PyDLL(_PATH)


def _function(name: str, result: Any, *arguments: Any, long: bool = False) -> Callable[..., Any]:
    function = (_RELEASING_GIL if long else _HOLDING_GIL)["relite_" + name]
    function.restype = result
    function.argtypes = arguments
    return function


# A callback runs on the thread that called the library, and its exception waits here for that call.
_this_thread = threading.local()


def keep_raised(error: BaseException) -> None:
    _this_thread.raised = error


def fail_call(call: int, error: BaseException) -> int:
    """The status for a custom operator's callback to return, when it has raised `error`."""
    keep_raised(error)
    # Unlike str(), this survives an exception that cannot be printed.
    text = "".join(traceback.format_exception_only(type(error), error)).strip()
    status: int = call_fail(call, text.replace("\0", "").encode(errors="backslashreplace"))
    return status


def _raise_on_failure(status: int) -> None:
    if not status:
        return
    message = last_error().decode(errors="backslashreplace")
    code = _ERROR_CODES.get(status, "internal_error")
    cause = vars(_this_thread).pop("raised", None)
    if cause is not None and code == "cancelled":  # By a signal handler.
        raise cause
    if cause is None or code != "callback_failed":
        raise Error(message, code)
    if not isinstance(cause, Exception):  # Such as KeyboardInterrupt.
        raise cause
    raise Error(message, code) from cause


# ctypes passes a function's int result through a result type that is a plain callable.
_Status = _raise_on_failure
_Handle = c_void_p
_NewHandle = POINTER(c_void_p)
_Tensor = POINTER(DLTensor)
_Tensors = POINTER(_Tensor)
_Strings = POINTER(c_char_p)
_Managed = POINTER(DLManagedTensorVersioned)
CustomFunction = ctypes.CFUNCTYPE(c_int32, c_void_p, _Handle)
CancelFunction = ctypes.CFUNCTYPE(c_int32, c_void_p)

version = _function("version", None, POINTER(c_int32), POINTER(c_int32), POINTER(c_int32))
last_error = _function("last_error", c_char_p)
isa = _function("isa", _Status, _Strings)
device_count = _function("device_count", _Status, c_int32, POINTER(c_int32), long=True)
set_memory_limit = _function("set_memory_limit", _Status, c_size_t)
memory_usage = _function("memory_usage", _Status, POINTER(c_size_t), POINTER(c_size_t))
tensor_create = _function(
    "tensor_create", _Status, DLDevice, DLDataType, c_int32, c_void_p, POINTER(_Managed), long=True
)
tensor_destroy = _function("tensor_destroy", None, _Managed)
tensor_copy = _function("tensor_copy", _Status, _Tensor, _Tensor, long=True)
inspect_file = _function("inspect_file", _Status, c_char_p, _Handle, _Strings, long=True)
checksum = _function("checksum", _Status, c_void_p, c_size_t, POINTER(ctypes.c_uint64), long=True)
string_destroy = _function("string_destroy", None, c_char_p)

attributes_create = _function("attributes_create", _Status, _NewHandle)
attributes_destroy = _function("attributes_destroy", None, _Handle)
attributes_set_ints = _function(
    "attributes_set_ints", _Status, _Handle, c_char_p, c_void_p, c_size_t
)
attributes_set_floats = _function(
    "attributes_set_floats", _Status, _Handle, c_char_p, c_void_p, c_size_t
)
attributes_set_string = _function("attributes_set_string", _Status, _Handle, c_char_p, c_char_p)
attributes_count = _function("attributes_count", c_size_t, _Handle)
attributes_name = _function(
    "attributes_name", _Status, _Handle, c_size_t, _Strings, POINTER(c_int32)
)
attributes_get_ints = _function(
    "attributes_get_ints", _Status, _Handle, c_char_p, POINTER(POINTER(c_int64)), POINTER(c_size_t)
)
attributes_get_floats = _function(
    "attributes_get_floats",
    _Status,
    _Handle,
    c_char_p,
    POINTER(POINTER(c_double)),
    POINTER(c_size_t),
)
attributes_get_string = _function("attributes_get_string", _Status, _Handle, c_char_p, _Strings)

options_create = _function("options_create", _Status, _NewHandle)
options_destroy = _function("options_destroy", None, _Handle)
options_set_device = _function("options_set_device", _Status, _Handle, DLDevice)
options_set_threads = _function("options_set_threads", _Status, _Handle, c_int32)
options_set_reference = _function("options_set_reference", _Status, _Handle, c_int32)
options_allow_reduced_precision = _function(
    "options_allow_reduced_precision", _Status, _Handle, ctypes.c_uint32
)
options_set_tuning = _function("options_set_tuning", _Status, _Handle, c_int32, c_char_p)
options_set_loop_limit = _function("options_set_loop_limit", _Status, _Handle, ctypes.c_uint64)
options_record_sources = _function("options_record_sources", _Status, _Handle, c_int32)
options_add_custom_op = _function(
    "options_add_custom_op",
    _Status,
    _Handle,
    c_char_p,
    c_char_p,
    CustomFunction,
    CustomFunction,
    c_void_p,
)

call_attributes = _function("call_attributes", _Handle, _Handle)
call_input_count = _function("call_input_count", c_size_t, _Handle)
call_output_count = _function("call_output_count", c_size_t, _Handle)
call_input = _function("call_input", _Tensor, _Handle, c_size_t)
call_output = _function("call_output", _Tensor, _Handle, c_size_t)
call_set_output_type = _function(
    "call_set_output_type", _Status, _Handle, c_size_t, DLDataType, c_int32, c_void_p
)
call_fail = _function("call_fail", c_int32, _Handle, c_char_p)

model_load_file = _function("model_load_file", _Status, c_char_p, _Handle, _NewHandle, long=True)
model_load_memory = _function(
    "model_load_memory", _Status, c_void_p, c_size_t, _Handle, _NewHandle, long=True
)
model_destroy = _function("model_destroy", None, _Handle)
model_input_count = _function("model_input_count", c_size_t, _Handle)
model_output_count = _function("model_output_count", c_size_t, _Handle)
model_input = _function("model_input", _Status, _Handle, c_size_t, _Strings, _Tensors)
model_output = _function("model_output", _Status, _Handle, c_size_t, _Strings, _Tensors)
model_source_count = _function("model_source_count", c_size_t, _Handle)
model_source = _function(
    "model_source",
    _Status,
    _Handle,
    c_size_t,
    _Strings,
    POINTER(c_int64),
    POINTER(c_int64),
    POINTER(ctypes.c_uint64),
)
model_find_input = _function("model_find_input", _Status, _Handle, c_char_p, POINTER(c_size_t))

context_create = _function("context_create", _Status, _Handle, _Handle, _NewHandle, long=True)
context_destroy = _function("context_destroy", None, _Handle)
context_select_outputs = _function(
    "context_select_outputs", _Status, _Handle, _Strings, c_size_t, long=True
)
context_set_input = _function("context_set_input", _Status, _Handle, c_size_t, _Tensor)
context_bind_output = _function("context_bind_output", _Status, _Handle, c_size_t, _Tensor)
context_keep_outputs_on_device = _function(
    "context_keep_outputs_on_device", _Status, _Handle, c_int32
)
context_set_stream = _function("context_set_stream", _Status, _Handle, c_void_p)
context_synchronize = _function("context_synchronize", _Status, _Handle, long=True)
context_cpu_node_count = _function(
    "context_cpu_node_count", _Status, _Handle, POINTER(c_size_t), long=True
)
context_cpu_node = _function(
    "context_cpu_node", _Status, _Handle, c_size_t, _Strings, _Strings, _Strings
)
context_run = _function("context_run", _Status, _Handle, long=True)
context_trim = _function("context_trim", _Status, _Handle, long=True)
context_cancel = _function("context_cancel", None, _Handle)
context_set_cancel_callback = _function(
    "context_set_cancel_callback", _Status, _Handle, c_void_p, c_void_p
)
context_take_output = _function(
    "context_take_output", _Status, _Handle, c_size_t, POINTER(_Managed)
)

op_name = _function("op_name", c_char_p, c_size_t)
op_create = _function("op_create", _Status, c_char_p, _Handle, _Handle, _NewHandle)
op_destroy = _function("op_destroy", None, _Handle)
op_set_inputs = _function("op_set_inputs", _Status, _Handle, _Tensors, c_size_t)
op_output_count = _function("op_output_count", c_size_t, _Handle)
op_output_type = _function("op_output_type", _Status, _Handle, c_size_t, _Tensors)
op_algorithm_count = _function("op_algorithm_count", c_size_t, _Handle)
op_algorithm = _function(
    "op_algorithm",
    _Status,
    _Handle,
    c_size_t,
    _Strings,
    POINTER(ctypes.c_uint32),
    POINTER(c_size_t),
    _Strings,
)
op_force_algorithm = _function("op_force_algorithm", _Status, _Handle, c_char_p)
op_run = _function("op_run", _Status, _Handle, _Tensors, c_size_t, long=True)


class Handle:
    """Owns what `create(*arguments, &handle)` makes, and stands for it in calls."""

    __slots__ = ("_as_parameter_", "_destroy")

    def __init__(
        self, create: Callable[..., Any], destroy: Callable[..., Any], *arguments: object
    ) -> None:
        self._destroy = destroy
        self._as_parameter_ = c_void_p()
        create(*arguments, self._as_parameter_)

    def __del__(self) -> None:
        self._destroy(self._as_parameter_)
        # The finalizers of a garbage cycle run in any order, so another may still pass this on.
        self._as_parameter_.value = None


def encode(name: object) -> bytes:
    """A name as a C string."""
    if not isinstance(name, str) or "\0" in name:
        raise Error(f"expected a name, got {name!r}")
    try:
        return name.encode(errors="surrogateescape")
    except UnicodeError as error:
        raise Error(f"{name!r} is not valid text") from error


def decode(name: bytes | None) -> str:
    """A C string as a name that `encode` gives back unchanged, even if it is not UTF-8."""
    return (name or b"").decode(errors="surrogateescape")


def encode_path(path: str | os.PathLike[str]) -> bytes:
    """A path as a C string."""
    try:
        encoded = os.fsencode(path)
    except (TypeError, UnicodeError) as error:
        raise Error(f"expected a path: {error}") from error
    if b"\0" in encoded:
        raise Error("a path cannot hold a NUL character")
    return encoded
