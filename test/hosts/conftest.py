import os
import subprocess
import sys
import textwrap

import pytest

PRELUDE = '''
import os, sys, threading, time
from pathlib import Path
import numpy as np
import relite

def resident():
    """The bytes of private memory, which leaves out code and files."""
    (line,) = [line for line in open("/proc/self/smaps_rollup") if line.startswith("Anonymous:")]
    return 1024 * int(line.split()[1])

def workers():
    names = Path("/proc/self/task").glob("*/comm")
    return sum(name.read_text() == "relite\\n" for name in names)

def in_child(function):
    if (child := os.fork()) == 0:
        __import__("signal").alarm(60)
        function()
        sys.exit()
    assert os.waitpid(child, 0)[1] == 0

path = sys.argv[1]
rng = np.random.default_rng(0)
'''


@pytest.fixture
def in_new_process():
    """Runs Python code that has PRELUDE's names, with `path` as the model's, to a silent end."""

    def run(code, path):
        done = subprocess.run(
            [sys.executable, "-Wignore", "-c", PRELUDE + textwrap.dedent(code), path],
            env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert (done.returncode, done.stderr) == (0, "")

    return run


@pytest.fixture
def wide(onnx_file, rng):
    """From x [N, 1024] to y, through 8 MiB of weights."""
    return onnx_file(
        "(float[N, K] x) => (float[N, K] y) { a = MatMul(x, v) b = Relu(a) y = MatMul(b, w) }",
        v=rng.standard_normal((1024, 1024), "float32"),
        w=rng.standard_normal((1024, 1024), "float32"),
    )
