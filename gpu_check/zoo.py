"""Step: one zoo model on the GPU against the CPU. Usage: MODEL IMAGE_SIZE"""

from __future__ import annotations

import sys
from typing import Any

import numpy as np
import relite
import torch

from gpu_check.findings import REDUCED_TOLERANCE, check
from gpu_check.generate import INPUT, OUTPUT
from gpu_check.subject import Subject, run

# A shape's first run is planned, a later one recorded, and the rest replayed.
REPEATS = 4


def require_no_cpu_node(model: relite.Model, data: Any) -> None:
    if nodes := model.cpu_nodes({INPUT: data}):
        raise AssertionError(f"{len(nodes)} node(s) run on the CPU, first {nodes[0]}")


def check_float32(subject: Subject) -> None:
    model = subject.on_gpu()
    with check("the CPU matches PyTorch") as result:
        data, expected = subject.sample()
        result.close(expected, subject.network(torch.from_numpy(data)).numpy())
    for batch in (1, 3):
        with check(f"no CPU node at batch {batch}"):
            require_no_cpu_node(model, subject.sample(batch)[0])
        with check(f"repeated runs at batch {batch}") as result:
            for _ in range(REPEATS):
                data, expected = subject.sample(batch)
                result.close(run(model, data), expected)
    with check("changing device pointers") as result:
        samples = [subject.sample() for _ in range(REPEATS)]
        # All stay alive, so that no two share an address.
        inputs = [relite.to_device(data) for data, _ in samples]
        outputs = [run(model, data) for data in inputs]
        for output, (_, expected) in zip(outputs, samples):
            result.close(output.numpy(), expected)
        run(model, inputs[0], out={OUTPUT: outputs[-1]})
        result.close(outputs[-1].numpy(), samples[0][1])


def check_reduced(subject: Subject) -> None:
    data, expected = subject.sample()
    for precision in ("tf32", "f16"):
        with check(f"{precision} arithmetic") as result:
            actual = run(subject.on_gpu(precision=precision), data)
            result.close(actual, expected, REDUCED_TOLERANCE)
    with check("a float16 model") as result:
        model = relite.Model(subject.to_onnx("float16"), device="cuda")
        halves = data.astype(np.float16) if data.dtype == np.float32 else data
        require_no_cpu_node(model, halves)
        result.close(run(model, halves).astype(np.float32), expected, REDUCED_TOLERANCE)


if __name__ == "__main__":
    generated = Subject(sys.argv[1], int(sys.argv[2]))
    check_float32(generated)
    check_reduced(generated)
