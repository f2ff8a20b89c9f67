"""Small files that describe hours of work. Each loads, and Ctrl-C ends its run or its planning.

A new process has a time limit, so a missing checkpoint is a failure and not a hang.
"""

import numpy as np
import pytest

INTERRUPTING = """
        import signal

        def interrupted(function):
            timer = threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT))
            try:
                timer.start()
                function()
            except KeyboardInterrupt:
                return True
"""


def ints(*values):
    return np.array(values, np.int64)


# With a long line, each takes minutes to hours.
STEPS = {
    "convolution": """
        filter = Expand(x, line)
        y = Conv<auto_pad = "SAME_UPPER">(filter, filter)""",
    "transposed": """
        filter = Expand(x, line)
        cast = Cast<to = 11>(filter)
        wide = ConvTranspose(cast, cast)
        y = Cast<to = 1>(wide)""",
    "pool": """
        wide = Expand(x, line)
        y = MaxPool<kernel_shape = [500000], auto_pad = "SAME_UPPER">(wide)""",
    "attention": """
        keys = Expand(x, line)
        queries = Transpose<perm = [0, 2, 1]>(keys)
        scores = MatMul(queries, keys)
        weights = Softmax(scores)
        y = MatMul(weights, queries)""",
}


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("step", STEPS)
def test_ctrl_c_ends_one_step(in_new_process, onnx_file, step, threads):
    code = f"""{INTERRUPTING}
        model = relite.Model(path, threads={threads})
        run = lambda n: model.run({{"x": np.float32([1]), "line": np.array([1, 1, n])}})["y"]
        assert interrupted(lambda: run({250_000 if step == "attention" else 1_000_000}))
        assert run(1).item() == 1
    """
    graph = f"(float[1] x, int64[3] line) => (float[A, B, C] y) {{ {STEPS[step]} }}"
    in_new_process(code, onnx_file(graph))


@pytest.mark.usefixtures("cuda")
def test_ctrl_c_ends_a_step_on_the_host_between_those_on_a_device(in_new_process, onnx_file):
    code = f"""{INTERRUPTING}
        model = relite.Model(path, device="cuda")
        run = lambda n: model.run({{"x": -np.ones((1, 1, n), np.float32)}})["y"]
        errors = os.dup(2)
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # The first run warns of the CPU's nodes.
        run(1)
        os.dup2(errors, 2)
        assert interrupted(lambda: run(200_000))
        assert run(1).item() == -1
    """
    graph = """(float[1, 1, N] x) => (float[1, 1, N] y) {
        a = Neg(x)
        b = Cast<to = 11>(a)
        c = Conv<auto_pad = "SAME_UPPER">(b, b)
        d = Cast<to = 1>(c)
        y = Neg(d)
    }"""
    in_new_process(code, onnx_file(graph))


def test_ctrl_c_ends_tuning(in_new_process, onnx_file):
    code = f"""{INTERRUPTING}
        model = relite.Model(path, tune=True)
        run = lambda n: model.run({{"x": np.ones((1, 1, n, n), np.float32)}})["y"]
        assert interrupted(lambda: run(2000))
        assert run(1).item() == 1
    """
    graph = """(float[1, 1, H, W] x) => (float[1, 1, H, W] y) {
        y = MaxPool<kernel_shape = [999, 999], auto_pad = "SAME_UPPER">(x)
    }"""
    in_new_process(code, onnx_file(graph))


# `total` is a constant that takes some 10^10 operations.
CONSTANTS = {
    "a product": """
        wide = Expand(one, line)
        sums = Conv<auto_pad = "SAME_UPPER">(wide, wide)
        total = ReduceMax<keepdims = 0>(sums)""",
    "a window": """
        wide = Expand(one, line)
        sums = LpPool<kernel_shape = [250000], auto_pad = "SAME_UPPER">(wide)
        total = ReduceMax<keepdims = 0>(sums)""",
}
USES = {
    "value": "y = Add(x, total)",
    "shape": """
        count = Cast<to = 7>(total)
        shape = Reshape(count, flat)
        y = Expand(x, shape)""",
}


@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize("constant", CONSTANTS)
def test_a_load_leaves_long_arithmetic_to_the_run(in_new_process, onnx_file, constant, use):
    code = f"""{INTERRUPTING}
        model = relite.Model(path)
        assert interrupted(lambda: model.run({{"x": np.float32([1])}}))
    """
    graph = f"(float[1] x) => (float[N] y) {{ {CONSTANTS[constant]} \n {USES[use]} }}"
    weights = {"one": np.float32([1]), "line": ints(1, 1, 250_000), "flat": ints(1)}
    in_new_process(code, onnx_file(graph, **weights))
