"""Compares with what MegEngine computes from the same files; see make_mge_fixtures."""

from pathlib import Path

import numpy as np
import pytest
import relite

from test.folders import SHARED

FIXTURES = Path(__file__).parent / "mge"
SHARED_MODELS = SHARED / "models/mge"

STEMS = sorted(
    path.stem
    for path in [*FIXTURES.glob("*_v[12].mge"), *FIXTURES.glob("shared.*.npz")]
    if not path.name.startswith(("refused.", "unrecorded."))
)
BOTH_PATHS = pytest.mark.parametrize("reference", [True, False], ids=["reference", "optimized"])


def model_path(stem):
    if not stem.startswith("shared."):
        return FIXTURES / f"{stem}.mge"
    if not SHARED_MODELS.is_dir():
        pytest.skip("../shared is absent")
    return SHARED_MODELS / f"{stem.removeprefix('shared.')}.mge"


@BOTH_PATHS
@pytest.mark.parametrize("stem", STEMS)
def test_matches_megengine(stem, reference, recorded, assert_close):
    model = relite.Model(model_path(stem), threads=1, reference=reference)
    runs = recorded(stem)
    assert len(runs) >= 2, "every model is also run on inputs that it was not dumped with"
    for inputs, expected, steps in runs:
        actual = model.run(inputs)
        assert list(actual) == list(expected)
        for name, array in expected.items():
            assert_close(actual[name], array, name, steps.get(name))


@pytest.mark.parametrize("stem", ["half.io16xc32_v2", "half.ioc16_v2", "half_segmenter.ioc16_v2"])
def test_float16_dumps_stay_on_a_cuda_device(stem, cuda, recorded):
    """A GPU has other roundings and orders, for MegEngine too, so its results are only near."""
    model = relite.Model(model_path(stem), device="cuda")
    inputs, expected, _ = recorded(stem)[0]
    assert model.cpu_nodes(inputs) == []
    for name, actual in model.run(inputs).items():
        if actual.dtype.kind == "f":
            limit = 4 * np.finfo(np.float16).eps * np.abs(expected[name]).max()
            np.testing.assert_allclose(actual, expected[name], 0, limit, err_msg=name, strict=True)


@BOTH_PATHS
@pytest.mark.parametrize("name", sorted(path.name for path in FIXTURES.glob("untraceable/*")))
def test_untraceable_operators(name, reference, assert_close):
    """Tracing cannot write these operators, but MegEngine loaded, ran and dumped the files."""
    folder = FIXTURES / "untraceable" / name
    model = relite.Model(folder / "model.mge", threads=1, reference=reference)
    with np.load(folder / "inputs.npz") as inputs, np.load(folder / "outputs.npz") as outputs:
        actual = model.run(dict(inputs))
        assert sorted(actual) == sorted(outputs)
        for output, expected in outputs.items():
            assert_close(actual[output], expected, output)


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("closed_format.mge", "mgb0001.*dump it again"),
        ("pickled_checkpoint.mge", r"pickled.*dump\(\)"),
        ("packed/NONE.lite", "packed"),
    ],
)
def test_refuses_real_files_with_a_reason(name, advice):
    if not SHARED_MODELS.is_dir():
        pytest.skip("../shared is absent")
    with pytest.raises(relite.Error, match=advice) as caught:
        relite.Model(SHARED_MODELS / name)
    assert caught.value.code == "unsupported"
