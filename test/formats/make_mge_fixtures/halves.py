"""Float16: each mode and layer in a float16 graph, and networks under the two dump options."""

from unittest import mock

import megengine as mge
import megengine.functional as F
import megengine.module as M
import networks
import numpy as np
from arithmetic import modes
from dumping import AS_TRACED, FUSED, call, normal, weight, write
from megengine.core.ops import builtin
from megengine.core.tensor import megbrain_graph as G

# MegEngine fails to write the others.
OPTIONS = {"segmenter": ["io16xc32", "ioc16"], "transformer": ["ioc16"], "tagger": []}


def half(*shape):
    return weight(*shape).astype("float16")


def elementwise(x, y, z, wide):
    x, y, z = (each.astype("float16") for each in (x, y, z))
    positive, unit = F.abs(x) + 0.5, F.sin(x) * 0.99
    return {
        **modes("f", "RELU CEIL COS EXP SIGMOID SIN TANH FAST_TANH ROUND ERF ERFC H_SWISH SILU", x),
        **modes("f", "GELU TAN RELU6 HSIGMOID SQUARE EXPM1 SINH COSH ASINH SOFTPLUS LOGSIGMOID", x),
        **modes("f", "LOG SQRT LOG1P", positive),
        **modes("f", "ASIN ACOS ATANH ERFINV", unit),
        **modes("f", "POW", positive, y),
        **modes("f", "ADD SUB MUL TRUE_DIV FLOOR_DIV MOD MAX MIN PRELU ATAN2 LOG_SUM_EXP", x, y),
        **modes("f", "FUSE_ADD_RELU FUSE_ADD_SIGMOID FUSE_ADD_TANH FUSE_ADD_H_SWISH", x, y),
        **modes("fused", "FUSE_MUL_ADD3", x, y, F.abs(y)),
        **modes("apart", "FUSE_MUL_ADD3", x, y, z),
        **modes("fused", "FUSE_MUL_ADD4", x, y, positive, y),
        **modes("apart", "FUSE_MUL_ADD4", x, y, positive, z),
        "converted": wide.astype("float16"),
        "of_integers": (wide * 2048).astype("int32")[:, :4].astype("float16"),
    }


def elementwise_inputs(batch):
    # Ties among normal and subnormal values, and either side of the overflow.
    borders = [1 + 2**-11, -1 - 2**-11, 2**-25, -5 * 2**-25, 65519.996, 65520, -np.inf, np.nan]
    return {
        "x": 3 * normal(batch, 24),
        "y": normal(1, 24),
        "z": normal(batch, 1),
        "wide": np.float32([borders] * batch),
    }


def products(x, mode):
    window = {"stride": 2, "padding": 1, "compute_mode": mode}
    rows = x.reshape(x.shape[0], 12, -1)
    nonlinear = builtin.ConvBias(nonlineMode="H_SWISH", dtype="float16", compute_mode=mode.upper())
    return {
        "dense": F.conv2d(x, half(5, 12, 3, 2), half(1, 5, 1, 1), dilation=(1, 2), **window),
        "grouped": F.conv2d(x, half(2, 3, 6, 3, 3), groups=2, **window),
        "depthwise": F.conv2d(x, half(12, 1, 1, 3, 3), groups=12, **window),
        "flipped": call(
            builtin.Convolution(mode="CONVOLUTION", compute_mode=mode.upper()), x, half(2, 12, 3, 3)
        ),
        "with_z": call(nonlinear, x, half(12, 12, 1, 1), half(1, 12, 1, 1), x),
        "transposed": F.conv_transpose2d(x, half(12, 2, 4, 3), **window),
        "transposed_groups": F.conv_transpose2d(x, half(2, 6, 1, 3, 3), groups=2, **window),
        "linear": F.linear(rows[0].T, half(3, 12), half(3), compute_mode=mode),
        "batched": F.matmul(rows, rows, transpose_b=True, compute_mode=mode),
    }


def layers(x):
    volume = x.reshape(x.shape[0], 3, 4, x.shape[2], x.shape[3])
    pixels = x.transpose(0, 2, 3, 1)
    per_channel = (1 + weight(1, 12, 1, 1), weight(1, 12, 1, 1))
    turn = F.broadcast_to(
        mge.Tensor(np.float32([[0.9, 0.2, 0.3], [-0.1, 1, 0.4], [0, 0, 1]])), (x.shape[0], 3, 3)
    )
    return {
        **{f"narrow_{name}": y for name, y in products(x, "default").items()},
        **{f"wide_{name}": y for name, y in products(x, "float32").items()},
        **{
            f"{mode}_{sums}": call(builtin.Reduce(mode=mode, axis=axis, data_type=sums), x)
            for mode, axis in (("SUM", 1), ("SUM_SQR", 2), ("PRODUCT", 2))
            for sums in ("DEFAULT", "FLOAT_O16xC32")
        },
        "total": x.sum(),
        "rows": x.mean(3),
        "two_runs": call(
            builtin.Reduce(mode="SUM"), x, call(builtin.GetVarShape(), x[:, :1, :, :1])
        ),
        "volume": F.conv3d(volume, half(2, 3, 2, 3, 3)),
        "volume_transposed": F.conv_transpose3d(volume, half(3, 1, 2, 2, 2)),
        "dot": F.dot(x.flatten(), F.abs(x).flatten()),
        "cumsum": F.cumsum(x, 1),
        "mean": F.avg_pool2d(x, 3, 2, 1, mode="average"),
        "mean_inside": F.avg_pool2d(x, 3, 2, 1),
        "adaptive": F.adaptive_avg_pool2d(x, 2),
        "softmax": F.softmax(x, 1),
        "layer_norm": F.layer_norm(pixels, 12, True, half(12), half(12)),
        "general_norm": F.general_norm(x, 1, True, half(12), half(12)),
        "group_norm": F.group_norm(x, 3, True, half(12), half(12)),
        "batch_norm": F.batch_norm(x, per_channel[1], F.abs(per_channel[0]), *per_channel),
        "lrn": F.local_response_norm(x, 3, alpha=0.1),
        "correlation": F.vision.correlation(x, F.abs(x), kernel_size=3, pad_size=1),
        "linear_resize": call(builtin.Resize(imode="LINEAR", format="NCHW"), x, mge.Tensor([7, 4])),
        "cubic_resize": call(builtin.Resize(imode="CUBIC", format="NCHW"), x, mge.Tensor([3, 4])),
        "warp": F.vision.warp_perspective(x, turn, (3, 4)),
    }


def recurrent(x):
    def layer(module):
        module.eval()
        for _, tensor in module.named_tensors():
            tensor._reset(mge.Tensor(normal(*tensor.shape) / 2).astype("float16"))
        return module

    state = x[0, :, :4]
    states = F.stack([state, -state, F.abs(state), F.relu(state)])
    y, (hidden, cell) = layer(M.LSTM(6, 4, 2, bidirectional=True))(x, (states, -states))
    return {
        "lstm": y,
        "hidden": hidden,
        "cell": cell,
        "rnn": layer(M.RNN(6, 4, bias=False))(x, states[:1])[0],
        "lstm_cell": layer(M.LSTMCell(6, 4))(x[1], (state, -state))[0],
        "rnn_cell": layer(M.RNNCell(6, 4, nonlinearity="relu"))(x[1], state),
    }


def chains(x):
    y = F.conv2d(x, weight(4, 4, 3, 3), weight(1, 4, 1, 1), padding=1)
    centred = y - y.mean(1, keepdims=True)
    normalized = centred / F.sqrt((centred**2).mean(1, keepdims=True) + 1e-3)
    scaled = F.leaky_relu(normalized) * weight(1, 4, 1, 1) + weight(1, 4, 1, 1)
    return {"y": F.logsoftmax(scaled + x + F.silu(y) * 0.3 + F.hsigmoid(y) * F.relu6(x * 4), 1)}


def load_as_stored(file, load=G.load_graph):
    loaded = load(file)
    loaded.graph.options.graph_opt_level = 0
    return loaded


def main():
    # By default MegEngine regroups these files' sums and products when it loads them, and then
    # differs from its own results for the stored graph by several steps.
    with mock.patch.object(G, "load_graph", load_as_stored):
        write("half.modes", elementwise, [elementwise_inputs(n) for n in (2, 5)], **AS_TRACED)
        images = [{"x": normal(n, 4, 5, 6)} for n in (1, 2)]
        write("half.chains", chains, images, enable_io16xc32=True)
    maps = [{"x": normal(*shape).astype(np.float16)} for shape in ((1, 12, 5, 6), (2, 12, 4, 5))]
    write("half.layers", layers, maps, **AS_TRACED)
    for name, network, runs in networks.examples():
        for option in OPTIONS[name]:
            write(f"half_{name}.{option}", network, runs, **FUSED, **{f"enable_{option}": True})
    steps = [{"x": normal(*shape, 6).astype(np.float16)} for shape in ((3, 2), (7, 3))]
    write("half.recurrent", recurrent, steps, **AS_TRACED)
