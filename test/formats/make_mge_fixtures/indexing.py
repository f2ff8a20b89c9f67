"""Reading and writing by indices and masks, padding, and generators."""

import megengine as mge
import megengine.functional as F
import numpy as np
from dumping import AS_TRACED, CONTAINERS, FOLDER, call, dump, normal, rng, write
from megengine.core._imperative_rt.core2 import apply
from megengine.core.ops import builtin


def by_index(*axes):
    return [(axis, False, False, False, True) for axis in axes]


def ints(*values):
    return mge.Tensor(np.int32(values))


def all_forms(name, pattern, items, x, *indices):
    """What an operator reads, and what its siblings make of x with other values there."""
    read = call(getattr(builtin, pattern.format(""))(items), x, *indices)
    forms = {name: read}
    for form in ("Set", "Incr"):
        operator = getattr(builtin, pattern.format(form))(items)
        forms[f"{name}_{form}"] = call(operator, x, F.cos(read), *indices)
    return forms


def selections(x, at, grid, rows):
    joint, mesh = "Indexing{}MultiAxisVec", "{}MeshIndexing"
    backward = [(3, False, False, True, False)]
    return {
        **all_forms("one_axis", joint, by_index(2), x, grid),
        **all_forms("neighbours", joint, by_index(2, 1), x, at, grid),
        **all_forms("apart", joint, by_index(3, 1), x, grid, at),
        **all_forms("sliced", joint, backward + by_index(2, 1), x, ints(-2), at, at),
        **all_forms("mesh", mesh, by_index(3, 1), x, at, grid[:, 0]),
        **all_forms("mesh_sliced", mesh, backward + by_index(1), x, ints(2), at),
        **all_forms("batched", "Batched{}MeshIndexing", by_index(3, 2), x, rows, rows[:, :1]),
        **all_forms("batched_one", "Batched{}MeshIndexing", by_index(1), x, rows),
    }


def assigned(x, key, value):
    y = F.neg(x)
    y[key] = value
    return y


def assignments(x, at, grid, rows):
    s = np.s_
    window = [(3, True, True, False, False), (1, False, False, False, True)]
    hot = F.abs(x[:, 0] * 10).astype("int32") % 3
    vector = x[0, 0, 0]
    return {
        "slices": assigned(x, s[:, 1:, ::-2, 1:3], F.sin(x[:, 1:, :2, :2])),
        "scalar": assigned(x, s[:, :, 1:], 2.5),
        "index": assigned(x, s[:, -1, :, 1:], vector[1:]),
        "index_input": assigned(x, s[:, at[0]], x[:, 0]),
        "element": assigned(x, s[0, 1, -1, 2], 7.0),
        "whole": assigned(vector, s[:], 3.0),
        "integers": assigned(grid, s[1:, 0], 9),
        "added": call(builtin.IncrSubtensor(window), x, x[:, 0, :, :2], ints(1), ints(3), at[1]),
        "added_slice": call(builtin.IncrSubtensor(window[:1]), x, x[..., :2], ints(1), ints(3)),
        "one_hot": F.indexing_one_hot(x, hot, axis=1, keepdims=True),
        "set_one_hot": call(builtin.IndexingSetOneHot(axis=1, ndim=4), x, hot, F.sin(x[:, :1])),
        "encoded": F.one_hot(rows, 4),
        "gather": F.gather(x[:, 0, 0], 1, rows),
        "masked": x[x > 0.5],
        "nothing": x[x > 100],
        **dict(zip(("taken", "taken_at"), F.cond_take(x < 0, x))),
        "filled": call(builtin.MaskedFill(value=1.5), x, x > 0),
        "filled_rows": call(builtin.MaskedFill(value=-2), x, x[:, :, 0, 0] > 0),
    }


def arrangements(x, count):
    amounts = ((0, 0), (2, 1), (0, 3))
    return {
        **{mode: F.pad(x, amounts, mode) for mode in ("reflect", "replicate")},
        "constant": F.pad(x, ((1, 0), (0, 2)), "constant", 1.5),
        "padded_integers": F.pad((x * 9).astype("int32"), amounts, "constant", -3),
        **{f"diagonal_{k}": F.diag(x[0], k) for k in (0, 2, -1)},
        **{f"square_{k}": F.diag(x[:, 0, 0], k) for k in (0, 1, -2)},
        **{
            f"sum_{axis}": call(builtin.Cumsum(axis, exclusive, reverse), x)
            for axis, exclusive, reverse in [(0, True, False), (1, False, True), (2, True, True)]
        },
        "running_count": F.cumsum((x > 0).astype("int32"), 1),
        "linspace": F.linspace(x.min(), x.max(), count, device="xpux"),
        "open": call(builtin.Linspace(False, comp_node="xpux"), x.min(), ints(3), count),
        "arange": F.arange(1, count + 4, 2, device="xpux"),
        "eye": call(builtin.Eye(1, "float32", "xpux"), F.concat([count, ints(3)])),
        "square_eye": call(builtin.Eye(-1, "int32", "xpux"), count),
        "tile": F.tile(x, (2, 1, 2)),
        "repeat": F.repeat(x, 2, axis=1),
        "roll": F.roll(x, 1, axis=2),
        "full": F.full_like(x, 2.5),
    }


def draws(x):
    shape = call(builtin.GetVarShape(), x)
    shuffled, order = apply(builtin.ShuffleRNG(seed=1), x)
    return {
        "uniform": call(builtin.UniformRNG(seed=1), shape),
        "gaussian": call(builtin.GaussianRNG(seed=1, mean=2, std=3), shape),
        "gamma": call(builtin.GammaRNG(seed=1), x, x + 1),
        "beta": call(builtin.BetaRNG(seed=1), x, x + 1),
        "poisson": call(builtin.PoissonRNG(seed=1), x),
        "permutation": call(builtin.PermutationRNG(seed=1), shape),
        "shuffled": shuffled,
        "order": order,
        "dropout": call(builtin.Dropout(drop_prob=0.25, seed=1), x),
    }


def indexed(batch):
    return {
        "x": normal(batch, 3, 4, 5),
        "at": np.int32([2, -2, 0]),
        "grid": np.int32([[1], [-1], [1]]),
        "rows": rng.integers(0, 3, (batch, 2), dtype=np.int32),
    }


def main():
    mge.random.seed(1)
    for function in (selections, assignments):
        write(f"{function.__name__}.traced", function, [indexed(1), indexed(2)], **AS_TRACED)
    runs = [{"x": normal(batch, 3, 4), "count": np.int32([n])} for batch, n in [(2, 5), (3, 1)]]
    write("arrangements.traced", arrangements, runs, **AS_TRACED)
    for container, choice in CONTAINERS.items():
        file = dump(draws, {"x": np.ones(4, np.float32)}, **choice, **AS_TRACED)
        (FOLDER / f"unrecorded.draws_{container}.mge").write_bytes(file)
