"""Ending a run early: from another thread, and by a signal such as Ctrl-C's."""

import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np
import pytest
import relite

# Minutes of work, so that a run which misses its cancellation still ends.
MANY_TRIPS = 10**9


@pytest.fixture
def model(onnx_file):
    path = onnx_file(
        """(float x, int64 n) => (float y) {
            y = Loop(n, , x) <body = step (int64 i, bool go, float sum) => (bool on, float next) {
                on = Identity(go)
                next = Add(sum, x)
            }>
        }"""
    )
    return relite.Model(path, loop_limit=MANY_TRIPS)


def run(model, trips):
    return model.run({"x": np.array(1, np.float32), "n": np.array(trips)})["y"]


@pytest.fixture
def send_soon():
    """Sends this process a signal from another thread, with a handler in place for the test."""
    before = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGUSR1)}
    timers = []

    def send(number, handler, seconds=0.05):
        signal.signal(number, handler)
        timers.append(threading.Timer(seconds, os.kill, (os.getpid(), number)))
        timers[-1].start()

    yield send
    for timer in timers:
        timer.cancel()
        timer.join()
    for number, handler in before.items():
        signal.signal(number, handler)


def test_another_thread_cancels_a_long_loop(model):
    with ThreadPoolExecutor(2) as pool:
        runs = [pool.submit(run, model, MANY_TRIPS) for _ in range(2)]
        while wait(runs, timeout=0.01).not_done:
            model.cancel()
    assert [future.exception().code for future in runs] == ["cancelled"] * 2
    model.cancel()
    assert run(model, 3) == 4


def test_ctrl_c_ends_a_long_loop_every_time(model, send_soon):
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt) as raised:
            send_soon(signal.SIGINT, signal.default_int_handler)
            run(model, MANY_TRIPS)
        assert raised.value.__context__ is None
        assert run(model, 3) == 4


def test_only_a_handler_that_raises_ends_the_run(model, send_soon):
    seen = []

    def give_up(*_):
        raise TimeoutError

    def carry_on(*_):
        seen.append(run(model, 3))
        send_soon(signal.SIGINT, give_up)

    with pytest.raises(TimeoutError):
        send_soon(signal.SIGUSR1, carry_on)
        run(model, MANY_TRIPS)
    assert seen == [4]


def test_a_call_from_a_callback_is_no_part_of_the_cancelled_run(onnx_file):
    products = []

    def cancel_and_multiply(x):
        model.cancel()
        products.extend(relite.ops.run("MatMul", x, x, algorithm="naive"))
        return x

    graph = "(float[N, N] x) => (float[N, N] y) { a = example.Cancel(x) y = Neg(a) }"
    model = relite.Model(onnx_file(graph), custom_ops={"example::Cancel": cancel_and_multiply})
    with pytest.raises(relite.Error, match="cancelled"):
        model.run({"x": np.ones((100, 100), np.float32)})
    assert (products[-1] == 100).all()
