"""Recurrent cells and layers, and attention."""

import megengine as mge
import megengine.functional as F
import megengine.module as M
import numpy as np
from assembling import Assembler
from dumping import AS_TRACED, FOLDER, call, normal, weight, write
from megengine.core._imperative_rt.core2 import apply
from megengine.core.ops import builtin


def cells(x, h, c):
    def operands(rows):
        return x, weight(rows, 7), weight(rows), h, weight(rows, 5), weight(rows)

    outputs = dict(zip(("hidden", "cell", "gates"), apply(builtin.LSTMCell(), *operands(20), c)))
    for mode in ("identity", "relu", "tanh"):
        outputs[mode] = call(builtin.RNNCell(nonlineMode=mode), *operands(5))
    return outputs


LAYERS = {
    "tanh": lambda: M.RNN(7, 5),
    "relu": lambda: M.RNN(7, 3, 2, bias=False, bidirectional=True, nonlinearity="relu"),
    "identity": lambda: M.RNN(7, 4, batch_first=True, nonlinearity="identity"),
    "lstm": lambda: M.LSTM(7, 5, bias=False),
}


def recurrent():
    layers = {name: make() for name, make in LAYERS.items()}
    stack = M.LSTM(7, 5, 2, bidirectional=True)
    for layer in (*layers.values(), stack):
        layer.eval()

    def run(x, h, c, weights):
        outputs = {"given": call(builtin.RNN(hidden_size=5, nonlineMode="TANH"), x, h[:1], weights)}
        for name, layer in layers.items():
            outputs[name], last = layer(x)
            outputs[f"{name}_last"] = last[1] if name == "lstm" else last
        outputs["stack"], (outputs["stack_hidden"], outputs["stack_cell"]) = stack(x, (h, c))
        return outputs

    return run


def attention(x, memory, mask, padding):
    def attend(source, count, heads=2, biases=(), **options):
        weights = mge.Tensor(normal(count) / 3)
        options.update({f"{name}bias": True for name in biases}, training=False)
        return F.multi_head_attention(x, source, source, 8, heads, 0.0, 0.0, weights, **options)

    unprojected = {"qproj_size": 0, "kproj_size": 0, "vproj_size": 0}
    masked, weights = attend(memory, 240, biases="ko", attn_mask=mask, need_weights=True)
    return {
        "own": attend(x, 288, heads=4, biases="qkvo")[0],
        "masked": masked,
        "weights": weights,
        "padded": attend(memory, 224, key_padding_mask=padding)[0],
        "unprojected": attend(x, 128, **unprojected)[0],
        "unmixed": attend(memory, 160, heads=1, oproj_size=0)[0],
    }


def write_attention_options(arrays):
    """MegEngine makes a causal mask only with cuDNN, and dropout is random."""
    model = Assembler()
    x, memory, mask, _ = model.inputs(arrays)
    inputs = [x, memory, memory, model.weight(normal(224) / 3)]
    common = (2, 8, 6, 6, 8, 8, 8, 8, *[np.False_] * 4, np.float32(0.5), 0)
    causal, given = 1, 3

    def attend(kind=0, masks=(), training=False, dropout=(0, 0)):
        flags = np.array([False, True, False, training])
        params = (*common, kind, len(masks), *flags, np.uint64(0), *np.float32(dropout))
        return model.add("MultiHeadAttn", [*inputs, *masks], *params, outputs=4)

    plain = attend(dropout=(0.5, 0.5))
    file = model.finish(
        y=plain[0],
        weights=plain[1],
        causal=attend(causal)[0],
        masked=attend(given, [mask])[0],
        dropped_y=attend(training=True, dropout=(0, 0.5))[0],
        dropped_weights=attend(training=True, dropout=(0.75, 0))[1],
    )
    (FOLDER / "unrecorded.attention_v2.mge").write_bytes(file)


def main():
    steps = [{"x": normal(n, 7), "h": normal(n, 5), "c": normal(n, 5)} for n in (3, 2)]
    write("cells.traced", cells, steps, **AS_TRACED)
    series = [
        {"x": normal(length, n, 7), "h": normal(4, n, 5), "c": normal(4, n, 5)}
        | {"weights": normal(5, 14) / 3}
        for length, n in ((4, 3), (6, 2))
    ]
    write("recurrent.traced", recurrent(), series, **AS_TRACED)
    pairs = [
        {"x": normal(n, s, 8), "memory": normal(n, t, 6), "mask": normal(s, t)}
        | {"padding": normal(n, t)}
        for n, s, t in ((2, 5, 4), (3, 3, 7))
    ]
    write("attention.traced", attention, pairs, **AS_TRACED)
    write_attention_options(pairs[0])
    projected = M.LSTM(7, 5, proj_size=3)
    projected.eval()
    runs = [{"x": each["x"]} for each in series]
    write("projection.traced", lambda x: {"y": projected(x)[0]}, runs, **AS_TRACED)
