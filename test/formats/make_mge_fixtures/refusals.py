"""Models that Relite refuses."""

import megengine.functional as F
from dumping import AS_TRACED, normal, write_refused
from megengine.autodiff import GradManager


def training(x):
    """Gradients, of which inference has no need."""
    with GradManager().attach([x]) as manager:
        y = F.softmax(F.pad(F.softmax(x, 1), ((1, 1),)), 2)
        manager.backward(y, F.cos(y.detach()))
    return {"gradient": x.grad, "sine": F.sin(x.detach())}


def main():
    write_refused("operators", training, {"x": normal(1, 4, 3)}, **AS_TRACED)
