import itertools
import os
import subprocess

import numpy as np
import pytest


class Command:
    """A program of dist/bin, run in a test's own folder."""

    def __init__(self, program, folder):
        self.program, self.folder = program, folder

    def call(self, *arguments, stdout=subprocess.PIPE, environment=None, **options):
        return subprocess.run(
            [self.program, *map(str, arguments)],
            cwd=self.folder,
            env={**os.environ, **(environment or {})},
            stdout=stdout,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            timeout=120,
            **options,
        )

    def succeeds(self, *arguments, **options):
        """Returns the standard output."""
        result = self.call(*arguments, **options)
        assert (result.returncode, result.stderr) == (0, "")
        return result.stdout

    def fails(self, *arguments, status=1, **options):
        """Returns the one line of the error, without the folder, whose name is the test's."""
        result = self.call(*arguments, **options)
        assert result.returncode == status, result.stderr
        assert result.stderr.startswith(f"{self.program.name}: ")
        assert result.stderr.count("\n") == 1
        return result.stderr.replace(str(self.folder), "")


@pytest.fixture
def cli(dist, tmp_path):
    return Command(dist / "bin" / "relite", tmp_path)


@pytest.fixture
def load_and_run(dist, tmp_path):
    return Command(dist / "bin" / "load_and_run", tmp_path)


@pytest.fixture
def npy_file(tmp_path):
    numbers = itertools.count()

    def write(array):
        path = tmp_path / f"array{next(numbers)}.npy"
        np.save(path, array)
        return path

    return write


@pytest.fixture
def identity(onnx_file):
    """Writes a model that passes an input x of a type such as "float[2, N]" to its output y."""
    return lambda declared: onnx_file(f"({declared} x) => ({declared} y) {{ y = Identity(x) }}")


@pytest.fixture
def received(cli, identity, tmp_path):
    """The array that a model gets from a file, for an input of the declared type."""

    def run(declared, file, *options):
        cli.succeeds("run", identity(declared), "--input", file, "--output", "out", *options)
        return np.load(tmp_path / "out" / "y.npy")

    return run


@pytest.fixture
def ill_conditioned(onnx_file):
    """Adds 1e7 and takes it away. That rounds to whole numbers, unless folding cancels the two."""
    return onnx_file(
        """(float[1, 1, 8, 8] x) => (float[1, 1, 8, 8] y) {
            before = Abs(x)
            raised = Conv(before, filter, large)
            lowered = BatchNormalization(raised, one, zero, large, one)
            y = Softmax(lowered)
        }""",
        filter=np.ones((1, 1, 1, 1), np.float32),
        large=np.float32([1e7]),
        one=np.float32([1]),
        zero=np.float32([0]),
    )
