"""Run MegEngine and ONNX models on NumPy arrays and DLPack tensors.

    model = relite.Model("resnet50.mge", threads=2)
    outputs = model.run({"data": array})

Every failure raises `relite.Error`.
"""

from relite import ops
from relite._context import CpuNode
from relite._custom import CustomOp, TensorType
from relite._error import Error
from relite._info import Description, device_count, inspect, isa, library_version
from relite._limits import memory_in_use, memory_limit, set_memory_limit
from relite._model import Model, TensorSpec
from relite._tensors import DeviceTensor, to_device

__all__ = [
    "CpuNode",
    "CustomOp",
    "Description",
    "DeviceTensor",
    "Error",
    "Model",
    "TensorSpec",
    "TensorType",
    "device_count",
    "inspect",
    "isa",
    "memory_in_use",
    "memory_limit",
    "ops",
    "set_memory_limit",
    "to_device",
]
__version__ = library_version()
