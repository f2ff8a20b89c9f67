import math
from pathlib import Path

import numpy as np
import pytest

from bench.tensors import Tensors, load_tensors, relative_error, save_tensors

EXPECTED: Tensors = {"y": np.array([[-8, 2]], np.float32)}


def test_error_is_relative_to_each_outputs_largest_magnitude() -> None:
    expected: Tensors = {"large": np.array([-1000.0, 0]), "small": np.array([-8.0, 2])}
    actual: Tensors = {"large": np.array([-1000.0, 10]), "small": np.array([-8.0, 3])}
    assert relative_error(actual, expected) == 1 / 8


@pytest.mark.parametrize(
    "actual",
    [
        pytest.param({"y": np.array([[-8, np.nan]], np.float32)}, id="nan"),
        pytest.param({"y": np.array([-8, 2], np.float32)}, id="shape that would broadcast"),
        pytest.param({"y": np.array([[-8, 2]], np.float64)}, id="type"),
        pytest.param({"z": EXPECTED["y"]}, id="name"),
        pytest.param({}, id="no outputs"),
    ],
)
def test_incomparable_outputs_fail_any_tolerance(actual: Tensors) -> None:
    assert relative_error(actual, EXPECTED) == math.inf


def test_tensors_survive_storage(tmp_path: Path) -> None:
    tensors: Tensors = {"input.1": np.arange(3), **EXPECTED}
    save_tensors(tmp_path / "case", tensors)
    assert relative_error(load_tensors(tmp_path / "case"), tensors) == 0
