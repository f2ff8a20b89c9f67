from pathlib import Path

import numpy as np
import pytest
import relite
from relite import ops

FIXTURES = Path(__file__).parents[1] / "mge"
RNG = np.random.default_rng(0)
X = RNG.standard_normal((2, 3, 6, 8), np.float32)
BYTES = RNG.integers(0, 256, X.shape, np.uint8)
SIZE = np.int32([5, 7])
PADDINGS = {
    "replicate": "edge",
    "reflect": "symmetric",
    "reflect_101": "reflect",
    "wrap": "wrap",
    "constant": "constant",
}
BORDERS = pytest.mark.parametrize("border", PADDINGS)
MARGIN = 20


def padded(x, border, rows, columns, value=0):
    filling = {"constant_values": value} if border == "constant" else {}
    amounts = [(0, 0), (0, 0), (rows, rows), (columns, columns)]
    return np.pad(x.astype(np.float64), amounts, PADDINGS[border], **filling)


def sampled(x, positions, border="replicate", value=0):
    """Bilinear, as a sum over all pixels of a tent around each position."""
    wide = padded(x, border, MARGIN, MARGIN, value)
    across, down = (
        np.maximum(0, 1 - abs(positions[..., i, None] + MARGIN - np.arange(wide.shape[3 - i])))
        for i in (0, 1)
    )
    return np.einsum("nchw,nijh,nijw->ncij", wide, down, across, optimize=True).astype(np.float32)


def projected(matrices):
    rows, columns = np.indices(SIZE)
    points = np.einsum("nab,bij->nija", matrices, [columns, rows, np.ones(SIZE)])
    return points[..., :2] / (points[..., 2:] if matrices.shape[1] == 3 else 1)


def filtered(x, across, down, border):
    wide = padded(x, border, len(down) // 2, len(across) // 2)
    windows = np.lib.stride_tricks.sliding_window_view(wide, (len(down), len(across)), (2, 3))
    return (windows[:, :, : x.shape[2], : x.shape[3]] * np.outer(down, across)).sum((-2, -1))


def test_resize(check):
    rows, columns = (
        (i + 0.5) * n / o - 0.5 for i, n, o in zip(np.indices(SIZE), (6, 8), SIZE, strict=True)
    )
    check(sampled(X, np.stack([columns, rows], -1)[None]), "ResizeImage", X, SIZE)
    doubled = BYTES.repeat(2, 2).repeat(2, 3)
    check(doubled, "ResizeImage", BYTES, np.int32([12, 16]), mode="nearest")
    means = X.reshape(2, 3, 2, 3, 2, 4).mean((3, 5))
    check(means, "ResizeImage", X, np.int32([2, 2]), mode="area", like_opencv=True)


@BORDERS
def test_remap(check, border):
    positions = RNG.uniform(-15, 22, (2, 5, 7, 2)).astype(np.float32)
    options = {"border": border, "border_value": 0.5}
    check(sampled(X, positions, border, 0.5), "Remap", X, positions, **options)
    halves = np.round(positions * 2) / 2
    check(sampled(X, np.rint(halves), border, 0.5), "Remap", X, halves, mode="nearest", **options)


@BORDERS
def test_warp_affine(check, border):
    # In 32nds of a pixel, so that the fixed-point positions are the same.
    matrices = np.float32(RNG.integers(-40, 40, (2, 2, 3)) / 32)
    expected = sampled(X, projected(matrices), border, 3)
    for like_opencv in (False, True):
        check(
            expected,
            "Warp",
            X,
            matrices,
            SIZE,
            border=border,
            border_value=3.0,
            like_opencv=like_opencv,
        )


def test_warp_perspective(check):
    matrices = np.float32(np.eye(3) + RNG.uniform(0, 0.2, (3, 3, 3)))
    indices = np.int32([1, 0, 1])
    check(sampled(X[indices], projected(matrices)), "Warp", X, matrices, SIZE, indices)
    check(
        sampled(BYTES[indices], projected(matrices)),
        "Warp",
        BYTES,
        matrices,
        SIZE,
        indices,
        to_float=True,
    )


def test_a_warp_reads_several_sources(assert_close):
    matrices = np.float32(np.eye(3) + RNG.uniform(0, 0.2, (2, 3, 3)))
    a, b = np.split(X.transpose(0, 2, 3, 1), 2)
    model = relite.Model(FIXTURES / "unrecorded.sources_v2.mge")
    outputs = model.run({"a": a, "b": b, "matrices": matrices})
    for name, x in {"in_order": X, "indexed": X[::-1]}.items():
        assert_close(outputs[name], sampled(x, projected(matrices), "wrap").transpose(0, 2, 3, 1))


@pytest.mark.parametrize("algorithm", ["naive", "pixel_runs"])
@pytest.mark.parametrize("index", [-1, 2])
def test_a_batch_index_out_of_range_is_an_error(algorithm, index):
    with pytest.raises(relite.Error, match=f"index {index} is out of range for 2 images"):
        ops.run("Warp", X, np.float32([np.eye(3)]), SIZE, np.int32([index]), algorithm=algorithm)


def test_cvt_color(check):
    pixels = X.transpose(0, 2, 3, 1)
    check(pixels @ np.float32([[0.299], [0.587], [0.114]]), "ConvertColor", pixels)
    check(pixels[..., ::-1], "ConvertColor", pixels, source="bgr", target="rgb")
    # Black, white and the luma between them, without chroma.
    frame = np.uint8([16, 235, 126, 16, 128, 128]).reshape(1, 3, 2, 1)
    expected = np.uint8([0, 255, 128, 0]).reshape(1, 2, 2, 1).repeat(3, 3)
    check(expected, "ConvertColor", frame, source="nv12", target="rgb", studio_range=True)


def test_dct(check):
    # The DCT-II is the Fourier transform of the mirrored signal, shifted by half a sample.
    spectrum = np.fft.fft(np.hstack([np.eye(2), np.eye(2)[:, ::-1]]))[:, :2]
    basis = (spectrum * np.exp(-0.25j * np.pi * np.arange(2))).real
    basis /= np.linalg.norm(basis, axis=0)
    blocks = np.einsum("nchiwj,iu,jv->ncuvhw", BYTES.reshape(2, 3, 3, 2, 4, 2), basis, basis)
    expected = blocks.reshape(2, 12, 3, 4).astype(np.float32)
    check(expected, "BlockDct", BYTES, block=2)
    offsets = np.int32([0, 2, 2, 3])
    check(expected[:, [3, 0, 9]], "BlockDct", BYTES, offsets, np.int32([3, 0, 1]), block=2)
    with pytest.raises(relite.Error, match="index 4 is out of range"):
        ops.run("BlockDct", BYTES, offsets, np.int32([3, 0, 4]), block=2)
    with pytest.raises(relite.Error, match="offsets must rise"):
        ops.run("BlockDct", BYTES, np.int32([0, 5, 2, 3]), np.int32([3, 0, 1]), block=2)


@BORDERS
def test_separable_filter(check, border):
    across, down = np.float32([0.5, -0.3, 0.7, 0.2]), np.float32([0.1, 0.6, 0.3])
    check(
        np.float32(filtered(X, across, down, border)),
        "SeparableFilter",
        X,
        across,
        down,
        border=border,
    )
    fixed = filtered(BYTES, np.trunc(across * 256) / 256, np.trunc(down * 256) / 256, border)
    expected = np.uint8(np.floor(fixed + 0.5).clip(0, 255))
    check(expected, "SeparableFilter", BYTES, across, down, border=border)


def test_gaussian_blur(check):
    across, down = (np.exp(-0.5 * (np.arange(-r, r + 1) / s) ** 2) for r, s in ((2, 1.5), (1, 0.5)))
    expected = np.float32(filtered(X, across / across.sum(), down / down.sum(), "wrap"))
    check(expected, "GaussianBlur", X, size=(3, 5), sigma_x=1.5, sigma_y=0.5, border="wrap")


def test_flip(check):
    bounds = np.int64([[-1, -1], [-99, -99], [2, 3], [-1, -1]])
    check(X[..., ::-1, ::-1], "Slice", X, *bounds)
    flips = relite.Model(FIXTURES / "unrecorded.flips_v2.mge").run({"x": X})
    for name, axes in {"flip_01": 2, "flip_10": 1, "flip_11": (1, 2)}.items():
        np.testing.assert_array_equal(flips[name], np.flip(X, axes))


def test_roi_copy(check):
    check(X[..., 1:4, 2:7], "Slice", X, *np.int64([[1, 2], [4, 7], [2, 3]]))


def test_rotate(check):
    check(np.rot90(X, -1, (2, 3)), "Rotate", X)
    check(np.rot90(BYTES, 1, (1, 2)), "Rotate", BYTES, axes=(1, 2), clockwise=False)


@pytest.mark.parametrize(
    ("name", "inputs", "attributes", "message"),
    [
        ("ResizeImage", [X, np.int32([0, 3])], {}, "cannot have the size"),
        ("ResizeImage", [X, SIZE], {"mode": "area"}, "needs like_opencv"),
        ("Warp", [X, np.float32([np.eye(3)]), SIZE], {}, "a matrix for each"),
        ("Warp", [X, np.float32([np.eye(3)] * 2), SIZE], {"mode": "cubic"}, "needs like_opencv"),
        ("Remap", [X, X], {}, "does not suit"),
        ("ConvertColor", [BYTES[:, :2, :, :1]], {"source": "nv21"}, "multiple of 3 rows"),
        ("GaussianBlur", [X], {"size": (2, 3)}, "cannot have 2 pixels"),
        ("BlockDct", [BYTES], {}, "do not divide"),
    ],
)
def test_bad_input_is_named(name, inputs, attributes, message):
    with pytest.raises(relite.Error, match=message):
        ops.run(name, *inputs, **attributes)
