"""Inverses, singular value decompositions and cross products."""

import megengine.functional as F
import numpy as np
from assembling import Assembler
from dumping import AS_TRACED, FOLDER, normal, save, write


def linear_algebra(x, square):
    outputs = {"inverse": F.matinv(square), "dot": F.dot(x[0, 0], x[0, 1])}
    for name, matrix in {"tall": x, "wide": x.transpose(0, 2, 1)}.items():
        u, values, v = F.svd(matrix)
        # The signs of the vectors are arbitrary, but cancel in the product.
        outputs[f"{name}_u"], outputs[f"{name}_v"] = F.abs(u), F.abs(v)
        outputs[f"{name}_values"] = values
        outputs[f"{name}_product"] = F.matmul(u * F.expand_dims(values, 1), v)
    return outputs


def write_values(runs):
    """MegEngine's own function always wants the vectors."""
    model = Assembler()
    values = model.add("SVD", model.inputs(runs[0]), np.False_, np.False_)
    save("singular_values.assembled", model.dumped(values=values), runs)


def write_cross():
    """It is newer than MegEngine 1.13.0."""
    model = Assembler()
    factors = model.inputs({"a": normal(3, 4, 2), "b": normal(4, 2, 3)})
    y = model.add("Cross", factors, np.int32(0), np.int32(-1), np.int32(1))
    (FOLDER / "unrecorded.cross_v2.mge").write_bytes(model.finish(y=y))


def main():
    runs = [
        {"x": normal(*shape), "square": normal(2, size, size) + 3 * np.eye(size, dtype=np.float32)}
        for shape, size in (((2, 5, 3), 4), ((1, 6, 4), 3))
    ]
    write("linear_algebra.traced", linear_algebra, runs, **AS_TRACED)
    write_values([{"x": run["x"]} for run in runs])
    write_cross()
