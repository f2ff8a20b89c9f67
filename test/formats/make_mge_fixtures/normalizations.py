"""Normalizations."""

import megengine.functional as F
from dumping import AS_TRACED, normal, weight, write


def normalizations(x):
    return {
        "layer": F.layer_norm(x, (7, 6), True, weight(7, 6), weight(7, 6)),
        "layer_plain": F.layer_norm(x, (6,), False, eps=0.1),
        "group": F.group_norm(x, 2, True, weight(4), weight(4), eps=0.01),
        "group_plain": F.group_norm(x, 1, False),
        "instance": F.instance_norm(x, True, weight(4), weight(4)),
    }


def main():
    maps = [{"x": normal(batch, 4, 7, 6)} for batch in (1, 2)]
    write("normalizations.traced", normalizations, maps, **AS_TRACED)
