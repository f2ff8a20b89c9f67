"""Threads, forks and memory in a process that serves for a long time."""

import resource

import numpy as np
import pytest
import relite


def test_eight_threads_hold_one_copy_of_the_weights(in_new_process, wide):
    code = """
        from concurrent.futures import ThreadPoolExecutor
        model = relite.Model(path)
        inputs = [{"x": rng.standard_normal((2, 1024), np.float32)} for _ in range(8)]
        expected = [model.run(x)["y"] for x in inputs]
        before = resident()

        # Each thread holds a context of its own while it runs.
        take, all_taken = model._contexts.take, threading.Barrier(8)
        model._contexts.take = lambda stream: (take(stream), all_taken.wait())[0]
        with ThreadPoolExecutor(8) as pool:
            actual = list(pool.map(lambda x: model.run(x)["y"], inputs))
        assert np.array_equal(actual, expected)
        assert resident() - before < 4 << 20
    """
    in_new_process(code, wide)


def test_several_models_share_one_set_of_workers(in_new_process, wide):
    code = """
        models = [relite.Model(path, threads=3) for _ in range(4)]
        x = {"x": np.ones((16, 1024), np.float32)}
        callers = [threading.Thread(target=model.run, args=[x]) for model in models]
        for caller in callers:
            caller.start()
        for caller in callers:
            caller.join()
        for model in models:
            model.run(x)
        assert workers() == 2
    """
    in_new_process(code, wide)


def test_the_default_thread_count_follows_the_affinity_mask(in_new_process, wide):
    code = """
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        relite.Model(path).run({"x": np.ones((16, 1024), np.float32)})
        assert workers() == 0
    """
    in_new_process(code, wide)


def test_workers_use_no_cpu_soon_after_a_run(in_new_process, wide):
    code = """
        model = relite.Model(path, threads=2)
        model.run({"x": np.ones((16, 1024), np.float32)})
        assert workers() == 1
        before = time.process_time() - time.thread_time()
        time.sleep(0.2)
        assert time.process_time() - time.thread_time() - before < 0.01
    """
    in_new_process(code, wide)


def test_a_child_forked_among_busy_threads_runs_on_all_its_threads(in_new_process, wide):
    code = """
        model = relite.Model(path, threads=3)
        x = {"x": rng.standard_normal((16, 1024), np.float32)}
        expected = model.run(x)["y"]

        def serve():
            while True:
                model.run(x)
                model.trim()

        def check():
            assert workers() == 0
            assert np.array_equal(model.run(x)["y"], expected)
            assert workers() == 2
            model.synchronize()
            model.trim()

        for _ in range(2):
            threading.Thread(target=serve, daemon=True).start()
        in_child(check)
        in_child(check)
        in_child(lambda: (check(), in_child(check)))
    """
    in_new_process(code, wide)


@pytest.mark.usefixtures("cuda")
def test_cuda_across_a_fork_is_an_error(in_new_process, classifier):
    code = """
        x = {"x": np.ones((1, 3, 8, 8), np.float32)}
        in_child(lambda: relite.Model(path, device="cuda").run(x))
        model = relite.Model(path, device="cuda")
        model.run(x)
        expected = model.run(x)["scores"]  # The second run records a CUDA Graph.

        def check():
            larger = {"x": np.ones((2, 3, 8, 8), np.float32)}
            for use in [
                lambda: model.run(x),
                lambda: model.run(larger),
                lambda: relite.Model(path, device="cuda"),
            ]:
                try:
                    use()
                except relite.Error as error:
                    assert error.code == "device_error" and "fork" in str(error), error
                else:
                    raise AssertionError("CUDA ran")
            relite.Model(path).run(x)

        in_child(check)
        assert np.array_equal(model.run(x)["scores"], expected)
    """
    in_new_process(code, classifier)


def test_memory_after_random_shapes_is_that_of_the_largest(in_new_process, classifier):
    code = """
        pixels = np.ones(3 * 640 * 640, np.float32)
        start = resident()
        model = relite.Model(path, threads=1)

        def run(height, width):
            model.run({"x": pixels[: 3 * height * width].reshape(1, 3, height, width)})

        run(640, 640)
        largest = resident() - start
        assert largest > 10 << 20
        for _ in range(10_000):
            run(*(int(640 ** rng.random() ** 2) for _ in "hw"))
        assert resident() - start < 1.1 * largest
    """
    in_new_process(code, classifier)


def test_filters_do_not_stay_packed_for_every_algorithm(in_new_process, onnx_file, rng):
    code = """
        pixels = rng.standard_normal(256 * 32 * 32, np.float32)
        start = resident()
        model = relite.Model(path, threads=1)

        def run(height, width):
            x = pixels[: 256 * height * width].reshape(1, 256, height, width)
            return model.run({"x": x})["y"].sum()

        run(32, 32)
        largest, counted = resident() - start, relite.memory_in_use()
        first = run(1, 1)
        assert relite.memory_in_use() < counted / 2, "both shapes have one algorithm"
        shapes = [(height, width) for height in range(2, 33, 6) for width in range(1, 33, 6)]
        for shape in [*rng.permutation(shapes), (32, 32)]:
            run(*shape)
        assert resident() - start < 1.1 * largest

        # Shapes that come back keep their forms, until a trim.
        for _ in range(2):
            run(32, 32)
            assert run(1, 1) == first
        assert relite.memory_in_use() > 1.1 * counted
        model.trim()
        assert resident() - start < largest / 2
    """
    # So many that a tenth of them is more than the two huge pages by which resident memory varies.
    graph = """(float[1, 256, H, W] x) => (float[1, 256, H, W] y) {
        a = Conv<pads = [1, 1, 1, 1]>(x, p)
        b = Conv<pads = [1, 1, 1, 1]>(a, q)
        c = Conv<pads = [1, 1, 1, 1]>(b, r)
        d = Conv<pads = [1, 1, 1, 1]>(c, s)
        e = Conv<pads = [1, 1, 1, 1]>(d, t)
        f = Conv<pads = [1, 1, 1, 1]>(e, u)
        g = Conv<pads = [1, 1, 1, 1]>(f, v)
        y = Conv<pads = [1, 1, 1, 1]>(g, w)
    }"""
    filters = {name: rng.standard_normal((256, 256, 3, 3), np.float32) for name in "pqrstuvw"}
    in_new_process(code, onnx_file(graph, **filters))


def test_trim_frees_all_but_the_weights(in_new_process, wide):
    code = """
        model = relite.Model(path)
        x = rng.standard_normal((1024, 1024), np.float32)
        expected = model.run({"x": x[:8]})["y"]
        before = resident()
        for rows in range(1009, 1025):
            model.run({"x": x[:rows]})
        assert resident() - before > 7 << 20
        model.trim()
        assert resident() - before < 1 << 20
        assert np.array_equal(model.run({"x": x[:8]})["y"], expected)
    """
    in_new_process(code, wide)


def test_a_large_output_reuses_only_memory_that_was_let_go(onnx_file):
    model = relite.Model(onnx_file("(float[N] x) => (float[N] y) { y = Neg(x) }"), threads=1)
    x = np.ones(3 << 18, np.float32)
    kept = [model.run({"x": x * i})["y"] for i in range(3)]
    for _ in range(3):
        y = model.run({"x": x})["y"]
    before = resource.getrusage(resource.RUSAGE_THREAD).ru_minflt
    for _ in range(10):
        y = model.run({"x": x})["y"]
    # The last MiB of one new output is 256 small pages.
    assert resource.getrusage(resource.RUSAGE_THREAD).ru_minflt - before < 256
    assert model.run({"x": np.ones(1 << 20, np.float32)})["y"].sum() == -(1 << 20)
    del model
    assert [set(np.unique(array)) for array in [*kept, y]] == [{0}, {-1}, {-2}, {-1}]


@pytest.mark.parametrize("operator", ["Neg", "example.Negate"])
def test_python_exits_with_runs_in_flight(in_new_process, onnx_file, operator):
    code = """
        model = relite.Model(path, custom_ops={"example::Negate": lambda x: -x})
        x = {"x": np.ones(1 << 16, np.float32)}
        kept = model.run(x)

        def serve():
            while True:
                model.run(x)

        for _ in range(4):
            threading.Thread(target=serve, daemon=True).start()
        time.sleep(0.05)
    """
    in_new_process(code, onnx_file(f"(float[N] x) => (float[N] y) {{ y = {operator}(x) }}"))
