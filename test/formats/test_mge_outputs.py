"""Compares with what MegEngine computes from the same files; see make_mge_fixtures.py."""

from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
import relite

FIXTURES = Path(__file__).parent / "mge"
SHARED = Path(__file__).resolve().parents[3] / "shared/models/mge"


def model_path(stem):
    if not stem.startswith("shared."):
        return FIXTURES / f"{stem}.mge"
    if not SHARED.is_dir():
        pytest.skip("../shared is absent")
    return SHARED / f"{stem.removeprefix('shared.')}.mge"


def recorded_runs(stem):
    runs = defaultdict(lambda: {"in": {}, "out": {}})
    with np.load(FIXTURES / f"{stem}.npz") as arrays:
        for key, array in arrays.items():
            run, side, name = key.split("/", 2)
            runs[run][side][name] = array
    return [(run["in"], run["out"]) for run in runs.values()]


def assert_same_outputs(actual, expected):
    """A sum that cancels keeps the rounding of its terms, so the largest value sets the scale."""
    assert list(actual) == list(expected)
    for name, array in expected.items():
        atol = 1e-5 * np.abs(array).max() if array.dtype == np.float32 else 0
        np.testing.assert_allclose(
            actual[name], array, rtol=0, atol=atol, err_msg=name, strict=True
        )


@pytest.mark.parametrize("reference", [True, False], ids=["reference", "optimized"])
@pytest.mark.parametrize("stem", sorted(path.stem for path in FIXTURES.glob("*.npz")))
def test_matches_megengine(stem, reference):
    model = relite.Model(model_path(stem), threads=1, reference=reference)
    runs = recorded_runs(stem)
    assert len(runs) >= 2, "every model is also run at a shape that it was not dumped with"
    for inputs, expected in runs:
        assert_same_outputs(model.run(inputs), expected)


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("closed_format.mge", "mgb0001.*dump it again"),
        ("pickled_checkpoint.mge", r"pickled.*dump\(\)"),
        ("packed/NONE.lite", "packed"),
        ("untraceable/cond_v1/model.mge", "CondExecMark.*CondExecMerge.*CondExecPred"),
        ("untraceable/local_v2/model.mge", '"Local" x1'),
    ],
)
def test_refuses_real_files_with_a_reason(name, advice):
    if not SHARED.is_dir():
        pytest.skip("../shared is absent")
    with pytest.raises(relite.Error, match=advice) as caught:
        relite.Model(SHARED / name)
    assert caught.value.code == "unsupported"


@pytest.mark.parametrize("container", ["v1", "v2"])
@pytest.mark.parametrize("name", ["localshare", "localshare_g", "maskconv", "maskprop"])
def test_local_share_and_masks(name, container):
    """Tracing cannot write these operators, but MegEngine loaded, ran and dumped the files."""
    folder = FIXTURES / "untraceable" / f"{name}_{container}"
    with np.load(folder / "inputs.npz") as inputs, np.load(folder / "outputs.npz") as outputs:
        assert_same_outputs(relite.Model(folder / "model.mge").run(dict(inputs)), dict(outputs))


@pytest.mark.parametrize("name", ["reduce2_v1", "reduce2_v2", "vdep_v1", "vdep_v2"])
def test_untraceable_operators(name):
    folder = SHARED / "untraceable" / name
    if not folder.is_dir():
        pytest.skip("../shared is absent")
    with np.load(folder / "inputs.npz") as inputs, np.load(folder / "outputs.npz") as outputs:
        actual = relite.Model(folder / "model.mge").run(dict(inputs))
        for output, expected in outputs.items():
            np.testing.assert_allclose(actual[output], expected, rtol=1e-5, strict=True)
