"""Images reach a model as Pillow would give them."""

import struct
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
        *((mode, "jpg", {"progressive": True}) for mode in ["L", "RGB", "CMYK"]),
        *(("RGB", "jpg", {"subsampling": kind}) for kind in ["4:4:4", "4:2:2"]),
        ("RGB", "jpg", {"keep_rgb": True}),
        ("RGB", "jpg", {"restart_marker_blocks": 1}),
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


# Each pass of Adam7: its first row and column, and its steps down and across.
PASSES = [
    (0, 0, 8, 8),
    (0, 4, 8, 8),
    (4, 0, 8, 4),
    (0, 2, 4, 4),
    (2, 0, 4, 2),
    (0, 1, 2, 2),
    (1, 0, 2, 1),
]


def png_of(samples, interlaced):
    """Pillow writes neither interlaced files nor 16-bit colour."""

    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    height, width, channels = samples.shape
    stored = samples.astype(samples.dtype.newbyteorder(">"))
    passes = [stored[y::dy, x::dx] for y, x, dy, dx in PASSES] if interlaced else [stored]
    rows = b"".join(b"\0" + row.tobytes() for part in passes for row in part)
    colour_type = {1: 0, 2: 4, 3: 2, 4: 6}[channels]
    header = struct.pack(
        ">IIBBBBB", width, height, 8 * samples.itemsize, colour_type, 0, 0, interlaced
    )
    chunks = chunk(b"IHDR", header), chunk(b"IDAT", zlib.compress(rows)), chunk(b"IEND", b"")
    return b"\x89PNG\r\n\x1a\n" + b"".join(chunks)


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
@pytest.mark.parametrize(("dtype", "interlaced"), [("u1", True), ("u2", False), ("u2", True)])
def test_interlaced_and_16_bit_pngs(received, tmp_path, rng, channels, dtype, interlaced):
    white = np.iinfo(dtype).max
    samples = rng.integers(0, white, (11, 13, channels), dtype, endpoint=True)
    path = tmp_path / "image.png"
    path.write_bytes(png_of(samples, interlaced))
    colours = samples[..., [0, 1, 2] if channels >= 3 else [0, 0, 0]]
    np.testing.assert_allclose(received("float[H, W, 3]", path), colours / white, rtol=1e-6)
    if (channels, dtype) != (1, "u2"):  # There Pillow clips; elsewhere it keeps the high byte.
        np.testing.assert_array_equal(upright_rgb(path), colours >> (8 * samples.itemsize - 8))


def with_zeros_for_the_scans_range(jpeg):
    at = jpeg.index(b"\xff\xda")
    end = at + 2 + int.from_bytes(jpeg[at + 2 : at + 4], "big")
    return jpeg[: end - 3] + bytes(3) + jpeg[end:]


QUIRKS = {
    "padding before the end": lambda jpeg: jpeg[:-2] + bytes(20) + jpeg[-2:],
    "padding between segments": lambda jpeg: jpeg.replace(b"\xff\xe1", b"\0\0\xff\xe1", 1),
    "a video after the end": lambda jpeg: jpeg + b"ftypmp42\xff\xda",
    "an unknown revision": lambda jpeg: jpeg.replace(b"JFIF\0\1", b"JFIF\0\3", 1),
    "zeros in the scan header": with_zeros_for_the_scans_range,
}


@pytest.mark.parametrize("quirk", QUIRKS)
def test_jpegs_that_bend_the_standard(cli, identity, received, saved, photo, quirk):
    exif = Image.Exif()
    exif[ORIENTATION] = 6
    path = saved(photo, "jpg", exif=exif)
    expected, bent = upright_rgb(path), QUIRKS[quirk](path.read_bytes())
    path.write_bytes(bent)
    np.testing.assert_array_equal(received("uint8[H, W, 3]", path), expected)
    path.write_bytes(bent[:-100])
    assert "truncated" in cli.fails("run", identity("uint8[H, W, 3]"), "-i", path)


def test_a_jpeg_that_lacks_part_of_its_scan_is_an_error(cli, identity, saved, photo):
    path = saved(photo, "jpg")
    path.write_bytes(path.read_bytes()[:-200] + b"\xff\xd9")
    assert "premature end" in cli.fails("run", identity("uint8[H, W, 3]"), "-i", path)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize(("suffix", "endian"), [("jpg", ">"), ("jpg", "<"), ("png", ">")])
def test_turns_photos_upright(received, saved, photo, orientation, suffix, endian):
    exif = Image.Exif()
    exif.endian = endian
    exif.update({0x010F: "maker", ORIENTATION: orientation})
    path = saved(photo, suffix, exif=exif)
    np.testing.assert_array_equal(received("uint8[H, W, 3]", path), upright_rgb(path))


def resized(photo, height, width, kind="bicubic"):
    planes = [
        c.convert("F").resize((width, height), Image.Resampling[kind.upper()])
        for c in photo.split()
    ]
    return np.clip(np.stack(planes) / 255, 0, 1)


def assert_same_picture(actual, expected):
    # Samples are rounded to 16 bits.
    np.testing.assert_allclose(actual, expected, rtol=0, atol=2**-16)


@pytest.mark.parametrize(("height", "width"), [(5, 6), (40, 50), (30, 9), (1, 1)])
@pytest.mark.parametrize("kind", ["bicubic", "bilinear"])
def test_stretches_with_an_antialiasing_filter(received, saved, photo, height, width, kind):
    options = [] if kind == "bicubic" else ["--filter", kind]
    x = received(f"float[1, 3, {height}, {width}]", saved(photo), *options)
    assert_same_picture(x[0], resized(photo, height, width, kind))


@pytest.mark.parametrize(
    ("mode", "declared", "scaled", "rows", "columns"),
    [
        ("crop", "10, 10", (10, 16), (0, 10), (3, 13)),
        ("crop", "4, 17", (10, 17), (3, 7), (0, 17)),
        ("16", "14, 14", (16, 25), (1, 15), (6, 20)),
        ("16", "15, 16", (16, 25), (0, 15), (4, 20)),
        ("42", "H, W", (42, 68), (0, 42), (0, 68)),
    ],
)
def test_keeps_proportions_and_takes_the_centre(
    received, saved, photo, mode, declared, scaled, rows, columns
):
    x = received(f"float[3, {declared}]", saved(photo), "--resize", mode)
    assert_same_picture(x, resized(photo, *scaled)[:, slice(*rows), slice(*columns)])


def test_blue_first_from_0_to_255(received, saved, photo):
    options = ["--bgr", "--scale", 255, "--mean", "103.5,116.3,123.7", "--std", "57,58,59"]
    expected = (np.asarray(photo)[..., ::-1] - [103.5, 116.3, 123.7]) / [57, 58, 59]
    np.testing.assert_allclose(
        received("float[H, W, 3]", saved(photo), *options), expected, atol=1e-6
    )
    np.testing.assert_array_equal(
        received("uint8[H, W, 3]", saved(photo), "--bgr"), np.flip(photo, 2)
    )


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
        ("float[1, 3, 8, 8]", ["--mean", "123,116,103"], "--scale 255"),
        ("float[1, 3, 8, 8]", ["--resize", "7"], "11x7"),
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
