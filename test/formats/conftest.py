"""Random arrays, and what MegEngine computed from mge/; see make_mge_fixtures/dumping.py."""

from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

FIXTURES = Path(__file__).parent / "mge"


class Run(NamedTuple):
    inputs: dict
    outputs: dict
    steps: dict  # Of the quantized outputs.


@pytest.fixture(scope="session")
def recorded():
    """The runs of a fixture, by its name with or without the container's."""

    def read(stem):
        shared = stem.removesuffix("_v1").removesuffix("_v2")
        paths = [FIXTURES / f"{name}.npz" for name in (stem, shared, f"{stem}_v2")]
        runs, steps = defaultdict(lambda: {"in": {}, "out": {}}), {}
        with np.load(next(filter(Path.exists, paths), paths[0])) as arrays:
            for key, array in arrays.items():
                run, name = key.split("/", 1)
                if run == "step":
                    steps[name] = float(array)
                else:
                    side, name = name.split("/", 1)
                    runs[run][side][name] = array
        return [Run(run["in"], run["out"], steps) for run in runs.values()]

    return read


@pytest.fixture(scope="session")
def assert_close():
    """Floats match within 1e-4, and integers exactly. Quantized values, which have a `step`, are at
    most one step off, on under 1% of the elements."""

    def compare(actual, expected, name="", step=None):
        assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), name
        if step is not None:
            steps_off = np.abs(actual.astype(np.float64) - expected) / step
            assert steps_off.max() < 1.001, name
            assert np.mean(steps_off > 0.001) < 0.01, name
        elif expected.dtype.kind == "f":
            # A sum that cancels keeps the rounding of its terms, so the largest value sets a floor.
            largest = float(np.abs(expected[np.isfinite(expected)]).max(initial=0))
            np.testing.assert_allclose(
                actual, expected, rtol=1e-4, atol=min(1e-4, 1e-5 * largest), err_msg=name
            )
        else:
            np.testing.assert_array_equal(actual, expected, err_msg=name)

    return compare


@pytest.fixture
def floats(rng):
    return lambda *shape: rng.uniform(-1, 1, shape).astype(np.float32)
