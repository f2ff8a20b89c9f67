"""Times loading and planning of long and wide graphs, at two sizes.

PYTHONPATH=dist/python python -m bench.scaling
"""

from __future__ import annotations

import time
from collections.abc import Iterable

import numpy as np
import relite
from onnx import NodeProto, TensorProto, helper

SIZES = (10_000, 100_000)
REPEATS = 3


def _model(nodes: list[NodeProto], inputs: Iterable[str], outputs: Iterable[str]) -> bytes:
    given, made = (
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, [None]) for name in names]
        for names in (inputs, outputs)
    )
    graph = helper.make_graph(nodes, "graph", given, made)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)])
    return bytes(model.SerializeToString())


def chain(count: int) -> bytes:
    """Each node reads the one before it, and every third one the input too."""
    nodes = []
    for i in range(count):
        kind = ("Add", "Tanh", "Neg")[i % 3]
        inputs = [f"v{i}", "v0"] if kind == "Add" else [f"v{i}"]
        nodes.append(helper.make_node(kind, inputs, [f"v{i + 1}"]))
    return _model(nodes, ["v0"], [f"v{count}"])


def fan(count: int) -> bytes:
    """All nodes read one input, and one Concat joins them."""
    names = [f"v{i}" for i in range(count)]
    nodes = [helper.make_node("Neg", ["x"], [name]) for name in names]
    return _model([*nodes, helper.make_node("Concat", names, ["y"], axis=0)], ["x"], ["y"])


def ports(count: int) -> bytes:
    """Each node has an input and an output of its own."""
    inputs, outputs = ([f"{side}{i}" for i in range(count)] for side in "xy")
    nodes = [helper.make_node("Neg", [x], [y]) for x, y in zip(inputs, outputs)]
    return _model(nodes, inputs, outputs)


def seconds(contents: bytes) -> tuple[float, float]:
    """To load, and to plan."""
    start = time.perf_counter()
    model = relite.Model(contents, threads=1)
    loaded = time.perf_counter()
    inputs = {spec.name: np.ones(8, np.float32) for spec in model.inputs}
    ready = time.perf_counter()
    model.cpu_nodes(inputs)
    return loaded - start, time.perf_counter() - ready


def main() -> None:
    print("| Graph | Nodes | Load, ms | Plan, ms |\n| --- | --- | --- | --- |")
    for make in (chain, fan, ports):
        for size in SIZES:
            contents = make(size)
            load, plan = np.min([seconds(contents) for _ in range(REPEATS)], axis=0) * 1000
            print(f"| {make.__name__} | {size:,} | {load:.0f} | {plan:.0f} |", flush=True)


if __name__ == "__main__":
    main()
