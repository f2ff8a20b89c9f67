import itertools
from pathlib import Path

import numpy as np
import pytest
import relite
from relite import ops

FIXTURES = Path(__file__).parents[1] / "mge"
RNG = np.random.default_rng(0)
X = RNG.standard_normal((2, 4, 6, 7), np.float32)
TIED = np.trunc(RNG.standard_normal((3, 5000), np.float32) * 50)
RISING = TIED.argsort(1, kind="stable")


def picked(places):
    return [np.take_along_axis(TIED, places, 1), places]


def test_argsort(check):
    check(picked(RISING), "TopK", TIED, smallest=True)
    check(picked(RISING[:, ::-1]), "TopK", TIED, last_wins=True)


def test_topk(check):
    for k in (1, 300, 9999, -1, -300, -9999):
        places = RISING[:, :: np.sign(k)][:, : abs(k)]
        check(picked(places), "TopK", TIED, np.int32([k]), signed_k=True)
        check(picked(places[:, -1:]), "TopK", TIED, np.int32([k]), signed_k=True, kth_only=True)


def test_correlation(check):
    a, b = (np.pad(x, [(0, 0), (0, 0), (4, 4), (4, 4)]) for x in (X, X[::-1]))
    shifts = itertools.product((0, 2, 4, 6, 8), repeat=2)
    moved = np.stack([b[..., y : y + 6, x : x + 7] for y, x in shifts], 1)
    still = a[:, None, :, 4:-4, 4:-4]
    geometry = {"reach": 4, "pad": 4, "spacing": 2}
    check((still * moved).mean(2), "Correlation", X, X[::-1], **geometry)
    check(np.abs(still - moved).mean(2), "Correlation", X, X[::-1], distance=True, **geometry)


def test_deformable_conv(check):
    weights = RNG.standard_normal((5, 4, 2, 3), np.float32)
    offsets = RNG.standard_normal((2, 2, 2, 3, 2, 5, 5), np.float32) * 2
    mask = RNG.random((2, 2, 2, 3, 5, 5), np.float32)
    # Bilinear sampling weighs every pixel by a tent around the position.
    rows = offsets[..., 0, :, :] + np.arange(2)[:, None, None, None] + np.arange(5)[:, None]
    columns = offsets[..., 1, :, :] + np.arange(3)[:, None, None] + np.arange(5)
    tents = [
        np.maximum(1 - abs(at[..., None] - np.arange(n)), 0) for at, n in ((rows, 6), (columns, 7))
    ]
    seen = np.einsum("ngijyxh,ngijyxw,ngchw->ngcijyx", *tents, X.reshape(2, 2, 2, 6, 7))
    expected = np.einsum("ngcijyx,ngijyx,ogcij->noyx", seen, mask, weights.reshape(5, 2, 2, 2, 3))
    inputs = X, weights, offsets.reshape(2, -1, 5, 5), None, mask.reshape(2, -1, 5, 5)
    check(np.float32(expected), "DeformConv", *inputs, offset_groups=0)


def test_roi_align(check, recorded):
    for given, outputs, _ in recorded("regions.traced"):
        inputs = "RoiAlign", given["x"], given["rois"]
        check(outputs["align"], *inputs, size=(2, 3), scale=0.5)
        for name, mode in (("align_max", "max"), ("align_places", "arg_max")):
            form = {"size": (2, 3), "scale": 0.5, "offset": 0.25, "samples": (2, 3)}
            check(outputs[name], *inputs, mode=mode, **form)


def test_roi_pooling(check, recorded):
    for given, outputs, _ in recorded("regions.traced"):
        x, rois = given["x"], given["rois"]
        check(outputs["pool_mean"], "RoiPool", x, rois, size=(3, 2), scale=0.5, mode="mean")
        for name, mode in (("pool_max", "max"), ("pool_places", "arg_max")):
            check(outputs[name], "RoiPool", np.floor(x), rois, size=(2, 3), scale=0.5, mode=mode)


def test_deformable_ps_roi_pooling(check, recorded):
    form = {"size": (3, 3), "scale": 0.5, "samples": 2, "shift_scale": 0.2}
    for given, outputs, _ in recorded("regions.traced"):
        inputs = "DeformRoiPool", given["x"], given["rois"]
        check(outputs["fixed"], *inputs, **form)
        check(outputs["shifted"], *inputs, given["shifts"], **form)
        check(outputs["shifted_counts"], *inputs, given["shifts"], counts=True, **form)
        # A second class of channels follows shifts of its own.
        x = np.concatenate([given["x"]] * 2, 1)
        shifts = np.concatenate([given["shifts"] * 0, given["shifts"]], 1)
        both = np.concatenate([outputs["fixed"], outputs["shifted"]], 1)
        check(both, "DeformRoiPool", x, given["rois"], shifts, **form)


def test_nms(check, recorded):
    for given, outputs, _ in recorded("sorting.traced"):
        expected = [outputs["kept_60"], outputs["count_60"]]
        check(expected, "KeepBoxes", given["boxes"], overlap=0.25, limit=60)


def test_the_recorded_detector_finds_and_suppresses_boxes(recorded):
    for _, outputs, _ in recorded("retinanet.traced"):
        assert 10 < len(outputs["boxes"]) < 100
        assert len(set(outputs["labels"])) > 1


@pytest.mark.parametrize("name", ["RoiAlign", "RoiPool", "DeformRoiPool"])
@pytest.mark.parametrize("image", [-1, 2, 1e30, np.nan])
def test_a_region_must_name_an_image(name, image):
    rois = np.float32([[0, 0, 0, 3, 3], [image, 0, 0, 3, 3]])
    for algorithm in ops.algorithms(name, X, rois):
        with pytest.raises(relite.Error, match="out of range for a batch of 2"):
            ops.run(name, X, rois, algorithm=algorithm.name)


ROIS = np.zeros((1, 5), np.float32)


@pytest.mark.parametrize(
    ("name", "inputs", "attributes", "message"),
    [
        ("TopK", [TIED, np.int32([0])], {"signed_k": True}, "cannot take 0"),
        ("TopK", [TIED[:, :0]], {"kth_only": True}, "no k-th element"),
        ("KeepBoxes", [X[0]], {}, "4 coordinates"),
        ("KeepBoxes", [X[0, ..., :4]], {"limit": -1}, "cannot keep -1"),
        ("Correlation", [X, X[:1]], {}, "a second image"),
        ("Correlation", [X, X], {"reach": 3}, "do not fit"),
        ("Correlation", [X, X], {"spacing": 0}, "must be from 1"),
        ("RoiAlign", [X, ROIS], {"samples": (0, 1), "mode": "max"}, "cannot take"),
        ("DeformRoiPool", [X, ROIS, np.zeros((1, 6, 1, 1), np.float32)], {}, "do not suit"),
        ("DeformRoiPool", [X, ROIS, X], {}, "expected shifts"),
        ("DeformConv", [X, X[..., :1, :1], X[:, :3]], {"offset_groups": 0}, "expected offsets"),
    ],
)
def test_bad_input_is_named(name, inputs, attributes, message):
    with pytest.raises(relite.Error, match=message):
        ops.run(name, *inputs, **attributes)


@pytest.mark.usefixtures("cuda")
@pytest.mark.parametrize("stem", ["regions", "deformations", "sorting", "retinanet"])
def test_models_match_on_cuda(stem, recorded, assert_close):
    model = relite.Model(FIXTURES / f"{stem}.traced_v2.mge", device="cuda")
    for inputs, expected, _ in recorded(f"{stem}.traced")[: 1 if stem == "retinanet" else None]:
        for name, actual in model.run(inputs).items():
            assert_close(actual, expected[name], name)


@pytest.mark.usefixtures("cuda")
def test_cuda_reports_a_bad_image_or_length():
    steps, weights = X[0, ..., :1].copy(), np.ones((1, 1), np.float32)
    for name, inputs in {
        "RoiAlign": [X, np.float32([[2, 0, 0, 3, 3]])],
        "Recurrent": [steps, weights, np.int32([0, 1, 2, 3, 4, 5])],
    }.items():
        with pytest.raises(relite.Error, match="out of range"):
            ops.run(name, *inputs, device="cuda")
