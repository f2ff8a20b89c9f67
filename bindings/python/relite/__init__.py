"""Run MegEngine and ONNX models on NumPy arrays.

    model = relite.Model("resnet50.mge", threads=2)
    outputs = model.run({"data": array})

Every failure raises `relite.Error`.
"""

from relite import ops
from relite._error import Error
from relite._info import Description, inspect, isa, library_version
from relite._model import Model, TensorSpec

__all__ = ["Description", "Error", "Model", "TensorSpec", "inspect", "isa", "ops"]
__version__ = library_version()
