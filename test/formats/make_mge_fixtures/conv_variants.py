"""Convolutions of volumes, with unusual filters or by region, and sliding windows."""

import megengine as mge
import megengine.functional as F
import numpy as np
from assembling import Assembler
from dumping import AS_TRACED, FOLDER, FUSED, call, normal, rng, save, weight, write
from megengine.core.ops import builtin
from megengine.core.tensor import dtype


def volumes(x):
    last = x.transpose(0, 2, 3, 4, 1)
    grouped_last = builtin.Convolution3D(format="NDHWC", sparse="GROUP", pad_h=1, stride_w=2)
    flipped = builtin.Convolution3D(mode="CONVOLUTION", dilate_d=2)
    flipped_back = builtin.Convolution3DBackwardData(mode="CONVOLUTION", stride_d=2, pad_w=1)
    return {
        "grouped": F.conv3d(x, weight(2, 1, 2, 2, 3, 1), groups=2, dilation=(2, 1, 1)),
        "flipped": call(flipped, x, weight(2, 4, 2, 3, 2)),
        "last": call(builtin.Convolution3D(format="NDHWC"), last, weight(3, 2, 3, 1, 4)),
        "grouped_last": call(grouped_last, last, weight(2, 3, 1, 3, 2, 2)),
        "back_grouped": F.conv_transpose3d(x, weight(2, 2, 1, 2, 1, 2), groups=2),
        "back_flipped": call(flipped_back, weight(4, 1, 2, 2, 3), x),
    }


def neighbours(x):
    windows = F.sliding_window(x, (3, 2), (1, 0), (2, 1), (1, 2))
    back = builtin.SlidingWindowTranspose(
        out_h=7, out_w=6, pad_h=1, stride_h=2, dilate_w=2, window_h=3, window_w=2
    )
    return {
        "local": F.local_conv2d(x, weight(2, 4, 5, 2, 3, 2, 3), stride=(2, 1), padding=(1, 0)),
        "windows": windows,
        "default": F.sliding_window((x * 9).astype("int32"), 3, stride=3),
        "blocks": F.sliding_window(x.reshape(-1, 7, 2, 3, 4), (3, 2), (0, 1), (2, 1)),
        "summed": call(back, F.sin(windows) + 1),
    }


def regions(x, labels):
    inner = labels[:, :, 1:-1]
    y = F.region_restricted_conv(x, weight(2, 3, 2, 3, 3), labels, inner, padding=(1, 0), groups=2)
    back = builtin.RegionRestrictedConvolutionBackwardData(pad_h=1, sparse="GROUP")
    small = labels.astype("uint8")
    return {
        "grouped": y,
        "dilated": F.region_restricted_conv(
            x, weight(1, 2, 4, 3, 3), small, small, padding=2, dilation=2
        ),
        "back": call(back, weight(2, 3, 2, 3, 3), y, labels, inner),
    }


def tracking(x, template):
    """A Siamese tracker's correlation of each channel with its own template."""
    height, width = template.shape[2], template.shape[3]
    filters = template.reshape(-1, 1, 1, height, width)
    joined = x.reshape(1, -1, x.shape[2], x.shape[3])
    return {
        "own": F.conv2d(joined, filters, groups=4),
        "shared": F.relu(F.conv2d(x, filters[:4], weight(1, 4, 1, 1), padding=1, groups=4)),
    }


def computed_groups(x, filters):
    """Grouped filters that come from an input, as in StyleGAN2's layers."""
    groups, offsets = 2, F.sin(x[:, :2])
    return {
        "transposed": F.conv_transpose2d(x, filters, stride=2, groups=groups),
        "deformed": F.deformable_conv2d(x, filters[..., :1, :1], offsets, x[:, :1], groups=groups),
        "half": F.conv2d(x.astype("float16"), filters.astype("float16"), groups=groups),
    }


BATCH_SCALE = 0.11


def batch_filters(x, filters):
    x, filters = x.astype(dtype.qint8(0.03)), filters.astype(dtype.qint8(0.02))
    bias = mge.Tensor(normal(1, 4, 1, 1)).astype(dtype.qint32(0.03 * 0.02))
    result = dtype.qint8(BATCH_SCALE)
    convolve = F.quantized.batch_conv_bias_activation
    plain = convolve(x, filters, bias, result, padding=1)
    with_z = builtin.BatchConvBias(pad_h=1, pad_w=1, dtype=result, nonlineMode="H_SWISH")
    halves = filters[:, :, :4].reshape(-1, 2, 2, 4, 3, 3)

    def blocked(value, *shape):
        """With the third axis from the end of `shape` last."""
        order = [*range(len(shape))]
        return value.reshape(shape).transpose(*order[:-3], *order[-2:], order[-3])

    in_blocks = builtin.BatchConvBias(format="NCHW4", stride_h=2, dtype=result)
    outputs = {
        "plain": plain,
        "strided": convolve(x, filters, bias, result, stride=(2, 1), nonlinear_mode="relu"),
        "with_z": call(with_z, x, filters, bias, plain),
        # With groups, MegEngine takes the wrong filter for every image but the first.
        "grouped": convolve(x[:1], halves[:1], bias, result, groups=2),
        "blocked": call(
            in_blocks,
            blocked(x, -1, 2, 4, 7, 6),
            blocked(filters, -1, 4, 2, 4, 3, 3),
            blocked(bias, 1, 1, 4, 1, 1),
        ),
    }
    return {name: value.astype("float32") for name, value in outputs.items()}


def write_flipped_local():
    runs = [{"x": normal(n, 2, 5, 4)} for n in (1, 2)]
    model = Assembler()
    (x,) = model.inputs(runs[0])
    flipped, pad_h, pad_w, stride_h = 1, 1, 0, 2
    inputs = [x, model.weight(normal(3, 3, 2, 3, 2, 2))]
    y = model.add("Local", inputs, flipped, pad_h, pad_w, stride_h)
    save("local.assembled", model.dumped(y=y), runs)


def write_old_windows():
    """With a window of 1 by 2 where later releases have the dilation."""
    for stem, version in (("unrecorded.old_windows", 801000), ("refused.windows", 1799900)):
        model = Assembler(version)
        y = model.add("Images2Neibs", model.inputs({"x": normal(1, 2, 5, 4)}), 0, 0, 1, 1, 1, 2)
        (FOLDER / f"{stem}_v2.mge").write_bytes(model.finish(y=y))


def write_volume_back():
    """MegEngine runs this in NDHWC only when it is given the result's shape."""
    runs = [
        {"x": normal(n, 2, h, 3, 4), "like": normal(n, 5, h, 4, 6)} for n, h in ((1, 3), (2, 2))
    ]
    model = Assembler()
    x, like = model.inputs(runs[0])
    window, channels_last = (0, 1, 0, 2, 1, 1, 1, 1, 1), 1
    outputs = {}
    for grouped, shape in enumerate([(4, 2, 3, 2, 6), (2, 2, 2, 3, 2, 3)]):
        inputs = [model.weight(normal(*shape)), x, like]
        params = (grouped, *window, grouped, 0, channels_last)
        outputs[f"y{grouped}"] = model.add("Convolution3DBackwardData", inputs, *params)
    save("volume_back.assembled", model.dumped(**outputs), runs)


def main():
    cubes = [{"x": normal(*shape)} for shape in ((1, 4, 3, 4, 4), (2, 4, 4, 3, 3))]
    write("volumes.traced", volumes, cubes, **AS_TRACED)
    write("neighbours.traced", neighbours, [{"x": normal(n, 4, 7, 6)} for n in (1, 2)], **AS_TRACED)
    labelled = [
        {"x": normal(n, 4, h, w), "labels": rng.integers(0, 3, (n, h, w), np.int32)}
        for n, h, w in ((1, 7, 6), (2, 5, 8))
    ]
    write("region_restricted.traced", regions, labelled, **AS_TRACED)
    pairs = [{"x": normal(n, 8, 7, 6), "filters": normal(n, 4, 8, 3, 3) / 2} for n in (2, 3)]
    steps = dict.fromkeys(("plain", "strided", "with_z", "grouped", "blocked"), BATCH_SCALE)
    write("batch_filters.traced", batch_filters, pairs, steps, **AS_TRACED)
    searches = [{"x": normal(n, 4, 7, 6), "template": normal(n, 4, n + 1, 3)} for n in (1, 2)]
    write("tracking.fused", tracking, searches, **FUSED)
    write_flipped_local()
    write_old_windows()
    write_volume_back()
    styled = [{"x": normal(n, 4, 4, 5), "filters": normal(2, 2, 2, n + 1, 3)} for n in (1, 2)]
    write("computed_groups.traced", computed_groups, styled, **AS_TRACED)
