"""Step: as `interop`, but Relite loads NVIDIA's libraries before PyTorch is imported."""

import sys

import numpy as np
import relite

if __name__ == "__main__":
    ones = np.ones((8, 8, 8, 8), np.float32)
    relite.ops.run("Conv", ones, ones, device="cuda")
    relite.ops.run("MatMul", ones, ones, device="cuda")

    from gpu_check import interop

    interop.main(*sys.argv[1:])
