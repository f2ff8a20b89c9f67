"""Has MegEngine write the models in cases/, each with test cases in it.

$(toolchain/ensure_env.sh toolchain/envs/megengine.yml)/bin/python test/cli/make_fixtures.py

test_load_and_run.py finds the weights and the last case's input by their values.
"""

import tempfile
from pathlib import Path

import megengine as mge
import megengine.functional as F
import numpy as np
from megengine.core.tensor.megbrain_graph import Graph

FOLDER = Path(__file__).parent / "cases"
WEIGHTS = np.arange(1, 13, dtype=np.float32).reshape(3, 4) / 16
rng = np.random.default_rng(0)
# The model declares x first, and its cases store bias first.
CASES = [
    {"x": x.astype(np.float32), "bias": rng.standard_normal((1, 4), np.float32)}
    for x in (rng.standard_normal((2, 3)), rng.standard_normal((5, 3)), np.array([[7, 8, 9]]))
]


def wait_between_runs():
    """MegEngine 1.13.0 starts a second case without waiting for the first, and then asserts."""
    execute = Graph.execute

    def execute_when_idle(graph):
        if graph._future is not None:
            graph.wait()
        execute(graph)

    Graph.execute = execute_when_idle


def dump(name, **options):
    weights = mge.Tensor(WEIGHTS)

    @mge.jit.trace(symbolic=True, capture_as_const=True)
    def network(x, bias):
        scores = F.matmul(x, weights) + bias
        return scores, F.argmax(scores, axis=1)

    network(*map(mge.Tensor, CASES[0].values()))
    with tempfile.TemporaryDirectory() as scratch:
        specs = []
        for index, case in enumerate(CASES):
            for key, value in case.items():
                np.save(f"{scratch}/{key}{index}.npy", value)
            specs.append(";".join(f"{key}:{scratch}/{key}{index}.npy" for key in case))
        network.dump(
            str(FOLDER / f"{name}.mge"),
            arg_names=list(CASES[0]),
            output_names=["scores", "best"],
            input_data=specs,
            **options,
        )


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    wait_between_runs()
    dump("v1", dump_format="FBS")
    dump("v2")
    dump("loose", maxerr=0.25)
    dump("unchecked", no_assert=True)
