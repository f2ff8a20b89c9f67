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


def main():
    cubes = [{"x": normal(batch, 3, 4)} for batch in (2, 3)]
    write("arithmetic.traced", arithmetic, [arithmetic_inputs(n) for n in (2, 3)], **AS_TRACED)
    write("powers.optimized", powers, cubes)
    write("reductions.traced", reductions, cubes, **AS_TRACED)
    (FOLDER / "unnamed.mge").write_bytes(dump(powers, cubes[0], keep_var_name=0))
