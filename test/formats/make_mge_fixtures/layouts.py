"""The dump options that change layouts or float types, and each layout's operators."""

import megengine as mge
import megengine.functional as F
import megengine.module as M
import megenginelite as lite
import numpy as np
from dumping import AS_TRACED, CONTAINERS, FOLDER, call, dump, normal, rng, weight, write
from megengine.core.ops import builtin
from megengine.core.tensor import dtype
from megengine.core.tensor import megbrain_graph as G
from quantization import constant, networks


class FloatNetwork(M.Module):
    """Each operator that the layout options convert, and some that they convert around."""

    def __init__(self, squeezes=True):
        super().__init__()
        self.squeezes = squeezes
        self.stem = M.Conv2d(3, 16, 3, padding=1)
        self.grouped = M.Conv2d(16, 16, (1, 3), padding=(0, 1), groups=2)
        self.depthwise = M.Conv2d(16, 16, 3, stride=2, padding=1, groups=16)
        self.gate = M.Conv2d(16, 16, 1)
        self.side = M.Conv2d(16, 8, 1, bias=False)
        self.mix = M.Conv2d(24, 8, 1)
        self.up = M.ConvTranspose2d(8, 8, 2, stride=2)
        self.head = M.Linear(24, 5)
        for _, tensor in self.named_tensors():
            tensor[...] = normal(*tensor.shape) / np.float32(3)
        self.eval()

    def forward(self, x):
        stem = F.max_pool2d(F.relu(self.stem(x)), 3, 1, 1)
        y = F.hswish(self.depthwise(F.relu(self.grouped(stem) + stem)))
        y = y * F.sigmoid(self.gate(F.adaptive_avg_pool2d(y, 1) if self.squeezes else y))
        y = F.concat([y, self.side(F.avg_pool2d(y, 3, 1, 1))], 1)
        mixed = self.mix(y)
        outputs = {
            "map": self.up(mixed),
            "resized": F.vision.interpolate(mixed, (3, 5), mode="bilinear", align_corners=False),
        }
        if self.squeezes:
            outputs["logits"] = self.head(F.flatten(F.adaptive_avg_pool2d(y, 1), 1))
            outputs["rows"] = y.max(axis=3, keepdims=True)
        return outputs


def integer_network():
    """One residual block, wide enough for blocks of 32 channels."""
    branch = M.Sequential(M.ConvBnRelu2d(32, 32, 1), M.ConvBn2d(32, 32, (3, 1), padding=(1, 0)))
    layers = [
        M.ConvBnRelu2d(3, 32, 3, padding=1),
        M.MaxPool2d(3, 2, 1),
        networks.Residual(branch, M.Identity(), "FUSE_ADD_RELU"),
        M.ConvBnRelu2d(32, 8, 1),
    ]
    classifier = networks.Classifier(layers, 8, 4)
    quantized = networks.to_int8(classifier, mge.Tensor(normal(2, 3, 8, 8)))
    return lambda x: {"map": quantized.decode(quantized.features(quantized.encode(x)))}


def blocks(x, size):
    n, _, h, w = x.shape
    return x.reshape(n, -1, size, h, w).transpose(0, 1, 3, 4, 2)


def formats(x):
    """Those that only a model written in them, or a global layout transform, has."""
    pixels, window = x.transpose(0, 2, 3, 1), {"pad_h": 1, "stride_h": 1, "stride_w": 1}
    s8, w8, y8 = dtype.qint8(0.02), dtype.qint8(0.004), dtype.qint8(0.06)
    s4, w4, y4 = dtype.qint4(0.4), dtype.qint4(0.04), dtype.qint4(0.4)

    def integer(name, image, filter_shape, bias_shape, kind=w8, result=y8):
        sums = dtype.qint32(dtype.get_scale(image.dtype) * dtype.get_scale(kind))
        bias = constant(np.float32 if result is np.float32 else sums, *bias_shape)
        op = builtin.ConvBias(format=name, dtype=result)
        return call(op, image, constant(kind, *filter_shape, spread=0.15), bias).astype("float32")

    by_4, by_32 = blocks(x.astype(s8), 4), blocks(x.astype(s8), 32)
    return {
        "nhwc": call(
            builtin.ConvBias(format="NHWC", nonlineMode="RELU", dtype="float32", **window),
            *(pixels, weight(3, 2, 1, 64), weight(1, 1, 1, 3)),
        ),
        "nhwc_grouped": call(
            builtin.Convolution(format="NHWC", sparse="GROUP"), pixels, weight(8, 2, 2, 1, 8)
        ),
        "nhwc_transposed": call(
            builtin.ConvolutionBackwardData(format="NHWC"), weight(64, 2, 1, 3), pixels
        ),
        "nhwc_pool": call(builtin.Pooling(format="NHWC", mode="AVERAGE", **window), pixels),
        "nhwc_int8": integer("NHWC", pixels.astype(s8), (4, 1, 2, 64), (1, 1, 1, 4)),
        "nchw4_nchw32": integer("NCHW4_NCHW32", by_4, (32, 16, 1, 1, 4), (1, 1, 1, 1, 32)),
        "nchw32_nchw4": integer("NCHW32_NCHW4", by_32, (8, 2, 1, 2, 32), (1, 2, 1, 1, 4)),
        "nchw4_nchw": integer("NCHW4_NCHW", by_4, (4, 16, 1, 1, 4), (1, 4, 1, 1), w8, np.float32),
        "nchw4_nhwc": integer("NCHW4_NHWC", by_4, (8, 16, 1, 1, 4), (1, 1, 1, 8), w8, y4),
        "nchw64": integer(
            "NCHW64", blocks(x, 64).astype(s4), (64, 1, 1, 1, 64), (1, 1, 1, 1, 64), w4, y4
        ),
        # A single block repeats, where its channels as an image would not.
        "one_block": call(builtin.Pooling(format="NCHW44"), blocks(x, 4)) * weight(1, 1, 1, 1, 4),
    }


def write_packed_matrices(runs):
    """MegEngine dumps these but cannot run them in a graph, so NumPy gives the results."""
    graph = G.Graph()
    x = graph.make_h2d(dtype=np.float32, device="xpux", shape=runs[0]["x"].shape, name="x")
    outputs, arrays = [], {f"{i}/in/x": run["x"] for i, run in enumerate(runs)}
    for name, axes, b_axes in (("MK4", "MKkm", "KNk"), ("MK4_DOT", "KMmk", "NKk")):
        a = normal(2, 2, 4, 4)
        transposed = {"transposeA": axes[0] == "K", "transposeB": b_axes[0] == "N"}
        op = builtin.MatrixMul(format=name, dimA=2, dimB=2, **transposed)
        (y,) = G.apply_normal_varnode(op, graph.make_const(a, device="xpux"), x)
        y.name = name
        outputs.append(y)
        for i, run in enumerate(runs):
            arrays[f"{i}/out/{name}"] = np.einsum(f"{axes},{b_axes}->MNm", a, run["x"])
    for container, choice in CONTAINERS.items():
        model = G.dump_graph(outputs, **choice)[0]
        (FOLDER / f"packed_matrices.built_{container}.mge").write_bytes(model)
    np.savez_compressed(FOLDER / "packed_matrices.built.npz", **arrays)


def write_images(network, runs):
    """Only MegEngine Lite gives the inputs the fixed shapes that image storage needs."""
    for container, choice in CONTAINERS.items():
        path = FOLDER / f"floats.hwcd4_{container}.mge"
        path.write_bytes(dump(network, runs[0], enable_hwcd4=True, **choice))
    arrays = {}
    for index, run in enumerate(runs):
        model = lite.LiteNetwork()
        model.load(str(path))
        x = model.get_io_tensor("x")
        x.layout = lite.LiteLayout(run["x"].shape, np.float32)
        x.set_data_by_copy(run["x"])
        model.forward()
        model.wait()
        arrays[f"{index}/in/x"] = run["x"]
        for name in model.get_all_output_name():
            arrays[f"{index}/out/{name}"] = model.get_io_tensor(name).to_numpy()
    np.savez_compressed(FOLDER / "floats.hwcd4.npz", **arrays)


def preprocessing(x):
    """The option turns each of these into one RelayoutFormat or WarpPerspective."""
    n, _, h, w = x.shape
    padded = F.concat(
        [x.astype("float32") + -128.0, F.broadcast_to(mge.Tensor(0.0), (n, 1, h, w))], 1
    )
    turn = F.broadcast_to(
        mge.Tensor(np.float32([[0.9, 0.2, 0.3], [-0.1, 1, 0.4], [0, 0, 1]])), (n, 3, 3)
    )
    warped = F.vision.warp_perspective(x.transpose(0, 2, 3, 1), turn, (4, 5), format="NHWC")
    return {
        "blocks": blocks(padded, 4).astype(dtype.qint8(1.5)),
        "warped": warped.transpose(0, 3, 1, 2).astype("float32"),
    }


def main():
    images = [{"x": normal(1, 3, 8, 8)}, {"x": normal(2, 3, 6, 9)}]
    floats, integers = FloatNetwork(), integer_network()
    write("floats.fused", floats, images, enable_fuse_conv_bias_nonlinearity=True)
    for option in ("nchw44", "nchw44_dot", "nchw88"):
        write(f"floats.{option}", floats, images, **{f"enable_{option}": True})
    # This option fails on reductions.
    write_images(FloatNetwork(squeezes=False), images)
    for option in ("io16xc32", "ioc16"):
        write(f"half.{option}", floats, images, **{f"enable_{option}": True})
    write("integers.traced", integers, images, **AS_TRACED)
    write(
        "integers.fused_z",
        integers,
        images,
        enable_fuse_conv_bias_nonlinearity=True,
        enable_fuse_conv_bias_with_z=True,
    )
    for option in ("nchw4", "nchw32", "chwn4", "nchw44", "nchw44_dot"):
        write(f"integers.{option}", integers, images, **{f"enable_{option}": True})
    # This option pads the input with a constant of the traced shape.
    write("integers.nchw64", integers, [images[0], {"x": normal(1, 3, 8, 8)}], enable_nchw64=True)

    photos = [{"x": rng.integers(0, 256, (n, 3, 5, 6), dtype=np.uint8)} for n in (1, 2)]
    write("preprocessing.fused", preprocessing, photos, enable_fuse_preprocess=True)
    maps = [{"x": normal(batch, 64, 3, 2)} for batch in (1, 2)]
    write("formats.stored", formats, maps, no_change_graph=True)
    write_packed_matrices([{"x": normal(2, 2, 4)} for _ in range(2)])
