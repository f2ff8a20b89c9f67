"""Hosts that lack something, and models whose names are not plain text."""

import json
import platform
import re
import shutil
import subprocess

import numpy as np
import onnx
import pytest

# Clears the screen in two ways, forges a line, climbs out of a folder, and is not UTF-8.
NAME = b"../../\x1b[2J\xc2\x9b2J\r\nforged\xff"
STAND_IN = "Q" * len(NAME)


@pytest.fixture
def with_mounts(dist, tmp_path):
    """Runs a program of dist/bin after a script, whose mounts only that program sees."""
    private = ["unshare", "--user", "--map-root-user", "--mount", "sh", "-ec"]
    probe = [*private, 'mount -t tmpfs none "$0"', tmp_path]
    if not shutil.which("unshare") or subprocess.run(probe, capture_output=True).returncode:
        pytest.skip("this user cannot have mounts of its own")

    def run(before, program, *arguments, after=":"):
        script = f'{before}\nstatus=0\n"$@" || status=$?\n{after}\nexit $status'
        command = [*private, script, "sh", dist / "bin" / program, *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)

    return run


@pytest.fixture
def ones(onnx_file, npy_file):
    """Arguments for a model that gives 256, with weights large enough for a temporary file."""
    graph = "(float[1, 256] x) => (float[1, 256] y) { y = MatMul(x, w) }"
    model = onnx_file(graph, w=np.ones((256, 256), np.float32))
    return [model, "--input", npy_file(np.ones((1, 256), np.float32))]


def test_runs_without_sys(with_mounts, ones):
    done = with_mounts("mount -t tmpfs none /sys", "relite", "run", *ones)
    assert (done.returncode, done.stderr) == (0, "")
    assert "min 256, mean 256, max 256" in done.stdout


def test_runs_on_a_read_only_file_system(with_mounts, ones):
    protect = """
        for folder in /tmp /var/tmp "${TMPDIR:-/tmp}" "$PWD" "${1%/bin/*}"; do
          mount --bind -o ro "$folder" "$folder"
        done
        cd "$PWD"
    """
    done = with_mounts(protect, "relite", "run", *ones, "--tune", "--tuning-cache", "cache")
    assert done.returncode == 0, done.stderr
    assert "min 256, mean 256, max 256" in done.stdout
    done = with_mounts(protect, "relite", "run", *ones, "--output", ".")
    assert done.returncode == 1 and "Read-only file system" in done.stderr


@pytest.mark.parametrize(
    "program, flag, target, old",
    [
        ("relite run", "--output", "disk", "y.npy"),
        ("relite bench --runs 1", "--trace", "disk/old", "old"),
        ("load_and_run", "--profile", "disk/old", "old"),
        ("load_and_run", "--layout-transform-dump", "disk/old", "old"),
        ("load_and_run", "--bin-out-dump", "disk", "run0-var0"),
        ("load_and_run", "--bin-io-dump", "disk", "old"),
    ],
)
def test_a_full_disk_is_reported_and_keeps_the_old_file(
    with_mounts, ones, program, flag, target, old
):
    one_page = f"mkdir disk; mount -t tmpfs -o nr_blocks=1 none disk; echo kept >disk/{old}"
    done = with_mounts(one_page, *program.split(), *ones, flag, target, after="grep -r '' disk")
    assert done.returncode == 1 and "No space left on device" in done.stderr, done.stderr
    assert re.findall("^disk/.*", done.stdout, re.MULTILINE) == [f"disk/{old}:kept"]


def test_a_text_dump_reports_a_full_disk(load_and_run, ones):
    assert "No space left on device" in load_and_run.fails(*ones, "--io-dump", "/dev/full")


def test_a_dump_keeps_a_link_and_its_files_permissions(load_and_run, ones, tmp_path):
    target, link = tmp_path / "target", tmp_path / "link"
    target.touch(0o600)
    link.symlink_to(target)
    load_and_run.succeeds(*ones, "--profile", link)
    assert link.is_symlink() and target.stat().st_mode & 0o777 == 0o600
    assert "profiler" in json.loads(target.read_text())


@pytest.mark.skipif(
    platform.machine() != "x86_64" or not shutil.which("qemu-x86_64"),
    reason="qemu-x86_64 is not on PATH",
)
@pytest.mark.parametrize("cpu", ["qemu64", "SandyBridge"])
def test_runs_on_a_cpu_without_avx2(dist, digits, classifier, cpu):
    def emulate(program, *arguments):
        command = ["qemu-x86_64", "-cpu", cpu, dist / "bin" / program, *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    image = ["--input", digits / "sample.png"]
    assert "baseline" in emulate("relite", "run", digits / "digits.mge", *image)
    emulate("relite", "check", digits / "digits.mge", *image)
    emulate("relite", "check", classifier, "--shape", "1,3,16,16")
    emulate("load_and_run", classifier, "--input", "x:{1,3,16,16}")


def named(path):
    """The model's file, with NAME in the stand-in's place."""
    path.write_bytes(path.read_bytes().replace(STAND_IN.encode(), NAME))
    return path


def assert_is_text(text):
    assert not re.search("[\0-\t\v-\x1f\x7f-\x9f]|^forged", text, re.MULTILINE), text


def test_names_stay_text_and_choose_no_path(cli, load_and_run, onnx_file, npy_file, tmp_path):
    graph = "(float[2] x) => (float[2] y) { inner = Exp(x) y = Softmax(inner) }"
    model = named(onnx_file(graph, {name: STAND_IN + name for name in ["x", "inner", "y"]}))
    x = npy_file(np.float32([1, 2]))
    out = tmp_path / "a" / "b" / "out"
    out.mkdir(parents=True)
    run = [model, "--input", x]
    texts = [
        cli.succeeds("inspect", model),
        cli.succeeds("inspect", model, "--json"),
        cli.succeeds("run", *run, "--output", out),
        cli.succeeds("bench", *run, "--runs", 1, "--profile", "--trace", out / "trace.json"),
        cli.fails("run", model, status=2),
        cli.fails("run", model, "--input", npy_file(np.float32([1]))),
        load_and_run.succeeds(*run, "--model-info", "--profile", out / "profile.json"),
        load_and_run.succeeds(*run, "--io-dump-stdout"),
        load_and_run.fails(model, "--input", "other:[1]"),
        *(json.dumps(json.loads((out / f"{n}.json").read_text())) for n in ["trace", "profile"]),
    ]
    for text in texts:
        assert "forged" in text
        assert_is_text(text)
    assert_is_text(cli.succeeds("check", *run))
    assert_is_text(load_and_run.call(*run, "--verbose", "--fast-run").stderr)
    load_and_run.succeeds(*run, "--bin-io-dump", out)
    load_and_run.succeeds(*run, "--bin-out-dump", out)
    assert {path.parent for path in (tmp_path / "a").rglob("*") if path.is_file()} == {out}


def test_the_lite_api_escapes_names_in_errors(load_and_run, onnx_file):
    graph = "(float[2] x) => (double[2] y) { y = Cast<to = 11>(x) }"
    error = load_and_run.fails(named(onnx_file(graph, {"y": STAND_IN})), "--input", "x:[1,2]")
    assert r"\x1b[2J\xc2\x9b2J\x0d\x0aforged\xff" in error


SPOILERS = {
    "operator": lambda model, node: setattr(node, "op_type", STAND_IN),
    "domain": lambda model, node: setattr(node, "domain", STAND_IN),
    "input": lambda model, node: node.input.__setitem__(0, STAND_IN),
    "output": lambda model, node: setattr(model.graph.output[0], "name", STAND_IN),
    "mode": lambda model, node: setattr(node.attribute[0], "s", STAND_IN.encode()),
    "attribute": lambda model, node: setattr(node.attribute[0], "name", STAND_IN),
    "producer": lambda model, node: setattr(model, "producer_name", STAND_IN),
    "extent": lambda model, node: setattr(
        model.graph.input[0].type.tensor_type.shape.dim[0], "dim_param", STAND_IN
    ),
}


@pytest.mark.parametrize("part", SPOILERS)
def test_other_text_of_a_model_is_escaped(cli, load_and_run, onnx_file, part):
    graph = '(float[2] x) => (float[4] y) { y = Pad<mode = "edge">(x, pads) }'
    path = onnx_file(graph, pads=np.int64([1, 1]))
    model = onnx.load(path)
    model.graph.node[0].name = STAND_IN
    SPOILERS[part](model, model.graph.node[0])
    onnx.save(model, path)
    named(path)
    for done in [cli.call("inspect", path), cli.call("check", path), load_and_run.call(path)]:
        assert done.returncode in (0, 1)
        assert_is_text(done.stdout + done.stderr)
