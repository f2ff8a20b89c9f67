import ctypes
from ctypes import CFUNCTYPE, c_int, c_int64, c_void_p

import numpy as np
import pytest

COUNTERS = [
    "launches",
    "replays",
    "recordings",
    "uploaded_bytes",
    "downloaded_bytes",
    "live_device_bytes",
    "host_waits",
    "allocations",
    "live_objects",
]


class Emulator(ctypes.Structure):
    """The start of EmulatorControl, in test/cuda/emulator/control.h."""

    _fields_ = (
        ("read_counters", CFUNCTYPE(None, c_void_p)),
        ("set_memory_limit", CFUNCTYPE(None, c_int64)),
        ("set_driver_version", c_void_p),
        ("set_device_count", c_void_p),
        ("set_compute_capability", c_void_p),
        ("fail_next", CFUNCTYPE(None, ctypes.c_char_p, c_int)),
        ("create_queue", CFUNCTYPE(c_void_p)),
        ("drain_queue", CFUNCTYPE(c_int, c_void_p)),
        ("destroy_queue", CFUNCTYPE(None, c_void_p)),
        ("pending_work", CFUNCTYPE(c_int64, c_void_p)),
    )

    def count(self, name):
        counters = (c_int64 * 64)()
        self.read_counters(counters)
        return counters[COUNTERS.index(name)]


@pytest.fixture
def emulator(cuda):
    entry = ctypes.CDLL(cuda).relite_emulator
    entry.restype = ctypes.POINTER(Emulator)
    return entry().contents


@pytest.fixture
def new_stream(emulator):
    """Makes streams whose work runs only when something waits for it."""
    streams = []
    yield lambda: streams.append(emulator.create_queue()) or streams[-1]
    for stream in streams:
        emulator.destroy_queue(stream)


@pytest.fixture
def assert_same():
    """Compares dtypes and shapes too, which NumPy 1's assert_allclose has no `strict` for."""

    def compare(actual, expected, atol=0):
        assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
        if atol:
            np.testing.assert_allclose(actual, expected, rtol=0, atol=atol)
        else:
            np.testing.assert_array_equal(actual, expected)

    return compare


class Producer:
    """Another library's tensor: it offers only DLPack, and records the streams asked for."""

    def __init__(self, tensor):
        self.tensor, self.streams = tensor, []

    def __dlpack_device__(self):
        return self.tensor.__dlpack_device__()

    def __dlpack__(self, *, stream=None, max_version=None):
        version = {} if max_version is None else {"max_version": max_version}  # For NumPy 1.
        capsule = self.tensor.__dlpack__(stream=stream, **version)
        self.streams.append(stream)
        return capsule


class LegacyProducer(Producer):
    def __dlpack__(self, *, stream=None):
        return super().__dlpack__(stream=stream)


@pytest.fixture(params=[Producer, LegacyProducer])
def foreign(request):
    return request.param
