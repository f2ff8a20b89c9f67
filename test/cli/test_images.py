"""Images reach a model as Pillow would give them."""

import zlib

import numpy as np
import pytest
from PIL import Image, ImageOps

ORIENTATION = 0x0112


@pytest.fixture
def photo(rng):
    return Image.fromarray(rng.integers(0, 256, (21, 34, 3), np.uint8))


@pytest.fixture
def saved(tmp_path):
    def save(image, suffix="png", **options):
        path = tmp_path / f"image.{suffix}"
        image.save(path, **options)
        return path

    return save


def upright_rgb(path):
    with Image.open(path) as image:
        return np.asarray(ImageOps.exif_transpose(image).convert("RGB"))


@pytest.mark.parametrize(
    ("mode", "suffix", "options"),
    [
        *((mode, "png", {}) for mode in ["1", "L", "LA", "P", "RGB", "RGBA"]),
        ("P", "png", {"transparency": 3}),
        ("P", "png", {"bits": 2}),
        *((mode, "jpg", {}) for mode in ["L", "RGB", "CMYK"]),
        ("RGB", "jpg", {"progressive": True}),
    ],
)
def test_decodes_every_kind(received, saved, photo, mode, suffix, options):
    image = photo.convert(mode)
    if mode.endswith("A"):
        image.putalpha(photo.getchannel("R"))
    path = saved(image, suffix, **options)
    np.testing.assert_array_equal(received("uint8[H, W, 3]", path), upright_rgb(path), strict=True)


def test_keeps_16_bits(received, saved, rng):
    levels = rng.integers(0, 65536, (5, 7), np.uint16)
    x = received("float[N, 1, H, W]", saved(Image.fromarray(levels)))
    np.testing.assert_allclose(x[0, 0], levels / 65535, rtol=1e-6)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize(("suffix", "endian"), [("jpg", ">"), ("jpg", "<"), ("png", ">")])
def test_turns_photos_upright(received, saved, photo, orientation, suffix, endian):
    exif = Image.Exif()
    exif.endian = endian
    exif.update({0x010F: "maker", ORIENTATION: orientation})
    path = saved(photo, suffix, exif=exif)
    np.testing.assert_array_equal(received("uint8[H, W, 3]", path), upright_rgb(path))


@pytest.mark.parametrize(("height", "width"), [(5, 6), (40, 50), (30, 9), (1, 1)])
def test_resizes_with_an_antialiasing_bicubic_filter(received, saved, photo, height, width):
    x = received(f"float[1, 3, {height}, {width}]", saved(photo))
    planes = [
        c.convert("F").resize((width, height), Image.Resampling.BICUBIC) for c in photo.split()
    ]
    # Samples are rounded to 16 bits.
    np.testing.assert_allclose(x[0], np.clip(np.stack(planes) / 255, 0, 1), rtol=0, atol=2**-16)


def test_normalises_in_either_layout(received, saved, photo):
    options = ["--mean", "-0.1,0.2,0.3", "--std", "0.5"]
    expected = (np.asarray(photo)[None] / 255 - [-0.1, 0.2, 0.3]) / 0.5
    nhwc = received("float[N, H, W, 3]", saved(photo), *options)
    nchw = received("float[]", saved(photo), "--shape", "1,3,21,34", *options)
    np.testing.assert_allclose(nhwc, expected, rtol=0, atol=1e-6)
    np.testing.assert_array_equal(nchw, nhwc.transpose(0, 3, 1, 2))


def test_one_channel_is_luma(received, saved, photo):
    x = received("float[1, H, W, 1]", saved(photo))
    np.testing.assert_allclose(x[0, ..., 0], np.asarray(photo.convert("F")) / 255, atol=1e-6)


@pytest.mark.parametrize(
    ("declared", "options", "cause"),
    [
        ("float[1, 784]", [], "[1, 784]"),
        ("float[1, 4, 8, 8]", [], "1 or 3 channels"),
        ("int64[1, 3, 8, 8]", [], "int64"),
        ("uint8[1, 3, 8, 8]", ["--mean", "0.5"], "uint8"),
        ("float[1, 1, 8, 8]", ["--mean", "0,0,0"], "3 numbers"),
    ],
)
def test_an_input_that_takes_no_such_image(cli, identity, saved, photo, declared, options, cause):
    assert cause in cli.fails("run", identity(declared), "-i", saved(photo), *options)


@pytest.mark.parametrize("suffix", ["png", "jpg"])
@pytest.mark.parametrize("kept", [4, 30, -100])
def test_a_truncated_image_is_an_error(cli, identity, saved, photo, suffix, kept):
    path = saved(photo, suffix)
    path.write_bytes(path.read_bytes()[:kept])
    assert "cannot decode" in cli.fails("run", identity("float[3, H, W]"), "-i", path)


def test_a_small_file_cannot_claim_all_memory(cli, identity, saved, photo):
    path = saved(photo)
    png = bytearray(path.read_bytes())
    png[16:24] = (900_000).to_bytes(4, "big") * 2
    png[29:33] = zlib.crc32(png[12:29]).to_bytes(4, "big")
    path.write_bytes(png)
    assert "900000x900000" in cli.fails("run", identity("float[3, H, W]"), "-i", path)
