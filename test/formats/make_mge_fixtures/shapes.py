"""Shapes, layouts and slices."""

import megengine.functional as F
import numpy as np
from dumping import AS_TRACED, call, normal, write
from megengine.core.ops import builtin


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


def main():
    indexed = [{"x": normal(batch, 4, 3, 5), "at": np.int32([2, -1, 0])} for batch in (2, 1)]
    write("shapes.traced", shapes, indexed, **AS_TRACED)
