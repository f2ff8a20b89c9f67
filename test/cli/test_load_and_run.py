"""make_fixtures.py writes the models in cases/."""

import json
import os
import re
import struct
from pathlib import Path

import numpy as np
import pytest

CASES = Path(__file__).parent / "cases"
PACKED = Path(__file__).parents[1] / "c_api" / "packed"
WEIGHTS = np.arange(1, 13, dtype=np.float32) / 16
LAST_INPUT = np.float32([7, 8, 9])
TIME = r"\d+\.\d{3}"


@pytest.fixture
def altered(tmp_path):
    """Copies a model, with `change` added to the first of the stored `values`."""

    def write(name, values, change):
        data = (CASES / f"{name}.mge").read_bytes()
        assert data.count(values.tobytes()) == 1
        changed = values.copy()
        changed[0] += change
        (tmp_path / "altered.mge").write_bytes(data.replace(values.tobytes(), changed.tobytes()))
        return "altered.mge"

    return write


def read_dump(path):
    data = path.read_bytes()
    name_size, dtype, _, *shape = struct.unpack_from("<10I", data)
    dtype = {0: np.float32, 1: np.uint8, 2: np.int8, 4: np.int32}[dtype]
    return np.frombuffer(data, dtype, offset=40 + name_size).reshape(np.trim_zeros(shape))


@pytest.fixture
def outputs(load_and_run, tmp_path):
    def run(model, *flags):
        load_and_run.succeeds(model, "--iter=1", "--warmup-iter=0", "--bin-out-dump=out", *flags)
        return [read_dump(path) for path in sorted((tmp_path / "out").iterdir())]

    return run


@pytest.mark.parametrize("name", ["v1", "v2"])
def test_checks_every_case_and_prints_megengines_lines(load_and_run, name):
    expected = f"load model: {TIME}ms\n"
    checks = r"(AssertEqual: err=\S+ \(name=(scores|best) id=\d\)\n){2}"
    for case in range(3):
        expected += f"run testcase: {case}\n"
        if case == 0:
            expected += f"=== prepare: {TIME}ms; going to warmup\n{checks}warm up 0  {TIME}ms\n"
        else:
            expected += checks
        expected += "".join(rf"iter {i}/2: e2e={TIME} ms \(host={TIME} ms\)\n" for i in range(2))
        fields = ["time", "avg_time", "standard_deviation", "min", "max"]
        expected += f"=== finished test #{case}: {' '.join(f'{f}={TIME} ms' for f in fields)}\n"
    expected += f"=== total time: {TIME}ms\n"
    assert re.fullmatch(expected, load_and_run.succeeds(CASES / f"{name}.mge", "--iter", 2))


@pytest.mark.parametrize("name", ["v1", "v2"])
@pytest.mark.parametrize("change", [0.01, np.nan])
def test_altered_weights_fail(load_and_run, altered, name, change):
    message = load_and_run.fails(altered(name, WEIGHTS, change))
    assert re.search('test case 0 failed: output "scores".*above the limit 0.0001', message)


def test_the_last_case_is_checked_too(load_and_run, altered):
    assert "test case 2 failed" in load_and_run.fails(altered("v2", LAST_INPUT, 1))


def test_the_limit_is_the_files(load_and_run, altered):
    load_and_run.succeeds(altered("loose", LAST_INPUT, 1))
    assert "limit 0.25" in load_and_run.fails(altered("loose", LAST_INPUT, 100))


def test_a_failure_in_any_job_counts(load_and_run, altered):
    assert load_and_run.succeeds(CASES / "v2.mge", "--thread", 3).count("=== total time") == 3
    assert "failed" in load_and_run.fails(altered("v2", WEIGHTS, 1), "--thread", 3)


def test_goes_on_if_told_to(load_and_run, altered):
    result = load_and_run.call(altered("v2", WEIGHTS, 1), "--disable-assert-throw")
    assert result.returncode == 0 and "warning: test case 2 failed" in result.stderr


def test_cases_without_assertions_only_run(load_and_run, altered):
    text = load_and_run.succeeds(altered("unchecked", WEIGHTS, 1), "--iter", 1)
    assert "AssertEqual" not in text and text.count("standard_deviation=0.000 ms") == 3


@pytest.mark.parametrize(
    "flags",
    [
        ["--input", "x:[1,2,3];bias:[1,2,3,4]"],
        ["--batch-size", 2],
        ["--iter", 0, "--warmup-iter", 0],
    ],
)
def test_says_when_it_checks_nothing(load_and_run, flags):
    result = load_and_run.call(CASES / "v2.mge", *flags)
    assert result.returncode == 0 and re.search("warning: .* checked", result.stderr)
    assert "AssertEqual" not in result.stdout


def test_a_case_that_is_cut_short_is_an_error(load_and_run, tmp_path):
    (tmp_path / "cut.mge").write_bytes((CASES / "v2.mge").read_bytes()[:-9])
    assert "truncated" in load_and_run.fails("cut.mge")


@pytest.mark.parametrize(
    "flags",
    [
        "-iter=3 -warmup_iter 2 --cpu-default --lite",
        "--iter 1 --iter 3 --multithread 2 --nocuda --cuda=false --input=",
        "--iter 3 --multithread_default=2 --fake-first --reproducible --workspace-limit 0",
        "--iter 3 --enable-nchw44 --weight_preprocess --no-sanity-check --record-comp-seq2",
        "--iter 3 --cpu --layout-transform cpu --fast-run-shared-batch-size 1 --nofast_run",
    ],
)
def test_flags_in_every_spelling(load_and_run, flags):
    text = load_and_run.succeeds(*flags.split(), CASES / "v2.mge")
    assert text.count("iter 2/3:") == 3 and text.count("AssertEqual") == 6


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--frobnicate", "frobnicate"),
        ("--iter -1", "--iter"),
        ("--iter many", "--iter"),
        ("--thread 0", "--thread"),
        ("-c_opr_lib=x.so", "does not support --c-opr-lib"),
        ("--enable-ioc16", "does not support --enable-ioc16"),
        ("--cuda --multithread 2", "excludes"),
        ("--io-dump-stdout --bin-out-dump d", "excludes"),
        ("--thread 2 --profile p.json", "overwrite"),
        ("--multithread 3 --multi-thread-core-ids 0,1", "needs --multithread 2"),
        ("--multithread 1 --multi-thread-core-ids 99999", "core 99999"),
    ],
)
def test_wrong_flags(load_and_run, flags, cause):
    assert cause in load_and_run.fails(CASES / "v2.mge", *flags.split(), status=2)


def test_bad_models(load_and_run, bad_model):
    path, _, pattern = bad_model
    assert re.search(pattern, load_and_run.fails(path))


def test_takes_cores(load_and_run):
    core = min(os.sched_getaffinity(0))
    cores = f"--multi-thread-core-ids={core},{core}"
    load_and_run.succeeds(CASES / "v2.mge", "--multithread=2", cores)


def test_cuda(load_and_run, cuda):
    assert load_and_run.succeeds(CASES / "v2.mge", "--cuda").count("AssertEqual") == 6


def test_model_info(load_and_run):
    rows = [
        line.split() for line in load_and_run.succeeds(CASES / "v2.mge", "--model-info").split("\n")
    ]
    assert ["INPUT", "x", "[2,", "3]", "float32"] in rows
    assert ["OUTPUT", "best", "[2]", "int32"] in rows


def test_writes_the_files_that_flags_name(load_and_run, tmp_path):
    flags = "--profile=p.json --bin-io-dump=values --layout-transform-dump=again.mge"
    load_and_run.succeeds(
        CASES / "v2.mge", *flags.split(), "--fast-run", "--fast-run-algo-policy=c"
    )
    assert json.loads((tmp_path / "p.json").read_text())["profiler"]["device"]
    assert (1, 4) in [read_dump(path).shape for path in (tmp_path / "values").iterdir()]
    assert (tmp_path / "c").is_file()
    load_and_run.succeeds("again.mge", "--fast-run-algo-policy=c")


def test_a_policy_file_is_used_without_fast_run(load_and_run, tmp_path):
    load_and_run.call(PACKED / "NONE.lite", "--iter=1", "--fast-run-algo-policy=choices")
    assert b"Conv" in (tmp_path / "choices").read_bytes()


def test_equal_batch_items_give_equal_bits(load_and_run, npy_file, tmp_path):
    item = npy_file(np.load(PACKED / "inputs.npz")["in0"][:1])
    flags = "--batch-size=5 --binary-equal-between-batch --iter=1 --bin-out-dump=out"
    result = load_and_run.call(PACKED / "NONE.lite", "--input", item, *flags.split())
    assert result.returncode == 0 and "reference code" in result.stderr
    rows = read_dump(tmp_path / "out" / "run0-var0")
    assert len(rows) == 5 and len({row.tobytes() for row in rows}) == 1


def test_text_dumps_are_the_same_in_every_place(load_and_run, tmp_path):
    model = CASES / "v2.mge"
    load_and_run.succeeds(model, "--io-dump=dump.txt")
    dump = (tmp_path / "dump.txt").read_text()
    assert "produced" in dump
    assert load_and_run.call(model, "--io-dump-stderr").stderr == dump
    assert load_and_run.succeeds(model, "--io-dump-stdout").count("produced") == dump.count(
        "produced"
    )


@pytest.mark.parametrize(
    ("declared", "spec", "expected"),
    [
        ("int32[N]", "x:2,3,4", np.int32([2, 3, 4])),
        ("int32[N, M]", "[2,3,-4]", np.int32([[2, 3, -4]])),
        ("float[N, M]", " x:[1, 2.5], [3e2, 4];", np.float32([[1, 2.5], [300, 4]])),
        ("float[N]", "x:1,2", np.float32([1, 2])),
        ("float", "x:-0.5", np.float32([-0.5])),
        ("int32[N, M]", "x:{2, 3}", np.full((2, 3), 0x01010101, np.int32)),
    ],
)
def test_text_values(outputs, identity, declared, spec, expected):
    np.testing.assert_array_equal(
        *outputs(identity(declared), "--input", spec), expected, strict=True
    )


def test_files_for_several_inputs(outputs, onnx_file, npy_file, tmp_path):
    model = onnx_file(
        "(float[N] a, int8[N] b, uint8[N, H, W, C] c, bool[N] d) =>"
        "(float[N] p, int8[N] q, uint8[N, H, W, C] r, bool[N] s)"
        "{ p = Identity(a) q = Identity(b) r = Identity(c) s = Not(d) }",
        rename={"c": "image:0"},
    )
    entries = {
        "a": {"shape": [2], "type": "float", "raw": [0.5, 1]},
        "b": {"shape": [2], "type": "int8", "raw": [-128, 127]},
    }
    (tmp_path / "in.json").write_text(json.dumps(entries), "utf-8-sig")
    for name, signature, channels in [("in.pgm", b"P5", 1), ("IN.PPM", b"P6", 3)]:
        # The first pixels are whitespace and a comment sign.
        pixels = np.resize(np.uint8([10, 32, 35, 255]), (1, 2, 3, channels))
        (tmp_path / name).write_bytes(signature + b"\n# note\n3 2\n255\n" + pixels.tobytes())
        spec = f"in.json;image:0:{name};d:{npy_file(np.array([True, False]))}"
        results = [array.tolist() for array in outputs(model, "--input", spec)]
        assert results == [[0.5, 1], [-128, 127], pixels.tolist(), [0, 1]]


@pytest.mark.parametrize(("size", "rows"), [(1, [0]), (5, [0, 1, 0, 1, 0])])
def test_batch_size_repeats_or_cuts(outputs, identity, size, rows):
    [result] = outputs(identity("int32[N, 2]"), "--input=[1,2],[3,4]", "--batch-size", size)
    np.testing.assert_array_equal(result, np.int32([[1, 2], [3, 4]])[rows])


def entry(**changes):
    return json.dumps({"x": {"shape": [2], "type": "uint8", "raw": [1, 2], **changes}})


@pytest.mark.parametrize(
    ("spec", "contents", "cause"),
    [
        ("z:1,2", "", 'no input "z"; it has "x"'),
        ("x:1;x:2", "", "twice"),
        ("x:", "", "expected a .npy"),
        ("x:cat.jpg", "", "expected a .npy"),
        ("x:[1,2],[3]", "", "rows differ"),
        ("x:1,[2]", "", "element 1 is an array"),
        ("x:1.5", "", "1.5, which does not fit uint8"),
        ("x:256", "", "256, which does not fit uint8"),
        ("x:{2,-1}", "", "-1 cannot be an extent"),
        ("x:{1,1,1,1,1,1,1,1}", "", "8 axes"),
        ("x:[1,2]", "", "x"),
        ("absent.npy", "", "No such file"),
        ("in.npy", "text", "not a .npy"),
        ("in.json", entry(raw=[1, 2, 3]), "takes 2 numbers, not 3"),
        ("in.json", entry(raw=[1, "2"]), "element 1"),
        ("in.json", entry(type="float"), 'takes uint8, not "float32"'),
        ("in.json", entry(shape=2), 'needs "shape"'),
        ("in.json", entry()[:-1], "line 1"),
        ("in.json", '{"x": 1, "x": 2}', '"x" occurs twice'),
        ("in.json", "[]", "expected an object"),
        ("in.json", "[" * 100, "nested too deeply"),
        ("in.pgm", "P2 1 1 255 0", "not a binary"),
        ("in.pgm", "P5 2 2 255 abc", "takes 4 bytes, not 3"),
        ("in.pgm", "P5 2 2 65535 abcdefgh", "16 bits"),
        ("in.ppm", "P6 2 -2 255 ", "header"),
    ],
)
def test_bad_inputs(load_and_run, identity, tmp_path, spec, contents, cause):
    if contents:
        (tmp_path / spec).write_text(contents)
    assert cause in load_and_run.fails(identity("uint8[N]"), "--input", spec)


def test_an_array_of_another_type_is_not_reinterpreted(load_and_run, identity, npy_file):
    message = load_and_run.fails(identity("float[N]"), "--input", npy_file(np.int32([1])))
    assert "takes float32, not int32" in message


def test_an_output_that_the_dump_cannot_hold_is_an_error(load_and_run, identity):
    flags = ["--input=1,2", "--bin-out-dump=out"]
    assert "no type int64" in load_and_run.fails(identity("int64[N]"), *flags)


def test_packed_models_in_both_programs(outputs, cli, npy_file, tmp_path):
    model, file = PACKED / "AES_default.lite", npy_file(np.load(PACKED / "inputs.npz")["in0"])
    expected = np.load(PACKED / "outputs.npz")["out0"]
    np.testing.assert_allclose(*outputs(model, "--input", file), expected, atol=1e-4)
    cli.succeeds("run", model, "--input", file, "--output", "results")
    np.testing.assert_allclose(np.load(tmp_path / "results" / "out0.npy"), expected, atol=1e-4)

    (tmp_path / "cut.lite").write_bytes(model.read_bytes()[:-99])
    assert "truncated" in cli.fails("run", "cut.lite")


def test_a_pack_does_not_quietly_override_a_flag(load_and_run):
    assert "asks for 2 thread" in load_and_run.fails(PACKED / "NONE.lite", "--multithread=3")
