"""Conditional execution, state, and the other operators that only an assembled file can hold."""

import itertools
import tempfile

import megenginelite
import numpy as np
from assembling import DTYPES, Assembler
from dumping import FOLDER, normal, rng, save

CASE, CASE_FALLBACK, PIECEWISE = range(3)
EXACT_ONE, EXACT_ONE_SAME_SHAPE, SUM, SUM_COND_OUT = range(4)
ADD, EXP, MUL, NEGATE, SIN = 16, 6, 21, 11, 13


def results_in_sequence(model, runs, _):
    """One network does all the runs. It is Lite's, since GraphInference hangs on branches."""
    network, arrays = megenginelite.LiteNetwork(), {}
    with tempfile.NamedTemporaryFile() as file:
        file.write(model)
        file.flush()
        network.load(file.name)
    for index, inputs in enumerate(runs):
        for name, value in inputs.items():
            tensor = network.get_io_tensor(name)
            tensor.layout = megenginelite.LiteLayout(value.shape, value.dtype.name)
            tensor.set_data_by_copy(value)
            arrays[f"{index}/in/{name}"] = value
        network.forward()
        network.wait()
        for name in network.get_all_output_name():
            arrays[f"{index}/out/{name}"] = network.get_io_tensor(name).to_numpy().copy()
    return arrays


def save_in_sequence(name, models, runs):
    save(name, models, runs, compute=results_in_sequence)


class Branches(Assembler):
    def tokens(self, mode, value, *keys):
        keys = [self.weight(np.array([key])) for key in keys]
        return self.add("CondExecPred", [*keys, value], mode, outputs=len(keys) + (mode != CASE))

    def under(self, token, x, mode):
        return self.add("Elemwise", [self.add("CondExecMark", [x, token])], mode)

    def merge(self, mode, *inputs, outputs=1):
        return self.add("CondExecMerge", inputs, outputs, mode, outputs=outputs)


def write_branches():
    cases = itertools.product(np.float32([-2, 0.99995, 1.5, 3]), range(3))
    runs = [{"x": normal(2 + k, 3), "p": np.float32([p]), "k": np.int32([k])} for p, k in cases]
    model = Branches()
    x, p, k = model.inputs(runs[0])
    shape = model.add("GetVarShape", [x])
    low, middle, high = model.tokens(PIECEWISE, p, np.float32(1), np.float32(3))
    zero, one, other = model.tokens(CASE_FALLBACK, k, np.int32(0), np.int32(1))
    near_one, three = model.tokens(CASE, p, np.float32(1), np.float32(3))
    sine, exp, negated = (
        model.under(*each) for each in [(low, x, SIN), (middle, x, EXP), (high, x, NEGATE)]
    )
    outputs = {"piecewise": model.merge(EXACT_ONE_SAME_SHAPE, sine, exp, negated)}

    # Two outputs, whose shapes depend on the branch.
    marked = [
        model.add("CondExecMark", [*values, token], outputs=2)
        for values, token in [((x, p), zero), ((x, x), one), ((x, p), other)]
    ]
    marked[2][0] = model.add("Elemwise", marked[2], MUL)
    outputs["first"], outputs["second"] = model.merge(
        EXACT_ONE, *itertools.chain(*marked), outputs=2
    )

    terms = [model.under(near_one, x, SIN), model.under(three, x, EXP), model.under(one, x, NEGATE)]
    outputs["sum"] = model.merge(SUM, *terms, shape)
    either = model.add("CondExecPredLogical", [low, high], 0)
    outputs["conditional_sum"] = model.merge(
        SUM, model.merge(SUM_COND_OUT, sine, negated, either), shape
    )
    for mode, name in enumerate(["or", "and", "xor", "nor", "nand", "xnor"]):
        token = model.add("CondExecPredLogical", [middle, one], mode)
        outputs[name] = model.merge(SUM, model.under(token, x, SIN), shape)

    inner = model.tokens(CASE_FALLBACK, model.add("CondExecMark", [k, middle]), np.int32(2))
    inside = [model.under(inner[0], exp, SIN), model.under(inner[1], exp, NEGATE)]
    outputs["nested"] = model.merge(EXACT_ONE, sine, model.merge(EXACT_ONE, *inside), negated)
    save_in_sequence("branches.assembled", model.dumped(**outputs), runs)


def write_guarded():
    """The index is out of range in the runs that do not use it."""
    runs = [{"x": normal(2, 3), "at": np.int32([2, at]), "k": np.int32([at])} for at in (1, 7)]
    model = Branches()
    x, at, k = model.inputs(runs[0])
    inside, outside = model.tokens(PIECEWISE, k, np.int32(3))
    picked = model.add("IndexingOneHot", model.add("CondExecMark", [x, at, inside], outputs=2), 1)
    save_in_sequence(
        "guarded.assembled",
        model.dumped(y=model.merge(EXACT_ONE, picked, model.under(outside, x, SIN))),
        runs,
    )


def scalar(value):
    return bytes([DTYPES[value.dtype.name]]) + value.tobytes()


def write_state():
    runs = [{"x": normal(rows, 3), "n": np.int32([rows])} for rows in (2, 1, 2)]
    model = Assembler()
    x, n = model.inputs(runs[0])
    mean, count = model.weight(normal(2, 3)), model.weight(np.int32([5]))
    before = model.add("Elemwise", [mean, x], MUL)
    once = model.add("AddUpdate", [mean, x], *map(scalar, np.float32([0.9, 0.1, 0])))
    twice = model.add("AddUpdate", [once, before], *map(scalar, np.float32([1, -0.5, 0.25])))
    counted = model.add("AddUpdate", [count, n], *map(scalar, np.int32([2, 3, -1])))
    files = model.dumped(before=before, mean=twice, count=counted)
    save_in_sequence("state.assembled", files, runs)


def write_others():
    runs = [
        {"x": normal(n, 5), "mask": np.floor(normal(n, 5)) + 0.01, "error": np.float32([0.01 * n])}
        for n in (2, 3)
    ]
    for run in runs:
        run["whole"] = rng.integers(-1, 3, run["x"].shape, dtype=np.int32)
    model = Assembler()
    x, mask, error, whole = model.inputs(runs[0])
    outputs = {}
    for mode, name in enumerate(["eq", "neq", "lt", "leq", "gt", "geq"]):
        taken = model.add("CondTake", [x, mask], mode, np.float32(0), np.float32(0.1), outputs=2)
        outputs[name], outputs[f"{name}_at"] = taken
        outputs[f"{name}_whole"] = model.add(
            "CondTake", [x, whole], mode, np.float32(1.5), outputs=2
        )[0]
    y = model.add("AssertEqual", [x, mask, error], np.float32(0.05))
    for name in ("MarkDynamicVar", "MarkNoBroadcastElemwise"):
        y = model.add(name, [y])
    y = model.add("Sleep", [y], np.uint8(0), np.uint8(1), np.float64(0.001))
    kept = model.add("PersistentOutputStorage", [model.weight(normal(5))])
    outputs["same"] = model.add("Elemwise", [y, kept], ADD)
    save("others.assembled", model.dumped(**outputs), runs)


def write_unrecorded():
    """MegEngine 1.13.0 is too old for some of these, and gives no results for the rest."""
    model = Assembler()
    x, mask = model.inputs({"x": normal(2, 3), "mask": np.ones((2, 3), bool)})
    file = model.finish(
        non_zero=model.add("NonZero", [mask]),
        where=model.add("Where", [mask, x, model.add("Elemwise", [x], NEGATE)]),
        exponential=model.add("ExponentialRNG", [x]),
        replacing=model.add("MultinomialRNG", [x], np.uint64(0), np.uint64(4), np.uint8(1)),
        distinct=model.add("MultinomialRNG", [x], np.uint64(0), np.uint64(2)),
    )
    (FOLDER / "unrecorded.newer_v2.mge").write_bytes(file)

    model = Branches()
    x, k = model.inputs({"x": normal(2, 3), "k": np.int32([0])})
    zero, one = model.tokens(CASE, k, np.int32(0), np.int32(1))
    sine = model.under(zero, x, SIN)
    file = model.finish(sine=sine, merged=model.merge(EXACT_ONE, sine, model.under(one, x, EXP)))
    (FOLDER / "unrecorded.branches_v2.mge").write_bytes(file)

    model = Assembler()
    (y,) = model.inputs({"x": normal(2, 3)})
    for name in ("TensorRTRuntimeOpr", "ExternCOprRunner", "CustomOpNode", "CheckNonFinite"):
        y = model.add(name, [y])
    (FOLDER / "refused.vendors_v2.mge").write_bytes(model.finish(y=y))


def main():
    write_branches()
    write_guarded()
    write_state()
    write_others()
    write_unrecorded()
