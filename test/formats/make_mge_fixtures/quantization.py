"""Quantized element types, in each operator that takes them."""

import sys

import megengine as mge
import megengine.functional as F
import numpy as np
from dumping import AS_TRACED, FOLDER, call, elemwise, normal, rng, write
from megengine.core.ops import builtin
from megengine.core.tensor import dtype

sys.path.append(str(FOLDER.parents[2]))

from bench.zoo import megengine_networks as networks

UNARY = """RELU ABS SIGMOID EXP TANH FAST_TANH NEGATE CEIL COS EXPM1 FLOOR SIN ROUND ERF ERFC
    H_SWISH"""
BINARY = """ADD FUSE_ADD_RELU MUL MIN MAX SUB FUSE_ADD_SIGMOID FUSE_ADD_TANH ABS_GRAD SIGMOID_GRAD
    SWITCH_GT0 TANH_GRAD LT LEQ EQ LOG_SUM_EXP FAST_TANH_GRAD ATAN2 FUSE_ADD_H_SWISH H_SWISH_GRAD"""


def constant(kind, *shape, spread=1.0):
    """The optimizer folds the conversion, so that the file stores codes."""
    return mge.Tensor(np.float32(spread) * normal(*shape)).astype(kind)


def modes(names, result, *inputs):
    return {
        f"{name}_{inputs[0].dtype}": call(
            builtin.ElemwiseMultiType(mode=f"Q{name}", dtype=result), *inputs
        )
        for name in names.split()
    }


def quantized_modes(x):
    result = dtype.qint8(0.0311)
    a, b = x.astype(dtype.qint8(0.0213)), x[:, ::-1].astype(dtype.qint8(0.0171))
    c = x[:, :1].astype(dtype.qint8(0.05))
    inside = (F.sin(x) * 0.9).astype(dtype.qint8(0.008))
    positive = (F.abs(F.cos(x)) + 0.3).astype(dtype.qint8(0.012))
    p, q = x.astype(dtype.quint8(0.021, 120)), x[:, :1].astype(dtype.quint8(0.03, 77))
    halves, quarters = x.astype(dtype.qint8(1 / 32)), x[:, ::-1].astype(dtype.qint8(1 / 64))
    return {
        **modes(UNARY, result, a),
        **modes("ACOS ASIN ERFINV LOG1P", result, inside),
        **modes("LOG ERFCINV", result, positive),
        **modes(BINARY, result, a, b),
        **modes("TRUE_DIV FLOOR_DIV MOD", result, a, positive),
        **modes("POW", result, positive, a),
        **modes("FUSE_MUL_ADD3 COND_LEQ_MOV COND_LT_MOV", result, a, b, c),
        **modes("RELU SIGMOID", dtype.quint8(0.01, 30), p),
        **modes("ADD FUSE_ADD_RELU MUL SUB", dtype.quint8(0.04, 131), p, q),
        **modes("H_SWISH", result, x.astype(dtype.qint32(0.001))),
        "ties": modes("ADD", dtype.qint8(1 / 16), halves, quarters)["ADD_int8"],
        "codes_added": elemwise("ADD", *[each.astype(dtype.qint32(0.01)) for each in (x, a)]),
        "codes_largest": elemwise("MAX", a, elemwise("NEGATE", elemwise("RELU", a))),
    }


def conversions(x):
    kinds = {
        "s8": dtype.qint8(0.0213),
        "u8": dtype.quint8(0.017, 101),
        "s32": dtype.qint32(0.0007),
        "s4": dtype.qint4(0.3),
        "u4": dtype.quint4(0.25, 6),
    }
    ties = F.floor(x * 40) / 8
    codes = {name: x.astype(kind) for name, kind in kinds.items()}
    s8, u8 = codes["s8"], codes["u8"]
    size = mge.Tensor(np.int32([9, 5]))
    turn = mge.Tensor(np.float32([[0.91, 0.23, 0.3], [-0.17, 1, 0.41], [0, 0, 1]]))
    turn = F.broadcast_to(turn, (x.shape[0], 3, 3))
    return {
        **{name: value.astype("float32") for name, value in codes.items()},
        "ties_s8": ties.astype(dtype.qint8(0.25)),
        **{f"u8_to_{n}": u8.astype(k).astype("float32") for n, k in kinds.items() if n != "u8"},
        "ties_u8": ties.astype(dtype.quint8(0.25, 127)),
        "s8_to_s8": s8.astype(dtype.qint8(0.05)),
        "s32_to_s8": codes["s32"].astype(kinds["s8"]),
        "from_integers": (x * 9).astype("int32").astype(dtype.qint8(0.4)),
        "to_integers": s8.astype("int32"),
        "to_half": s8.astype("float16"),
        "moved": F.concat([u8.transpose(0, 1, 3, 2)[:, 1:], u8.reshape(-1, 4, 6, 7)], 1).astype(
            "float32"
        ),
        "part": F.split(s8, 2, 1)[1].astype("float32"),
        "padded": F.pad(s8, ((0, 0), (1, 2)), constant_value=3).astype("float32"),
        **{
            f"{mode}_{name}": call(builtin.Reduce(mode=mode, axis=2), value).astype("float32")
            for mode in ("MEAN", "MAX")
            for name, value in {"s8": s8, "u8": u8}.items()
        },
        # MegEngine's reference gives other results on each run for pooled 4-bit codes.
        **{
            f"{mode}_{name}": pool(value).astype("float32")
            for name, value in {"s8": s8, "u8": u8}.items()
            for mode, pool in {
                "largest": lambda v: F.max_pool2d(v, 3, 2, 1),
                "mean": lambda v: F.avg_pool2d(v, (2, 3), 2, 1, mode="average"),
                "mean_inside": lambda v: F.avg_pool2d(v, (2, 3), 2, 1),
            }.items()
        },
        "adaptive": F.adaptive_avg_pool2d(s8, (2, 3)),
        **{
            f"resized_{name}": call(builtin.Resize(format="NCHW"), value, size).astype("float32")
            for name, value in {"s8": s8, "u8": u8}.items()
        },
        "warped": call(builtin.WarpPerspective(), s8, turn, size).astype("float32"),
    }


def conv_bias(x, kind, shape, result, bias="channels", z=None, **params):
    """`kind` and `shape` are the filter's."""
    sums = dtype.qint32(dtype.get_scale(x.dtype) * dtype.get_scale(kind))
    channels = shape[0] * (shape[1] if len(shape) == 5 else 1)
    offsets = constant(np.float32 if bias == "float" else sums, 1, channels, 1, 1)
    inputs = [x, constant(kind, *shape, spread=0.3), x.astype(sums) if bias == "full" else offsets]
    if z is not None:
        inputs.append(z)
    sparse = "GROUP" if len(shape) == 5 else "DENSE"
    op = builtin.ConvBias(dtype=result or sums, sparse=sparse, pad_h=1, pad_w=1, **params)
    return call(op, *inputs)


def quantized_products(x):
    s8, w8, y8 = dtype.qint8(0.0213), dtype.qint8(0.0071), dtype.qint8(0.041)
    u8, v8, r8 = dtype.quint8(0.02, 119), dtype.quint8(0.007, 140), dtype.quint8(0.04, 100)
    a, p, shortcut = x.astype(s8), x.astype(u8), F.cos(x).astype(dtype.qint8(0.009))
    dense, flat = (4, 4, 3, 3), {"dimA": 2, "dimB": 2}
    rows, unsigned_rows = a.reshape(-1, 14), p.reshape(-1, 14)
    plain = F.floor(F.sin(x) * 100).astype("int8")
    filters = mge.Tensor(rng.integers(-128, 128, dense, dtype=np.int8))
    return {
        "plain": conv_bias(a, w8, dense, y8),
        "relu": conv_bias(a, w8, (5, 4, 3, 2), y8, nonlineMode="RELU", stride_w=2),
        "h_swish": conv_bias(a, w8, dense, y8, nonlineMode="H_SWISH"),
        "flipped": conv_bias(a, w8, dense, y8, mode="CONVOLUTION"),
        "full_bias": conv_bias(a, w8, dense, y8, bias="full", nonlineMode="RELU"),
        "grouped": conv_bias(a, w8, (2, 3, 2, 3, 3), y8, dilate_h=2),
        "depthwise": conv_bias(a, w8, (4, 1, 1, 3, 3), y8, nonlineMode="RELU"),
        "z": conv_bias(a, w8, dense, y8, z=shortcut),
        "z_relu": conv_bias(a, w8, dense, y8, z=shortcut, nonlineMode="RELU"),
        "z_h_swish": conv_bias(a, w8, dense, y8, z=shortcut, nonlineMode="H_SWISH"),
        "sums": conv_bias(a, w8, dense, None).astype("float32"),
        "floats": conv_bias(a, w8, dense, np.float32, bias="float", nonlineMode="RELU"),
        "ties": conv_bias(x.astype(dtype.qint8(0.5)), dtype.qint8(0.25), dense, dtype.qint8(0.25)),
        "near_ties": conv_bias(
            x.astype(dtype.qint8(0.35)), dtype.qint8(0.1), dense, dtype.qint8(0.05)
        ),
        "asymmetric": conv_bias(p, v8, dense, r8),
        "asymmetric_relu": conv_bias(p, v8, (4, 1, 1, 3, 3), r8, nonlineMode="RELU"),
        "asymmetric_z": conv_bias(p, v8, dense, r8, z=p, nonlineMode="RELU"),
        "convolution": call(builtin.Convolution(), a, constant(s8, *dense)).astype("float32"),
        "integers": call(builtin.Convolution(pad_h=1), plain, filters),
        "transposed": call(
            builtin.ConvolutionBackwardData(dtype=y8, stride_h=2),
            constant(w8, 4, 3, 3, 2, spread=0.3),
            a,
        ),
        "matrix": call(builtin.MatrixMul(**flat), rows, constant(s8, 14, 5)).astype("float32"),
        "asymmetric_matrix": call(
            builtin.MatrixMul(transposeB=True, **flat), unsigned_rows, constant(u8, 5, 14)
        ).astype(r8),
        "batched": call(
            builtin.BatchedMatrixMul(dimA=3, dimB=3), a.reshape(-1, 7, 6), a.reshape(-1, 6, 7)
        ).astype("float32"),
    }


def nibbles(x):
    s4, w4, y4 = dtype.qint4(0.35), dtype.qint4(0.1), dtype.qint4(0.5)
    u4, v4, r4 = dtype.quint4(0.3, 7), dtype.quint4(0.1, 9), dtype.quint4(0.5, 3)
    a, p = x.astype(s4), x.astype(u4)
    dense = (4, 4, 3, 3)
    outputs = {
        "signed": conv_bias(a, w4, dense, y4),
        "signed_z": conv_bias(a, w4, dense, y4, z=a, nonlineMode="RELU"),
        "unsigned": conv_bias(p, v4, dense, r4, nonlineMode="RELU"),
        "mixed": conv_bias(p, w4, dense, r4),
        "widened": conv_bias(a, w4, dense, dtype.qint8(0.05)),
        "narrowed": conv_bias(x.astype(dtype.qint8(0.02)), dtype.qint8(0.007), dense, y4),
        **modes("ADD FUSE_ADD_RELU", y4, a, F.cos(x).astype(w4)),
        **modes("RELU H_SWISH", r4, p),
    }
    return {name: value.astype("float32") for name, value in outputs.items()}


def fake_quantization(x):
    ties = F.floor(x * 40) / 8
    scale, zero_point = mge.Tensor(np.float32([0.25])), mge.Tensor(np.float32([3]))
    scales = mge.Tensor(np.abs(normal(1, 4, 1, 1)) / 20 + 0.01)
    return {
        "fake_quant": call(builtin.FakeQuant(qmin=-20, qmax=31), ties, scale, zero_point),
        "per_channel": call(builtin.FakeQuant(qmin=0, qmax=255), x, scales, scales * 0 + 99),
        "tqt": call(builtin.TQT(qmin=-20, qmax=31), ties, scale - 2.25),
        "tqt_between": call(builtin.TQT(qmin=-127, qmax=127), x, scale - 5),
        "lsq": call(builtin.LSQ(qmin=-20, qmax=31), ties, scale, zero_point, scale),
    }


def write_network(name, network):
    images = [{"x": normal(1, 3, 64, 64)}, {"x": normal(3, 3, 40, 33)}]
    quantized = networks.to_int8(network, mge.Tensor(normal(2, 3, 64, 64)))
    steps = {"logits": dtype.get_scale(quantized.head.output_dtype)}
    write(f"{name}.int8", lambda x: {"logits": quantized(x)}, images, steps)


def main():
    maps = [{"x": normal(batch, 4, 7, 6)} for batch in (1, 2)]
    for function in (quantized_modes, conversions, fake_quantization):
        write(f"{function.__name__}.traced", function, maps, **AS_TRACED)
    for function in (quantized_products, nibbles):
        write(f"{function.__name__}.stored", function, maps, no_change_graph=True)
    write_network("resnet18", networks.resnet18((8, 12, 16, 20), 100))
    write_network("mobilenet_v2", networks.mobilenet_v2((8, 4, 8, 8, 12, 12, 16, 24, 32), 100, 3))
