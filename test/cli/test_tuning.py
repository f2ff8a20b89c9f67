"""Choice by timing, and its cache. The CPU and CUDA share the mechanism."""

import json
import re

import numpy as np
import pytest
import relite

CACHE = ("--tuning-cache", "choices.json")
ROOT_KEY = "relite_tuning_cache"


@pytest.fixture
def conv(onnx_file, rng):
    """One convolution, which several algorithms can take."""
    return onnx_file(
        "(float[1, 16, 12, 12] x) => (float[1, 16, 10, 10] y) { y = Conv(x, filter) }",
        filter=rng.standard_normal((16, 16, 3, 3), np.float32),
    )


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "choices.json"


@pytest.fixture
def bench(cli, conv):
    """Returns the convolution's algorithm, and the warnings."""

    def run(*options):
        result = cli.call("bench", conv, "--runs", 1, "--threads", 1, "--profile", *options)
        assert result.returncode == 0, result.stderr
        return re.search(r" Conv +(\w+)", result.stdout)[1], result.stderr

    return run


def read_choice(cache):
    ((device, problems),) = json.loads(cache.read_text())[ROOT_KEY].items()
    (problem,) = (key for key in problems if key.startswith("Conv"))
    return device, problem, problems[problem]


def write_choice(cache, device, problem, algorithm):
    cache.write_text(json.dumps({ROOT_KEY: {device: {problem: algorithm}}}))


def rivals(problem):
    return problem.rpartition(" among ")[2].split(", ")


def test_nothing_is_timed_or_written_unless_asked(bench, conv, tmp_path):
    assert bench(*CACHE) == bench()
    assert bench("--tune")[1] == ""
    assert list(tmp_path.iterdir()) == [conv]


def test_a_recorded_choice_is_used_and_not_timed_again(bench, cache, conv, tmp_path):
    chosen, warnings = bench("--tune", *CACHE)
    device, problem, recorded = read_choice(cache)
    assert (chosen, warnings) == (recorded, "")
    assert set(tmp_path.iterdir()) == {conv, cache}
    for rival in rivals(problem):
        write_choice(cache, device, problem, rival)
        before = cache.read_bytes()
        assert bench(*CACHE) == bench("--tune", *CACHE) == (rival, "")
        assert cache.read_bytes() == before


def test_a_stale_choice_is_ignored(bench, cache):
    default = bench()
    bench("--tune", *CACHE)
    device, problem, _ = read_choice(cache)
    write_choice(cache, device, problem, "retired_algorithm")
    assert bench(*CACHE) == default
    other = next(name for name in rivals(problem) if name != default[0])
    write_choice(cache, "another device", problem, other)
    assert bench(*CACHE) == default
    bench("--tune", *CACHE)
    assert set(json.loads(cache.read_text())[ROOT_KEY]) == {"another device", device}


@pytest.mark.parametrize("kept", [0, 10, 80])
def test_a_damaged_cache_is_ignored_and_replaced(bench, cache, kept):
    bench("--tune", *CACHE)
    cache.write_bytes(cache.read_bytes()[:kept])
    algorithm, warnings = bench(*CACHE)
    assert algorithm == bench()[0] and "choices.json" in warnings
    assert bench("--tune", *CACHE)[0] == read_choice(cache)[2]


def test_another_kind_of_file_is_never_overwritten(bench, conv):
    before = conv.read_bytes()
    assert "not a tuning cache" in bench("--tune", "--tuning-cache", conv)[1]
    assert conv.read_bytes() == before


@pytest.mark.parametrize("path", ["absent/choices.json", "model0.onnx/choices.json", "."])
def test_a_cache_that_cannot_be_written_is_a_warning(bench, conv, tmp_path, path):
    assert "not saved" in bench("--tune", "--tuning-cache", path)[1]
    assert list(tmp_path.iterdir()) == [conv]


def test_python_and_the_command_share_a_cache(bench, cache, conv, rng, assert_matches_onnxruntime):
    inputs = {"x": rng.standard_normal((1, 16, 12, 12), np.float32)}
    relite.Model(conv, threads=1, tuning_cache=cache).run(inputs)
    assert not cache.exists()
    y = relite.Model(conv, threads=1, tune=True, tuning_cache=cache).run(inputs)["y"]
    assert_matches_onnxruntime(y, conv, inputs)
    assert bench(*CACHE) == (read_choice(cache)[2], "")


def test_a_device_has_choices_of_its_own(bench, cache, cuda):
    chosen, warnings = bench("--device", "cuda", "--tune", *CACHE)
    assert (chosen, warnings) == (read_choice(cache)[2], "")
    bench("--tune", *CACHE)
    assert len(json.loads(cache.read_text())[ROOT_KEY]) == 2
