"""Element-wise modes, conversions and reductions."""

import megengine as mge
import megengine.functional as F
import numpy as np
from dumping import AS_TRACED, FOLDER, call, dump, elemwise, normal, rng, write
from megengine.core.ops import builtin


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


def rare_modes(x, y, z, i, j, special):
    unit, above_one = F.sin(x) * 0.999, F.abs(x) + 1.1
    tail = F.exp(-F.abs(x) * 8) * 1.9
    large = i * 234567891
    short, byte = large.astype("int16"), large.astype("int8")
    gradients = "ABS SIGMOID TANH FAST_TANH H_SWISH SILU GELU ASINH SOFTPLUS RELU6 HSIGMOID"
    return {
        **modes("f", "EXPM1 SINH COSH ASINH ERFC SOFTPLUS LOGSIGMOID", x),
        **modes("f", "ASIN ACOS ATANH LOG1P ERFINV", unit),
        **modes("f", "ACOSH", above_one),
        **modes("f", "ERFCINV", tail),
        **modes("f", "ATAN2 LOG_SUM_EXP " + " ".join(f"{m}_GRAD" for m in gradients.split()), x, y),
        **modes("f", "ACOSH_GRAD", above_one, y),
        **modes("f", "ATANH_GRAD", unit, y),
        **modes("f", "PRELU_GRAD", x, y, z),
        **modes("special", "SIGN RELU", special),
        **modes("i", "RELU6 SIGN SQUARE", i),
        **modes("i", "ABS_GRAD SIGMOID_GRAD TANH_GRAD SWITCH_GT0 PRELU FUSE_ADD_RELU", i, j),
        **modes("i", "SHL SHR", i, F.abs(j)),
        **modes("i", "FUSE_MUL_ADD3 COND_LEQ_MOV COND_LT_MOV", i, j, i),
        **modes("i", "CLIP", i, -F.abs(j), F.abs(j)),
        **modes("i", "RMULH", large, large * j),
        **modes("short", "RMULH", short, (large * j).astype("int16")),
        **modes("byte", "RMULH ADD MUL", byte, (j * 32).astype("int8")),
        **modes("unsigned", "RMULH SUB", byte.astype("uint8"), short.astype("uint8")),
        **modes("b", "LT LEQ EQ", x > 0, y > 0),
    }


def mixed_types(x):
    def mixed(mode, dtype, *inputs):
        return call(builtin.ElemwiseMultiType(mode=mode, dtype=dtype), *inputs)

    def per_channel(dtype, *values):
        return mge.Tensor(np.array(values, dtype).reshape(1, -1, 1))

    def one(dtype, value):
        return mge.Tensor(np.array([value], dtype))

    wide = (x * 3000).astype("int32")
    short, byte = wide.astype("int16"), wide.astype("uint8")
    scale, bias = per_channel("float32", 0.5, -0.03125, 2), per_channel("float32", 0, 1.5, -3)
    bounds = one("int8", 4), one("int8", -100), one("int8", 90)
    counts = per_channel("int32", 3, -70, 1000)
    requantize = "FUSE_ADD_RMULH_ROUND_SHR_SATURATE_"
    return {
        "integers": mixed("FUSE_MUL_ADD3_INT16x32x32x32", "int32", short, counts, counts),
        "to_byte": mixed("FUSE_MUL_ADD3_IXxF32xF32xI8", "int8", byte.astype("int8"), scale, bias),
        "of_short": mixed("FUSE_MUL_ADD3_INT16xF32xF32xF32", "float32", short, scale, bias),
        "of_byte": mixed("FUSE_MUL_ADD3_UINT8xF32xF32xF32", "float32", byte, scale, bias),
        "product": mixed("MUL_INT16xF32xF32", "float32", short, scale),
        "shifted": mixed("ROUND_SHR_SATURATE_IXxI8xI8", "int8", wide, one("int8", 5)),
        "shifted_short": mixed("ROUND_SHR_SATURATE_IXxI8xI16", "int16", wide * 25, one("int8", 1)),
        "requantized": mixed(
            requantize + "INT32x32x32x8", "int8", wide, counts, one("int32", 1234567890), *bounds
        ),
        "requantized_short": mixed(
            requantize + "INT16x16x16x8",
            "int8",
            short,
            counts.astype("int16"),
            one("int16", 12345),
            *bounds,
        ),
        **{
            f"integer_{mode}": call(builtin.Reduce(mode=mode, axis=1), wide)
            for mode in ("SUM", "SUM_SQR", "PRODUCT", "MIN", "MAX", "MEAN")
        },
        "byte_sum": call(builtin.Reduce(mode="SUM", axis=2), byte),
        "byte_mean": call(builtin.Reduce(mode="MEAN", axis=2), byte),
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


def extremes(x, y):
    """With a NaN, the order of the operands in the file decides."""
    return {
        **modes("xy", "MAX MIN", x, y),
        **modes("yx", "MAX MIN", y, x),
        **modes("computed", "MAX MIN", -y, x),
        **modes("half", "MAX MIN", x.astype("float16"), y.astype("float16")),
        **modes("scalar", "MAX MIN", x, mge.Tensor(0.5)),
        **modes("scalar_first", "MAX MIN", mge.Tensor(0.25), y),
        **modes("vector", "MAX MIN", x, mge.Tensor([0.5, np.nan, 0.5, np.nan])),
    }


def crossed_bounds(x, low, high):
    return {
        **modes("f", "CLIP", x, low, high),
        **modes("i", "CLIP", *(each.astype("int32") for each in (x, low, high))),
        **modes("half", "CLIP", *(each.astype("float16") for each in (x, low, high))),
        **modes("constant", "CLIP", x, mge.Tensor(1.0), mge.Tensor(-1.0)),
        **modes("ordered", "CLIP", x, mge.Tensor(-1.0), mge.Tensor(1.0)),
    }


def main():
    cubes = [{"x": normal(batch, 3, 4)} for batch in (2, 3)]
    write("arithmetic.traced", arithmetic, [arithmetic_inputs(n) for n in (2, 3)], **AS_TRACED)
    write("powers.optimized", powers, cubes)
    write("reductions.traced", reductions, cubes, **AS_TRACED)
    (FOLDER / "unnamed.mge").write_bytes(dump(powers, cubes[0], keep_var_name=0))
    write("modes.traced", rare_modes, [arithmetic_inputs(n) for n in (2, 3)], **AS_TRACED)
    write("mixed.traced", mixed_types, cubes, **AS_TRACED)
    x, y = np.float32([np.nan, 1, -2, np.nan]), np.float32([1, np.nan, 3, np.nan])
    write("extremes.traced", extremes, [{"x": x, "y": y}, {"x": y, "y": x}], **AS_TRACED)
    write("extremes.optimized", extremes, [{"x": x, "y": y}, {"x": y, "y": x}])
    runs = [{name: 3 * normal(n, 19) for name in ("x", "low", "high")} for n in (2, 3)]
    write("crossed.traced", crossed_bounds, runs, **AS_TRACED)
