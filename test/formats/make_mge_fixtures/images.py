"""Resampling, colour conversion and filters, in each mode, border, layout and type."""

import assembling
import megengine as mge
import megengine.functional as F
import numpy as np
from dumping import AS_TRACED, FOLDER, call, normal, rng, save, write
from megengine.core.ops import builtin
from megengine.core.tensor import dtype

BORDERS = ("REPLICATE", "REFLECT", "REFLECT_101", "WRAP", "CONSTANT")
MODES = ("NEAREST", "LINEAR", "AREA", "CUBIC", "LANCZOS4")

assembling.OPERATORS.update(
    DctChannelSelect=(0xE092EA591D9BBDEF, 72),
    Flip=(0xE12ABC9751777148, 34),
    GaussianBlur=(0x668236CA0A3C6FD6, 39),
    ImmutableTensor=(0x71FEF6BC913AC154, 0),
    Rotate=(0x77FAD409B62B8C76, 35),
    WarpPerspective=(0x6B878608EFA4C57D, 13),
)
assembling.DTYPES["uint8"] = 1


def photo(*shape):
    return rng.integers(0, 256, shape, np.uint8)


def size(*sides):
    return mge.Tensor(np.int32(sides))


def variants(x):
    """Bytes in NHWC as other types, each under a name."""
    return {"u8": x, "f32": x.astype("float32") / 255}


def planar(x):
    return x.transpose(0, 3, 1, 2)


def signed(x):
    """Small enough that no filter overshoots the type."""
    return (x.astype("float32") / 2 - 64).astype("int8")


def resizes(x):
    images = {"gray": x[..., :1], "color": x[..., :3], "four": x}
    sizes = {"up": (17, 21), "down": (5, 7), "half": (6, 9), "third": (4, 6), "mixed": (14, 4)}
    outputs = {}
    for label, sides in sizes.items():
        for mode in MODES:
            for name, image in images.items():
                if name == "four" and label != "down":
                    continue
                for kind, each in variants(image).items():
                    op = builtin.Resize(imode=mode, format="NHWC")
                    outputs[f"{name}_{kind}_{mode}_{label}"] = call(op, each, size(*sides))
        for mode in ("NEAREST", "LINEAR", "CUBIC"):
            pair = planar(x[..., :2])
            for kind, each in {"u8": pair, "i8": signed(pair)}.items():
                op = builtin.Resize(imode=mode, format="NCHW")
                outputs[f"planar_{kind}_{mode}_{label}"] = call(op, each, size(*sides))
    return outputs


def long_resizes(line, volume):
    """Far along an axis, float32 positions are coarse enough to matter."""
    return {
        **{
            mode: call(builtin.Resize(imode=mode, format="NCHW"), line, size(1, 701))
            for mode in ("LINEAR", "CUBIC")
        },
        **{
            f"volume_{aligned}": call(
                builtin.Resize3D(imode="LINEAR", format="NCDHW", align_corners=aligned),
                volume,
                size(5, 1, 7),
            )
            for aligned in (False, True)
        },
        "corners": F.vision.interpolate(volume[:, 0], (7, 9), align_corners=True),
    }


def warps(x, matrices):
    outputs = {}

    def add(name, image, **options):
        # MegEngine sums differences from this value, so it should have the pixels' magnitude.
        value = 0.3 if image.dtype == np.float32 else 77.7
        for kind, rows, warp in (
            ("perspective", 3, F.vision.warp_perspective),
            ("affine", 2, F.vision.warp_affine),
        ):
            outputs[f"{kind}_{name}"] = warp(
                image, matrices[:, :rows], (7, 9), border_val=value, **options
            )

    for index, border in enumerate(BORDERS):
        for kind, each in variants(x).items():
            add(f"{border}_{kind}_planar", planar(each[..., :2]), border_mode=border, format="NCHW")
            add(f"{border}_{kind}_four", each, border_mode=border, format="NHWC")
            for mode in ("NEAREST", "LINEAR", "CUBIC", "LANCZOS4"):
                image = each[..., : (3, 1, 2, 1, 3)[index]]
                options = {"border_mode": border, "interp_mode": mode, "format": "NHWC"}
                add(f"{border}_{kind}_{mode}", image, **options)
    add("i8", signed(x[..., :3]), border_mode="CONSTANT", format="NHWC")
    codes = planar(x).astype(dtype.qint8(2.5))
    outputs["codes"] = F.vision.warp_perspective(codes, matrices, (7, 9)).astype("float32")
    for name, image, layout in (("planar", planar(x), "NCHW"), ("color", x[..., :3], "NHWC")):
        outputs[f"indexed_{name}"] = F.vision.warp_perspective(
            image, F.concat([matrices[:1], matrices[-1:] * 0.9]), (3, 4), [0, 0], format=layout
        )
    return outputs


def preprocessing(x, matrices):
    warped = F.vision.warp_perspective(x, matrices, (7, 9), format="NHWC")
    in_planes = F.vision.warp_perspective(planar(x), matrices, (5, 9))
    return {"last": planar(warped).astype("float32"), "first": in_planes.astype("float32")}


def packed(x, matrices, positions):
    """x is (N, 2, H, W, 4)."""
    floats, codes = variants(x)["f32"], signed(x).astype(dtype.qint8(0.5))
    in_rows = floats.transpose(0, 2, 1, 3, 4)
    warp = builtin.WarpPerspective(format="NCHW4", bmode="CONSTANT", border_val=-9)
    return {
        "resize_NCHW4": call(builtin.Resize(format="NCHW4"), codes, size(5, 7)),
        "resize_NCHW44": call(builtin.Resize(format="NCHW44"), floats, size(5, 7)),
        "resize_NHWCD4": call(builtin.Resize(format="NHWCD4"), in_rows, size(5, 7)),
        "perspective_NCHW4": call(warp, codes, matrices, size(5, 7)),
        "perspective_NHWCD4": F.vision.warp_perspective(in_rows, matrices, (5, 7), format="NHWCD4"),
        "affine_NHWCD4": F.vision.warp_affine(in_rows, matrices[:, :2], (5, 7), format="NHWCD4"),
        "remap_NHWCD4": call(builtin.Remap(format="NHWCD4"), in_rows, positions),
    }


def remaps(x, positions):
    return {
        f"{border}_{mode}_{kind}_{layout}": call(
            builtin.Remap(imode=mode, border_type=border, format=layout, scalar=77.7),
            each if layout == "NHWC" else planar(each),
            positions,
        )
        for border in BORDERS
        for mode in MODES[:2]
        for kind, each in {**variants(x), "i8": signed(x)}.items()
        for layout in ("NCHW", "NHWC")[: 1 + (border == "CONSTANT")]
    }


def colors(x):
    outputs = {}
    for mode in (name for name in vars(builtin.CvtColor.Mode) if "2" in name):
        source = mode.split("2")[0]
        image = x[..., : {"RGB": 3, "BGR": 3, "RGBA": 4}.get(source, 1) + 2 * (mode == "YUV2RGB")]
        outputs[mode] = F.vision.cvt_color(image, mode)
        if mode in ("RGB2GRAY", "BGR2GRAY", "GRAY2RGB", "RGB2YUV", "YUV2RGB"):
            outputs[f"{mode}_f32"] = F.vision.cvt_color(variants(image)["f32"], mode)
    return outputs


def random_matrices(count):
    spread = np.float32([[0.5, 0.5, 2], [0.5, 0.5, 2], [0.01, 0.01, 0.05]])
    return np.float32([[1.8, 0, -3], [0, 1.8, -3], [0, 0, 1]]) + normal(count, 3, 3) * spread


def random_positions(count):
    """Half of them lie on a pixel or between two."""
    positions = rng.uniform(-9, 17, (count, 6, 8, 2)).astype(np.float32)
    positions[:, :3] = np.round(positions[:, :3] * 2) / 2
    return positions


def write_filters():
    runs = [{"bytes": photo(n, h, 8, 3), "floats": normal(n, h, 8, 1)} for n, h in ((1, 6), (2, 3))]
    model = assembling.Assembler()
    outputs = {}
    for kind, x in zip(runs[0], model.inputs(runs[0])):
        windows = [(3, 5, 0, 0), (7, 9, 0, 0), (0, 0, 0.8, 0), (5, 3, 1.3, 0.6), (1, 7, 0, 2)]
        for border, (height, width, *sigmas) in enumerate(windows):
            outputs[f"{kind}_{border}"] = model.add(
                "GaussianBlur", [x], border, height, width, *np.float32(sigmas)
            )
        for clockwise in (0, 1):
            outputs[f"{kind}_turned_{clockwise}"] = model.add("Rotate", [x], np.uint8(clockwise))
    save("filters.assembled", model.dumped(**outputs), runs)

    # MegEngine 1.13.0 cannot read Flip.
    model = assembling.Assembler()
    (x,) = model.inputs({"x": normal(1, 2, 3, 1)})
    flips = {
        f"flip_{v}{h}": model.add("Flip", [x], np.uint8(v), np.uint8(h))
        for v, h in ((0, 1), (1, 0), (1, 1))
    }
    (FOLDER / "unrecorded.flips_v2.mge").write_bytes(model.finish(**flips))


def constant(model, values):
    array = np.int32(values)
    record = {**assembling.tensor_record("", array), 6: array.view(np.uint8)}
    return model.add("ImmutableTensor", [], tensors=[record])


def write_rare_warps():
    linear, wrap, nhwc = 1, 3, 1
    runs = [{"x": photo(n, 3, 2 * n + 2, 3), "matrices": random_matrices(n)} for n in (1, 2)]
    model = assembling.Assembler()
    inputs = [*model.inputs(runs[0]), constant(model, [4, 5])]
    outputs = {}
    for name, layout in {"NHWC_NCHW4_IC_SMALL": 13, "NCHW_NCHW4_IC_SMALL": 14}.items():
        outputs[name] = model.add("WarpPerspective", inputs, linear, wrap, layout)
        # The output's type: QuantizedS8 with a scale of 1.
        model.operators[-1][10] = {0: np.int8(13), 1: np.uint8(1), 2: {0: np.float32(1)}}
    save("warped_codes.assembled", model.dumped(**outputs), runs)

    # MegEngine 1.13.0 reads only one source.
    model = assembling.Assembler()
    image = normal(1, 6, 8, 3)
    inputs = model.inputs({"a": image, "b": image, "matrices": random_matrices(2)})
    sides, indices = constant(model, [5, 7]), constant(model, [1, 0])
    file = model.finish(
        in_order=model.add("WarpPerspective", [*inputs, sides], linear, wrap, nhwc),
        indexed=model.add("WarpPerspective", [*inputs, indices, sides], linear, wrap, nhwc),
    )
    (FOLDER / "unrecorded.sources_v2.mge").write_bytes(file)


def write_dct():
    runs = [{"x": photo(n, 2, h, 16)} for n, h in ((1, 8), (2, 16))]
    model = assembling.Assembler()
    (x,) = model.inputs(runs[0])
    mask = [constant(model, [0, 3, 4]), constant(model, [0, 9, 63, 1])]
    outputs = {
        "whole": model.add("DctChannelSelect", [x], 0, 0, 4),
        "chosen": model.add("DctChannelSelect", [x, *mask]),
    }
    save("dct.assembled", model.dumped(**outputs), runs)


def main():
    shapes = [(1, 12, 18), (2, 7, 5)]
    write(
        "resizes.traced",
        resizes,
        [{"x": photo(*shapes[0], 4)}, {"x": photo(1, 7, 5, 4)}],
        **AS_TRACED,
    )
    runs = [
        {"line": normal(1, 1, 1, n), "volume": normal(1, 2, 3, h, 4)}
        for n, h in ((2999, 4), (9, 2))
    ]
    write("long_resizes.traced", long_resizes, runs, **AS_TRACED)
    runs = [{"x": photo(*shape, 4), "matrices": random_matrices(shape[0])} for shape in shapes]
    write("warps.traced", warps, runs, **AS_TRACED)
    runs = [{**run, "x": run["x"][..., :3].copy()} for run in runs]
    write("warped_input.fused", preprocessing, runs, enable_fuse_preprocess=True)
    runs = [{"x": photo(*shape, 2), "positions": random_positions(shape[0])} for shape in shapes]
    write("remaps.traced", remaps, runs, **AS_TRACED)
    write(
        "colors.traced", colors, [{"x": photo(1, 12, 18, 4)}, {"x": photo(2, 6, 4, 4)}], **AS_TRACED
    )
    write_filters()
    write_dct()
    runs = [
        {
            "x": photo(n, 2, h, w, 4),
            "matrices": random_matrices(n),
            "positions": random_positions(n),
        }
        for n, h, w in shapes
    ]
    write("packed_images.traced", packed, runs, **AS_TRACED)
    write_rare_warps()
