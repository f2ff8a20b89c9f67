"""--memory-limit, --loop-limit and Ctrl-C."""

import signal
import subprocess

import numpy as np
import pytest


@pytest.fixture
def loop(onnx_file, npy_file):
    """The arguments that run a loop of a given number of trips."""
    path = onnx_file(
        """(int64 n) => (int64 y) {
            y = Loop(n, , n) <body = step (int64 i, bool go, int64 sum) => (bool on, int64 next) {
                on = Identity(go)
                next = Add(sum, i)
            }>
        }"""
    )
    return lambda trips: [path, "-i", npy_file(np.array(trips))]


def test_the_memory_limit(cli, onnx_file):
    path = onnx_file("(float[2097152] x) => (float[2097152] y) { y = Neg(x) }")
    command = "bench", path, "--runs", 1, "--memory-limit"
    assert "memory limit of 12582912 bytes" in cli.fails(*command, "12M")
    cli.succeeds(*command, "1G")
    for wrong in ("much", "-1"):
        assert "--memory-limit" in cli.fails(*command, wrong, status=2)


@pytest.mark.parametrize("command", ["run", "check"])
def test_the_loop_limit(cli, loop, command):
    assert "loop limit of 10000000 trips" in cli.fails(command, *loop(2**40))
    assert "loop limit of 9 trips" in cli.fails(command, *loop(10), "--loop-limit", 9)
    cli.succeeds(command, *loop(10), "--loop-limit", 10)


def test_ctrl_c_ends_a_long_loop(cli, loop):
    with subprocess.Popen(
        [cli.program, "run", *loop(10**9), "--loop-limit", str(10**9), "--output", "out"],
        cwd=cli.folder,
    ) as process:
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(0.3)
        process.send_signal(signal.SIGINT)
        assert process.wait() == -signal.SIGINT
    assert not list(cli.folder.glob("out/*"))
