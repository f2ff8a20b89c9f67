"""Scenarios for LiteTensor, LiteTensorConcat and TensorBatchCollector."""

from __future__ import annotations

import ctypes
from typing import Any

import megenginelite as lite
import numpy as np

from client_check.observing import Observations, address, attempt, counting, describe, tensor_of

CPU = lite.LiteDeviceType.LITE_CPU


def _place(tensor: Any) -> list[Any]:
    return [tensor.device_type, tensor.device_id, tensor.is_pinned_host]


def making() -> Observations:
    yield "empty", describe(lite.LiteTensor())
    yield "no elements", describe(lite.LiteTensor(lite.LiteLayout([2, 0, 3])))
    yield "empty memory", attempt(address, lite.LiteTensor())
    yield "empty fill", attempt(lite.LiteTensor().fill_zero)
    for dtype in ("float32", "int32", "int16", "int8", "uint8"):
        yield dtype, describe(tensor_of(counting(2, 3, dtype=dtype)))
    for dtype in ("float16", "uint16"):
        yield dtype, attempt(lite.LiteTensor, lite.LiteLayout([2], dtype))
    pinned = lite.LiteTensor(shapes=[2], dtype="float32", device_id=1, is_pinned_host=True)
    yield "place", _place(pinned)
    yield "alignment", address(pinned) % 64
    pinned.copy_from(tensor_of(counting(2)))
    yield "place after a copy", _place(pinned)
    yield "seven axes", attempt(lambda: lite.LiteTensor(lite.LiteLayout([1] * 7)).nbytes)
    yield "NPU", attempt(lite.LiteTensor, None, lite.LiteDeviceType.LITE_NPU)


def layouts() -> Observations:
    tensor = tensor_of(counting(2, 6))
    first = address(tensor)
    for shape in ([3, 4], [-1, 2, 2], [5, -1], [-1, -1], [13], [12]):
        yield f"reshape {shape}", [attempt(tensor.reshape, shape), describe(tensor)]
    for shape in ([2, 2], [4, 3]):
        tensor.layout = shape
        yield f"layout {shape}", [address(tensor) == first, describe(tensor)]
    tensor.layout = lite.LiteLayout([8], "int16")
    yield "another type", [address(tensor) == first, describe(tensor)]
    tensor.layout = lite.LiteLayout([1000], "int8")
    tensor.fill_zero()
    yield "grown", describe(tensor)


def slices() -> Observations:
    tensor = tensor_of(counting(4, 5))
    bounds = [
        ([1], [3], None),
        ([1, 1], [2, 4], None),
        ([0, 1], [4, 5], [2, 3]),
        ([-3, -2], [-1, 99], None),
        ([3, 4], [0, -6], [-2, -1]),
        ([9], [1], [-1]),
        ([3], [1], None),
        ([9], [12], None),
        ([-5], [2], None),
        ([0], [-5], None),
        ([0], [2], [0]),
        ([0, 0, 0], [1, 1, 1], None),
    ]
    for start, end, step in bounds:
        yield f"{start} to {end} by {step}", attempt(tensor.slice, start, end, step)
    block = tensor.slice([1, 1], [3, 3])
    block.copy_from(tensor_of(-counting(2, 2)))
    tensor.slice([0, 4], [4, 5]).fill_zero()
    yield "written through", describe(tensor)
    yield "copy of another shape", attempt(block.copy_from, tensor_of(counting(4)))
    yield "growing", attempt(setattr, tensor.slice([1], [2]), "layout", [6])
    yield "reshape of a strided view", attempt(tensor.slice([0, 0], [2, 2]).reshape, [4])
    del tensor
    yield "after its parent", describe(block)


def sharing() -> Observations:
    array = counting(2, 3)
    tensor = lite.LiteTensor(lite.LiteLayout([2, 3]))
    tensor.set_data_by_share(array)
    array += 1
    yield "borrowed", [address(tensor) == array.ctypes.data, describe(tensor)]
    tensor.set_data_by_copy(counting(2))
    yield "copied into borrowed", describe(array)
    other = lite.LiteTensor()
    other.share_memory_with(tensor)
    other.get_data_by_share()[0] = 9
    yield "shared", [describe(other), describe(tensor)]
    yield "sharing nothing", attempt(other.share_memory_with, lite.LiteTensor())
    tensor.set_data_by_copy([7, 8])
    yield "from a list", describe(tensor)
    raw = (ctypes.c_float * 2)(3, 4)
    tensor.set_data_by_share(raw, 8)
    yield "from ctypes", describe(tensor)
    yield "copy of another type", attempt(tensor.copy_from, tensor_of(counting(2, dtype="int32")))
    yield "copy of nothing", attempt(tensor.copy_from, lite.LiteTensor())
    line = tensor_of(counting(4))
    yield "overlap", attempt(line.slice([0], [3]).copy_from, line.slice([1], [4]))
    adopting = lite.LiteTensor()
    adopting.copy_from(tensor_of(counting(2, dtype="int8")))
    yield "adopted type", describe(adopting)


def joining() -> Observations:
    square = tensor_of(counting(2, 2))
    others = {
        "square": square,
        "column": square.slice([0, 1], [2, 2]),
        "int32": tensor_of(counting(2, 2, dtype="int32")),
        "line": tensor_of(counting(4)),
    }
    for name, other in others.items():
        for axis in range(3):
            yield f"{name} on axis {axis}", attempt(lite.LiteTensorConcat, [square, other], axis)
    yield "nothing", attempt(lite.LiteTensorConcat, [], 0)


def collecting() -> Observations:
    collector = lite.TensorBatchCollector([4, 2, 2], lite.LiteDataType.LITE_INT, CPU)
    item = counting(2, 2, dtype="int32")
    yield "ids", [collector.collect(item), collector.collect(tensor_of(item + 10))]
    collector.collect_id(item + 30, 3)
    collector.collect_by_ctypes(np.ctypeslib.as_ctypes(item + 20), item.nbytes)
    yield "batch", [describe(collector.to_numpy()), describe(collector.get_tensor_at(2))]
    collector.free([1])
    collector.collect(-item)
    yield "refilled", describe(collector.get())


SCENARIOS = [making, layouts, slices, sharing, joining, collecting]
