"""Step: one model at batch 1, in Relite and in PyTorch. Usage: MODEL IMAGE_SIZE"""

from __future__ import annotations

import copy
import functools
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import torch
from torch.fx.experimental.optimization import fuse

from bench.tensors import TOLERANCE
from gpu_check.findings import REDUCED_TOLERANCE, check, report
from gpu_check.generate import OUTPUT
from gpu_check.subject import Subject, require_pytorch_cuda, run

WARM_UP_RUNS, RUNS, ROUNDS = 10, 48, 7

Call = Callable[[], Any]


def milliseconds(call: Call) -> float:
    """The median over rounds of the wall time per run, with a round's runs back to back."""
    for _ in range(WARM_UP_RUNS):
        call()
    rounds = []
    for _ in range(ROUNDS):
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(RUNS):
            call()
        torch.cuda.synchronize()
        rounds.append(1e3 * (time.perf_counter() - start) / RUNS)
    return statistics.median(rounds)


def as_cuda_graph(eager: Call) -> Call:
    eager()  # cuDNN's search cannot be recorded.
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        output = eager()

    # The graph reads the weights and the input, which live as long as `eager` does.
    def replay(_keep_alive: Call = eager) -> Any:
        graph.replay()
        return output

    return replay


def relite_calls(subject: Subject, data: Any, precision: str, tune: bool) -> list[Call]:
    model = subject.on_gpu(precision=precision, tune=tune)
    options = {"stream": torch.cuda.current_stream()}
    options["out"] = {OUTPUT: torch.from_dlpack(run(model, data, **options))}
    return [functools.partial(run, model, data, **options)]


def pytorch_calls(subject: Subject, data: Any, precision: str, graphs: bool) -> list[Call]:
    """One for each memory layout."""
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = precision == "tf32"
    # Relite's file has its batch norms folded, so PyTorch's network does too.
    folded = fuse(subject.network) if data.ndim == 4 else subject.network
    calls: list[Call] = []
    layouts = [torch.contiguous_format] + ([torch.channels_last] if data.ndim == 4 else [])
    for layout in layouts:
        network = copy.deepcopy(folded).to("cuda", memory_format=layout)
        eager = functools.partial(network, data.contiguous(memory_format=layout))
        calls.append(as_cuda_graph(eager) if graphs else eager)
    return calls


# By the names of summary.CONTENDERS.
CONTENDERS: dict[str, Callable[..., list[Call]]] = {
    "Relite": functools.partial(relite_calls, tune=False),
    "PyTorch graphs": functools.partial(pytorch_calls, graphs=True),
    "PyTorch eager": functools.partial(pytorch_calls, graphs=False),
    "Relite tuned": functools.partial(relite_calls, tune=True),
}


def main(name: str, image_size: str) -> None:
    require_pytorch_cuda()
    report(card=torch.cuda.get_device_name(), pytorch=str(torch.__version__))
    subject = Subject(name, int(image_size))
    array, expected = subject.sample()
    with torch.no_grad(), torch.cuda.stream(torch.cuda.Stream()):
        data = torch.from_numpy(array).cuda()
        for precision, tolerance in [("f32", TOLERANCE), ("tf32", REDUCED_TOLERANCE)]:
            for contender, make_calls in CONTENDERS.items():
                with check(f"{contender} at {precision}") as result:
                    calls = make_calls(subject, data, precision)
                    best = min(map(milliseconds, calls))
                    for call in calls:  # A time counts only for the right result.
                        result.close(call().cpu().numpy(), expected, tolerance)
                    report(model=name, precision=precision, contender=contender, ms=best)


if __name__ == "__main__":
    main(*sys.argv[1:])
