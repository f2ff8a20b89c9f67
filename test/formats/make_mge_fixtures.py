"""Has MegEngine write the models in mge/, and the outputs that it computes from them.

    $(toolchain/ensure_env.sh toolchain/envs/megengine.yml)/bin/python \\
        test/formats/make_mge_fixtures.py

A model `FAMILY.VARIANT.mge` comes with `FAMILY.VARIANT.npz`, whose keys are `RUN/in/NAME` and
`RUN/out/NAME`. Run 0 has the shapes that the model was dumped with, and any other has new ones.
`shared.NAME.npz` does the same for the file of that name in ../shared/models/mge.
"""

import io
import os
import tempfile
from pathlib import Path

# MegEngine's reference kernels; some of its fast ones are wrong.
os.environ["MGB_USE_MEGDNN_DBG"] = "2"

import megengine as mge
import megengine.functional as F
import megengine.module as M
import numpy as np
from megengine.autodiff import GradManager
from megengine.core._imperative_rt.core2 import apply
from megengine.core.ops import builtin
from megengine.core.tensor import megbrain_graph as G
from megengine.utils.comp_graph_tools import GraphInference

FOLDER = Path(__file__).parent / "mge"
SHARED = Path(__file__).resolve().parents[3] / "shared/models/mge"
rng = np.random.default_rng(0)


def normal(*shape):
    return rng.standard_normal(shape).astype(np.float32)


def weight(*shape):
    return mge.Tensor(normal(*shape) / np.sqrt(np.prod(shape[1:]), dtype=np.float32))


def call(op, *inputs):
    return apply(op, *inputs)[0]


def elemwise(mode, *inputs):
    return call(builtin.Elemwise(mode=mode), *inputs)


def modes(prefix, names, *inputs):
    return {f"{prefix}_{name}": elemwise(name, *inputs) for name in names.split()}


def arithmetic_inputs(batch):
    x, y = 3 * normal(batch, 8), normal(1, 8)
    # Ties for rounding, a zero, and the float just below one half.
    x[0, :6] = [0.5, -0.5, 2.5, -1.5, 0, np.nextafter(np.float32(0.5), np.float32(0))]
    y[0, 0] = x[0, 0]
    special = np.tile(np.float32([np.nan, np.inf, -np.inf, 1]), (batch, 1))
    i = rng.integers(-9, 10, (batch, 8), dtype=np.int32)
    j = np.int32([[-4, -3, -2, -1, 1, 2, 3, 4]])
    return {"x": x, "y": y, "z": normal(batch, 1), "i": i, "j": j, "special": special}


def arithmetic(x, y, z, i, j, special):
    positive = F.abs(x) + 0.5
    p, q = x > 0, y > 0
    return {
        **modes("f", "RELU ABS CEIL COS EXP FLOOR NEGATE SIGMOID SIN TANH FAST_TANH ROUND", x),
        **modes("f", "ERF H_SWISH SILU GELU TAN RELU6 HSIGMOID SQUARE SIGN", x),
        **modes("f", "LOG SQRT", positive),
        **modes("f", "POW", positive, y),
        **modes("f", "ADD SUB MUL TRUE_DIV FLOOR_DIV MOD MAX MIN SWITCH_GT0 LT LEQ EQ PRELU", x, y),
        **modes("f", "FUSE_ADD_RELU FUSE_ADD_SIGMOID FUSE_ADD_TANH FUSE_ADD_H_SWISH", x, y),
        **modes("f", "FUSE_MUL_ADD3 COND_LEQ_MOV COND_LT_MOV", x, y, z),
        **modes("f", "FUSE_MUL_ADD4", x, y, positive, y),
        **modes("f", "CLIP", x, -F.abs(y), F.abs(z)),
        **modes("i", "RELU ABS NEGATE", i),
        **modes("i", "ADD SUB MUL FLOOR_DIV MOD MAX MIN LT LEQ EQ", i, j),
        **modes("b", "AND OR XOR", p, q),
        **modes("b", "NOT", p),
        "equal": x == y,
        "not_equal": x != y,
        "less": x < y,
        "less_equal": x <= y,
        "is_nan": F.isnan(special),
        "is_inf": F.isinf(special),
        "where": F.where(p, x, z),
        "to_int": x.astype("int32"),
        "to_half": x.astype("float16"),
        "to_bool": i.astype("bool"),
        "to_byte": i.astype("uint8"),
        "to_short": i.astype("int16").astype("float32"),
    }


def powers(x):
    """The optimizer turns these into PowC and the FUSE_ modes."""
    positive = F.abs(x) + 0.5
    return {
        "quotient": x / positive,
        "square": x**2.0,
        "cube": x**3.0,
        "root": positive**0.5,
        "inverse_root": positive**-0.5,
        "chain": F.relu(x * positive + F.exp(x)),
    }


def reductions(x):
    outputs = {
        f"{mode}_{axis}": call(builtin.Reduce(mode=mode, axis=axis), x)
        for mode in ("SUM", "SUM_SQR", "PRODUCT", "MIN", "MAX", "MEAN")
        for axis in (0, 2)
    }
    half = x.astype("float16")
    return {
        **outputs,
        "all": x.sum(),
        "two_axes": x.mean(axis=(1, 2)),
        "last": x.max(axis=-1),
        "to_shape": call(builtin.Reduce(mode="SUM"), x, mge.Tensor(np.int32([1, 3, 1]))),
        "to_computed": call(builtin.Reduce(mode="MAX"), x, call(builtin.GetVarShape(), x[:, :1])),
        "wide": call(builtin.Reduce(mode="SUM", axis=1, data_type="FLOAT_O32xC32"), half),
        "argmax": F.argmax(F.floor(x), axis=1),
        "argmin": F.argmin(F.floor(x), axis=2, keepdims=True),
        "softmax": F.softmax(x, axis=1),
        "softmax_last": F.softmax(x, axis=-1),
        "log_softmax": F.logsoftmax(x, axis=1),
    }


def products(x):
    rows = x.reshape(-1, 4)
    small = (rows * 20).astype("int8")
    return {
        "plain": F.matmul(rows, weight(4, 5)),
        "transposed_b": F.matmul(rows, weight(5, 4), transpose_b=True),
        "transposed_a": F.matmul(rows, rows, transpose_a=True),
        "batched": F.matmul(x, x, transpose_b=True),
        "batched_a": F.matmul(x, F.exp(x), transpose_a=True),
        "dot": F.dot(rows[0], rows[1]),
        "int8": call(builtin.MatrixMul(transposeB=True, dimA=2, dimB=2), small, small),
    }


def shapes(x, at):
    first, second, third = F.split(x, [1, 3], axis=3)
    return {
        "shape": call(builtin.GetVarShape(), x),
        "extent": call(builtin.GetVarShape(axis=2), x),
        "joint_shape": call(builtin.GetVarShape(), x[:1], x[:, :1]),
        "flat": F.flatten(x, 1),
        "inferred": x.reshape(2, -1, 5),
        "computed": x.reshape(x.shape[0] * 2, 2, 15),
        "broadcast": F.broadcast_to(x[:, :1], x.shape),
        "transposed": x.transpose(2, 0, 3, 1),
        "shuffled": call(builtin.Dimshuffle([3, -1, 0, 2]), x[:, 1:2]),
        "expanded": F.expand_dims(x, [0, 3]),
        "squeezed": F.squeeze(x[:, :1, :1], [1, 2]),
        "joined": F.concat([x, F.exp(x), x], axis=1),
        "first": first,
        "second": second,
        "third": third,
        "sliced": x[:, 1:, :-1, 1:9:2],
        "reversed": x[:, ::-1, :, 3:0:-2],
        "indexed": x[:, 1, :, -1],
        "mixed": x[-1, 1:3, 2],
        "element": x[0, 1, 2, 3],
        "indexed_by_input": x[:, at[0]],
        "stepped_by_shape": x[:, :, :, :: x.shape[2] - 5],
        "gathered": x[:, :, at],
        "copied": F.copy(F.neg(x), "xpux"),
        "identity": call(builtin.Identity(), F.abs(x)),
    }


def windows(x):
    volume = x.reshape(-1, 2, 2, 7, 6)
    return {
        "conv": F.conv2d(x, weight(3, 4, 3, 2), stride=(2, 1), padding=(1, 2), dilation=(1, 2)),
        "grouped": F.conv2d(x, weight(2, 3, 2, 3, 3), weight(1, 6, 1, 1), groups=2),
        "depthwise": F.conv2d(x, weight(4, 1, 1, 3, 3), stride=2, padding=1, groups=4),
        "flipped": call(builtin.Convolution(mode="CONVOLUTION"), x, weight(2, 4, 3, 2)),
        "conv3d": F.conv3d(volume, weight(2, 2, 2, 3, 3), stride=(1, 2, 3), padding=(1, 0, 1)),
        "max": F.max_pool2d(x, (3, 2), (2, 1), (1, 0)),
        "max_default": F.max_pool2d(x, 2),
        "mean": F.avg_pool2d(x, 3, 2, 1, mode="average"),
        "mean_inside": F.avg_pool2d(x, 3, 2, 1),
        "adaptive_mean": F.adaptive_avg_pool2d(x, (3, 4)),
        "adaptive_max": F.adaptive_max_pool2d(x, 2),
    }


def filter_gradients(x):
    filters = {"dense": weight(3, 4, 3, 2), "grouped": weight(2, 1, 2, 2, 3)}
    with GradManager().attach(filters.values()) as manager:
        dense = F.conv2d(x, filters["dense"], stride=(2, 1), padding=(1, 0))
        grouped = F.conv2d(x, filters["grouped"], groups=2)
        manager.backward([dense, grouped], [F.sin(dense.detach()), F.sin(grouped.detach())])
    return {name: value.grad for name, value in filters.items()}


def transposed(x):
    volume = x.reshape(-1, 2, 2, 7, 6)
    flipped = builtin.ConvolutionBackwardData(mode="CONVOLUTION", stride_h=2)
    return {
        "plain": F.conv_transpose2d(x, weight(4, 3, 3, 2), weight(1, 3, 1, 1), (2, 1), (1, 0)),
        "dilated": F.conv_transpose2d(x, weight(4, 1, 2, 3), stride=2, dilation=(3, 2)),
        "grouped": F.conv_transpose2d(x, weight(2, 2, 3, 2, 2), groups=2),
        "padded": F.conv_transpose2d(
            x, weight(4, 1, 3, 3), None, (2, 3), (1, 0), output_padding=(1, 2), dilation=(1, 1)
        ),
        "flipped": call(flipped, weight(4, 1, 3, 2), x),
        "volume": F.conv_transpose3d(volume, weight(2, 1, 2, 3, 2), stride=(2, 1, 1), padding=1),
    }


def pooling_gradients(x):
    pools = {
        "max": lambda tied: F.max_pool2d(tied, (3, 2), (2, 1), (1, 0)),
        "mean": lambda tied: F.avg_pool2d(tied, 3, 2, 1, mode="average"),
        "mean_inside": lambda tied: F.avg_pool2d(tied, 3, 2, 1),
    }
    gradients = {}
    for name, pool in pools.items():
        tied = F.floor(x)
        with GradManager().attach([tied]) as manager:
            y = pool(tied)
            manager.backward(y, F.cos(y.detach()))
        gradients[name] = tied.grad
    return gradients


def integer_pooling(x):
    signed = F.floor(F.sin(x) * 127).astype("int8")
    return {
        "mean": F.avg_pool2d(signed, (3, 2), 2, 1, mode="average"),
        "mean_inside": F.avg_pool2d(signed, (3, 2), 2, 1),
    }


def normalizations(x):
    return {
        "layer": F.layer_norm(x, (7, 6), True, weight(7, 6), weight(7, 6)),
        "layer_plain": F.layer_norm(x, (6,), False, eps=0.1),
        "group": F.group_norm(x, 2, True, weight(4), weight(4), eps=0.01),
        "group_plain": F.group_norm(x, 1, False),
        "instance": F.instance_norm(x, True, weight(4), weight(4)),
    }


def resizing(x):
    plane = x[:, :2].reshape(-1, 2, 14, 3)
    # From 14 to 4 or to 32, float32 rounding picks other neighbours than exact arithmetic would.
    sizes = {"larger": (32, 4), "smaller": (4, 2), "row": (1, 7)}
    return {
        "doubled": F.vision.interpolate(plane, scale_factor=2, mode="nearest"),
        **{
            f"{mode}_{name}": call(
                builtin.Resize(imode=mode, format="NCHW"), plane, mge.Tensor(np.int32(size))
            )
            for mode in ("NEAREST", "LINEAR", "CUBIC")
            for name, size in sizes.items()
        },
    }


class Network(M.Module):
    """A little of each block of the common classifiers."""

    def __init__(self):
        super().__init__()
        self.stem = M.ConvBn2d(3, 8, 3, padding=1, bias=False)
        self.branch = M.ConvBn2d(8, 8, 3, padding=1)
        self.depthwise = M.Conv2d(8, 8, 3, stride=2, padding=1, groups=8)
        self.gate = M.Conv2d(8, 8, 1)
        self.head = M.Linear(8, 5)
        for name, tensor in self.named_tensors():
            value = weight(*tensor.shape).numpy()
            tensor[...] = np.abs(value) + 0.5 if name.endswith(("var", "bn.weight")) else value
        self.eval()

    def forward(self, x):
        stem = F.relu(self.stem(x))
        y = F.hswish(self.depthwise(F.relu(self.branch(stem) + stem)))
        y = F.relu6(y * F.sigmoid(self.gate(F.adaptive_avg_pool2d(y, 1))))
        logits = self.head(y.mean(axis=(2, 3)))
        return {"logits": logits, "probabilities": F.softmax(logits)}


def unsupported(x):
    resized = F.vision.interpolate(F.cumsum(F.cumsum(x, 1), 2), size=(4, 4))
    return {"top": F.topk(F.flatten(resized, 1), 2)[0], "inverse": F.asin(x)}


def quantized(x):
    return {"y": x.astype(mge.core.tensor.dtype.qint8(0.1)).astype("float32")}


def dump(function, inputs, **options):
    names = []

    def traced(*arguments):
        outputs = function(**dict(zip(inputs, arguments)))
        names[:] = outputs
        return tuple(outputs.values())

    trace = mge.jit.trace(traced, symbolic=True, capture_as_const=True)
    trace(*map(mge.Tensor, inputs.values()))
    file = io.BytesIO()
    trace.dump(file, arg_names=list(inputs), output_names=names, **options)
    return file.getvalue()


def record(path, model, runs):
    """Stores what MegEngine computes from the file, which a writer's bug can set apart from the
    traced function."""
    arrays = {}
    for index, inputs in enumerate(runs):
        outputs = GraphInference(io.BytesIO(model)).run(inp_dict=inputs)
        arrays.update({f"{index}/in/{name}": value for name, value in inputs.items()})
        arrays.update({f"{index}/out/{name}": value for name, value in outputs.items()})
    np.savez_compressed(path, **arrays)


AS_TRACED = {"optimize_for_inference": False, "no_change_graph": True}
FUSED = {"enable_fuse_conv_bias_nonlinearity": True}
CONTAINERS = {"v1": {"dump_format": "FBS"}, "v2": {}}


def write(name, function, runs, **options):
    for container, choice in CONTAINERS.items():
        model = dump(function, runs[0], **choice, **options)
        (FOLDER / f"{name}_{container}.mge").write_bytes(model)
        record(FOLDER / f"{name}_{container}.npz", model, runs)


def write_wrapped(name, network, runs, **options):
    """MegEngine's loader refuses the wrapper, so the bare model gives the outputs."""
    with tempfile.TemporaryDirectory() as scratch:
        case = Path(scratch) / "x.npy"
        np.save(case, runs[0]["x"])
        for container, choice in CONTAINERS.items():
            model = dump(network, runs[0], input_data=[f"x:{case}"], **choice, **options)
            (FOLDER / f"{name}_{container}.mge").write_bytes(model)
            record(FOLDER / f"{name}_{container}.npz", dump(network, runs[0], **choice), runs)


def write_refused(name, function, inputs, **options):
    for container, choice in CONTAINERS.items():
        model = dump(function, inputs, **choice, **options)
        (FOLDER / f"refused.{name}_{container}.mge").write_bytes(model)


def write_shared_weights(runs):
    """Tracing stores no SharedDeviceTensor, and so no holder of them, but older releases did."""
    graph = G.Graph()
    x = graph.make_h2d(dtype=np.float32, device="xpux", shape=runs[0]["x"].shape, name="x")
    scale, shift = (graph.make_const(weight(3, 4)._dev_tensor()) for _ in range(2))
    (product,) = G.apply_normal_varnode(builtin.Elemwise(mode="MUL"), x, scale)
    (y,) = G.apply_normal_varnode(builtin.Elemwise(mode="MAX"), product, shift)
    for variant, outputs in {"traced": [y], "optimized": G.optimize_for_inference([y])[0]}.items():
        for container, choice in CONTAINERS.items():
            model, _ = G.dump_graph(outputs, **choice)
            (FOLDER / f"weights.{variant}_{container}.mge").write_bytes(model)
            record(FOLDER / f"weights.{variant}_{container}.npz", model, runs)


def record_shared(name, *runs):
    record(FOLDER / f"shared.{name}.npz", (SHARED / f"{name}.mge").read_bytes(), runs)


def main():
    FOLDER.mkdir(exist_ok=True)
    cubes = [{"x": normal(batch, 3, 4)} for batch in (2, 3)]
    maps = [{"x": normal(batch, 4, 7, 6)} for batch in (1, 2)]
    indexed = [{"x": normal(batch, 4, 3, 5), "at": np.int32([2, -1, 0])} for batch in (2, 1)]
    images = [{"x": normal(1, 3, 8, 8)}, {"x": normal(3, 3, 6, 9)}]

    write(
        "arithmetic.traced", arithmetic, [arithmetic_inputs(2), arithmetic_inputs(3)], **AS_TRACED
    )
    write("powers.optimized", powers, cubes)
    write("reductions.traced", reductions, cubes, **AS_TRACED)
    write("products.traced", products, cubes, **AS_TRACED)
    write("shapes.traced", shapes, indexed, **AS_TRACED)
    write("windows.traced", windows, maps, **AS_TRACED)
    write("windows.fused", windows, maps, **FUSED)
    write("gradients.traced", filter_gradients, maps, **AS_TRACED)
    write_shared_weights(cubes)

    network = Network()
    write("network.traced", network, images, **AS_TRACED)
    write("network.optimized", network, images)
    write("network.fused", network, images, **FUSED)
    write("network.fused_z", network, images, **FUSED, enable_fuse_conv_bias_with_z=True)
    write_wrapped("network.asserting", network, images)
    write_wrapped("network.wrapped", network, images, no_assert=True)
    (FOLDER / "unnamed.mge").write_bytes(dump(powers, cubes[0], keep_var_name=0))

    write_refused("operators", unsupported, maps[0], **AS_TRACED)
    write_refused("quantized", quantized, maps[0], **AS_TRACED)
    write_refused("blocked", network, images[0], enable_nchw44=True)

    if SHARED.is_dir():
        record_shared("xornet_v1_old_magic", *[{"data": normal(batch, 2)} for batch in (12, 1, 3)])
        record_shared("conv_backward_filter", *[{"arg_0": normal(n, 1, 32, 32)} for n in (8, 1, 3)])

    for function in (transposed, pooling_gradients, integer_pooling, normalizations, resizing):
        write(f"{function.__name__}.traced", function, maps, **AS_TRACED)


if __name__ == "__main__":
    main()
