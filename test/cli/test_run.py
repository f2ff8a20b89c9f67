import re
import resource
import shutil
import signal
import subprocess

import numpy as np
import pytest
import relite


def test_dev_run_classifies_the_bundled_digit(dist, tmp_path):
    result = subprocess.run(
        [dist.parent / "dev", "run"], cwd=tmp_path, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    assert "Prediction: seven\n" in result.stdout
    assert re.search(r"Latency: [\d.]+ ms \(first run", result.stdout)
    assert f"Ran on: {relite.isa()}" in result.stdout


def test_writes_what_onnxruntime_computes(
    cli, classifier, npy_file, rng, assert_matches_onnxruntime
):
    x = rng.standard_normal((2, 3, 6, 5), np.float32)
    arguments = ["--input", f"x={npy_file(x)}", "--output", "new földer/out", "--threads", 1]
    text = cli.succeeds("run", classifier, *arguments, environment={"RELITE_ISA": "baseline"})
    assert "Ran on: baseline, 1 thread\n" in text
    scores = np.load(cli.folder / "new földer/out/scores.npy")
    assert_matches_onnxruntime(scores, classifier, {"x": x})


@pytest.mark.parametrize(
    ("values", "summary"),
    [
        ([1.5, -2], "float32[2]: 1.5, -2"),
        ([*range(11), np.nan], "float32[12]: min 0, mean 5, max 10, 1 NaN"),
        ([], "float32[0]: empty"),
    ],
)
def test_summarises_outputs(cli, identity, npy_file, values, summary):
    text = cli.succeeds("run", identity("float[N]"), "-i", npy_file(np.float32(values)))
    assert f"Output y {summary}\n" in text


def test_names_and_paths_may_hold_equals_signs(cli, onnx_file):
    graph = "(float[1] a, float[1] b) => (float[1] y) { y = Sub(a, b) }"
    model = onnx_file(graph, rename={"b": "a=b"})
    np.save(cli.folder / "k=5.npy", np.float32([5]))
    np.save(cli.folder / "k=2.npy", np.float32([2]))
    assert "float32[1]: 3\n" in cli.succeeds("run", "-i", "a=b=k=2.npy", "-i", "a=k=5.npy", model)
    assert "needs NAME=" in cli.fails("run", model, "-i", "k=2.npy", status=2)
    assert '"a=b" (float32[1]) is missing' in cli.fails("run", model, "-i", "a=k=5.npy", status=2)


def test_wrong_inputs_name_their_cause(cli, classifier, npy_file):
    x = np.zeros((1, 3, 4, 4), np.float32)

    def error(*arguments, status=1):
        return cli.fails("run", classifier, "--input", *arguments, status=status)

    assert re.search("image.*x", error(f"image={npy_file(x)}", status=2))
    assert re.search("(?=.*float32)(?=.*float64)", error(npy_file(x.astype(np.float64))))
    assert re.search("1, ?2, ?4, ?4", error(npy_file(x[:, :2])))
    assert re.search("nowhere.npy.*No such file", error("nowhere.npy"))
    assert "not .npy, .npz, PNG, JPEG" in error(classifier)
    assert "--shape says [1, 3, 8, 8]" in error(npy_file(x), "--shape", "1,3,8,8")
    assert "twice" in error(npy_file(x), "--input", npy_file(x), status=2)
    assert "--mean" in error(npy_file(x), "--mean", "0.5", status=2)


def test_shows_64_bit_integers_exactly(cli, identity, npy_file):
    text = cli.succeeds("run", identity("int64[2]"), "-i", npy_file(np.int64([2**53 + 1, -3])))
    assert f"int64[2]: {2**53 + 1}, -3\n" in text


def test_paths_may_hold_spaces_and_any_letters(cli, digits):
    folder = cli.folder / "mes données 数据"
    folder.mkdir()
    model, image, labels = (
        shutil.copy(digits / name, folder / f"é {name}")
        for name in ["digits.mge", "sample.png", "labels.txt"]
    )
    output = folder / "résultat 1.npy"
    arguments = [model, "-i", f"image={image}", "--labels", labels, "-o", output]
    text = cli.succeeds("run", *arguments, environment={"LC_ALL": "C"})
    assert "Prediction: seven\n" in text and f"to {output}\n" in text
    assert np.load(output).argmax() == 7


def test_selects_outputs_and_intermediate_values(cli, onnx_file, npy_file):
    model = onnx_file(
        "(float[2] x) => (float[2] y, float[2] z) { inner = Neg(x) y = Abs(inner) z = Relu(x) }"
    )
    run = ["run", model, "-i", npy_file(np.float32([1, -2]))]
    cli.succeeds(*run, "--select", "inner", "--select", "z", "-o", "out")
    written = {path.name: np.load(path).tolist() for path in (cli.folder / "out").iterdir()}
    assert written == {"inner.npy": [-1, 2], "z.npy": [1, 0]}

    assert "--select" in cli.fails(*run, "-o", "one.npy", status=2)
    assert "folder" in cli.fails(*run, "-o", "all.npz", status=2)
    cli.succeeds(*run, "--select", "y", "-o", "one.npy")
    assert np.load(cli.folder / "one.npy").tolist() == [1, 2]


def test_output_names_stay_inside_the_folder_and_off_the_terminal(cli, onnx_file, npy_file):
    names = ["../escape", "a/b", "a_b", "A_B", "..", "\x1b[2J\n", "n" * 300, "n" * 301, "输出"]
    outputs = ", ".join(f"float[1] y{i}" for i in range(len(names)))
    nodes = "\n".join(f"y{i} = Add(x, c{i})" for i in range(len(names)))
    model = onnx_file(
        f"(float[1] x) => ({outputs}) {{ {nodes} }}",
        rename={f"y{i}": name for i, name in enumerate(names)},
        **{f"c{i}": np.float32([i]) for i in range(len(names))},
    )
    x = npy_file(np.float32([0]))
    text = cli.succeeds("run", model, "-i", x, "-o", "out")

    assert "\x1b" not in text and r"\x1b[2J\n" in text
    assert set(cli.folder.iterdir()) == {model, x, cli.folder / "out"}
    written = {path.name: np.load(path).item() for path in (cli.folder / "out").iterdir()}
    assert sorted(written.values()) == list(range(len(names)))
    assert len({name.lower() for name in written}) == len(names)
    assert (written["a_b.npy"], written["输出.npy"]) == (2, 8)


def test_a_failed_write_keeps_the_old_output(cli, identity, npy_file):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    command = ["run", identity("float[N]"), "-o", "out", "-i"]
    cli.succeeds(*command, npy_file(np.float32([1])))
    error = cli.fails(*command, npy_file(np.zeros(500, np.float32)), preexec_fn=limit_file_size)
    assert "y.npy" in error and "too large" in error
    assert [np.load(path).tolist() for path in (cli.folder / "out").iterdir()] == [[1]]


def test_does_not_write_through_a_link(cli, identity, npy_file):
    x = npy_file(np.float32([1]))
    (cli.folder / "y.npy").symlink_to(x)
    assert "not a regular file" in cli.fails("run", identity("float[1]"), "-i", x, "-o", ".")
