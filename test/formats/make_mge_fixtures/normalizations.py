"""Normalizations."""

import megengine.functional as F
import numpy as np
from assembling import Assembler
from control import save_in_sequence
from dumping import AS_TRACED, normal, save, weight, write
from megengine.core._imperative_rt.core2 import apply
from megengine.core.ops import builtin


def normalizations(x):
    return {
        "layer": F.layer_norm(x, (7, 6), True, weight(7, 6), weight(7, 6)),
        "layer_plain": F.layer_norm(x, (6,), False, eps=0.1),
        "group": F.group_norm(x, 2, True, weight(4), weight(4), eps=0.01),
        "group_plain": F.group_norm(x, 1, False),
        "instance": F.instance_norm(x, True, weight(4), weight(4)),
        "general": F.general_norm(x, (1, 2), True, weight(4, 7), weight(4, 7), eps=0.01),
        "general_last": F.general_norm(x, 3, False),
        "general_apart": F.general_norm(x, (0, 2), False),
        "response": F.local_response_norm(x, 3, k=1.5, alpha=0.3, beta=0.6),
        "response_default": F.local_response_norm(x * 30),
        "softmax": F.softmax(x, 1),
    }


def statistics(x):
    """The outputs that MegEngine's functions drop."""
    scale, bias, mean = (weight(1, 4, 1, 1) for _ in range(3))
    outputs = {"batch": F.batch_norm(x, mean, F.exp(weight(1, 4, 1, 1)), scale, bias)}
    for name, norm in {
        "layer": builtin.LayerNorm(affine=False, eps=0.1, normalized_dim=2, normalized_size=42),
        "general": builtin.GeneralNorm(affine=False, axis_start=1, axis_end=3),
        "group": builtin.GroupNorm(affine=False, group=2, eps=0.1),
        "instance": builtin.InstanceNorm(affine=False, eps=0.1),
    }.items():
        _, outputs[f"{name}_mean"], outputs[f"{name}_spread"] = apply(norm, x)
    return outputs


def write_training(maps):
    """Tracing refuses BatchNorm in training mode."""
    training, by_element, by_channel = 0, 1, 2
    runs = [{**each, "scale": normal(1, 4, 1, 1)} for each in maps]
    model = Assembler()
    x, scale = model.inputs(runs[0])
    bias, mean, variance = (model.weight(np.exp(normal(1, 4, 1, 1))) for _ in range(3))
    full = [model.weight(normal(1, 4, 7, 6)) for _ in range(2)]
    plain = model.add("BatchNorm", [x, scale, bias], by_channel, training, outputs=4)
    running = model.add("BatchNorm", [x, bias, bias, mean, variance], by_channel, outputs=6)
    wide = model.add("BatchNorm", [x, *full], by_element, training, np.float64(0.1), outputs=4)
    outputs = {"y": plain[-1], "mean": plain[0], "spread": plain[1], "by_element": wide[-1]}
    files = model.dumped(**outputs, running=running[-1], running_spread=running[3])
    save("training.assembled", files, runs)


def write_running(runs):
    model = Assembler()
    (x,) = model.inputs(runs[0])
    weights = [model.weight(np.exp(normal(1, 4, 1, 1))) for _ in range(4)]
    by_channel, training = 2, 0
    mean, variance, *_, y = model.add(
        "BatchNorm", [x, *weights], by_channel, training, *np.float64([0.1, 0.25]), outputs=6
    )
    save_in_sequence("running.assembled", model.dumped(mean=mean, variance=variance, y=y), runs)


def main():
    maps = [{"x": normal(batch, 4, 7, 6)} for batch in (1, 2)]
    write("normalizations.traced", normalizations, maps, **AS_TRACED)
    write("statistics.traced", statistics, maps, **AS_TRACED)
    write_training([{"x": normal(batch, 4, 7, 6)} for batch in (2, 3)])
    write_running([{"x": normal(batch, 4, 2, 3)} for batch in (2, 1, 2)])
