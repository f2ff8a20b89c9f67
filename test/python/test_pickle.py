"""A pickle gives the same model or an error, whatever has happened to the files."""

import copy
import gc
import multiprocessing
import os
import pickle
import shutil
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import pytest
import relite

X = {"x": np.linspace(-1, 1, 48, dtype=np.float32).reshape(1, 3, 4, 4)}


def round_trip(model):
    return pickle.loads(pickle.dumps(model))


def save(source, folder, kind):
    """The model in `folder`, with its weights inside it, in one other file, or in one each."""
    path = folder / "modèle.onnx"
    (folder / "data").mkdir(parents=True)
    onnx.save(
        onnx.load(source),
        str(path),
        save_as_external_data=kind != "inside",
        all_tensors_to_one_file=kind == "one_file",
        location="data/all.bin",
        size_threshold=0,
    )
    return path


@pytest.fixture(params=["inside", "one_file", "many_files"])
def path(request, classifier, tmp_path):
    return save(classifier, tmp_path / "models", request.param)


def files_beside(path):
    return sorted(file for file in path.parent.rglob("*") if file.is_file())


def flip_a_bit(file):
    """Leaves the size, the inode and the time of modification as they were."""
    status, contents = file.stat(), bytearray(file.read_bytes())
    contents[len(contents) // 2] ^= 1
    file.write_bytes(contents)
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))


def replace_by_pipe(file):
    file.unlink()
    os.mkfifo(file)


@pytest.mark.parametrize("fate", ["removed", "changed"])
def test_a_pickle_needs_no_file_and_nor_does_a_pickle_of_that(path, fate, tmp_path, monkeypatch):
    model = relite.Model(path)
    pickled = pickle.dumps(model)
    for file in files_beside(path):
        file.unlink() if fate == "removed" else flip_a_bit(file)
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))

    restored = pickle.loads(pickled)
    assert (restored.inputs, restored.outputs) == (model.inputs, model.outputs)
    np.testing.assert_equal(restored.run(X, ["conv", "scores"]), model.run(X, ["conv", "scores"]))
    assert not list(scratch.iterdir())
    if not relite._origin._is_in_memory(scratch):
        np.testing.assert_equal(round_trip(round_trip(restored)).run(X), model.run(X))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (flip_a_bit, "has changed"),
        (lambda file: file.write_bytes(file.read_bytes()[:-1]), "has changed"),
        (lambda file: file.rename(file.with_name("moved")), "is gone"),
        (replace_by_pipe, "is gone"),
    ],
)
def test_pickling_names_a_file_that_is_not_what_was_loaded(path, damage, message):
    model = relite.Model(path)
    expected = model.run(X)
    for file in files_beside(path):
        contents = file.read_bytes()
        damage(file)
        with pytest.raises(relite.Error, match=f"{file.name}' {message}") as raised:
            pickle.dumps(model)
        assert raised.value.code == "io_error"
        file.unlink(missing_ok=True)
        file.write_bytes(contents)
        np.testing.assert_equal(round_trip(model).run(X), expected)


def test_a_relative_path_through_links_survives_a_change_of_folder(path, tmp_path, monkeypatch):
    snapshot = tmp_path / "snapshot"
    for index, file in enumerate(files_beside(path)):
        link = snapshot / file.relative_to(path.parent)
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(file.rename(tmp_path / f"blob{index}"))
    monkeypatch.chdir(snapshot)
    model = relite.Model(path.name)
    monkeypatch.chdir("/")
    np.testing.assert_equal(round_trip(model).run(X), model.run(X))


def test_a_pickle_holds_only_what_the_model_read_of_a_shared_file(classifier, tmp_path):
    path = save(classifier, tmp_path / "models", "one_file")
    with (path.parent / "data" / "all.bin").open("ab") as file:
        file.write(b"another model's weights")
    assert b"another model's" not in pickle.dumps(relite.Model(path))


def test_a_damaged_pickle_is_an_error(classifier):
    weights = onnx.load(classifier).graph.initializer[0].raw_data
    damaged = pickle.dumps(relite.Model(classifier)).replace(weights, weights[::-1])
    with pytest.raises(relite.Error, match="damaged"):
        pickle.loads(damaged)


def test_without_a_temporary_folder_only_external_weights_fail(path, monkeypatch):
    model = relite.Model(path)
    monkeypatch.setenv("TMPDIR", "/no/such/folder")
    if files_beside(path) == [path] or relite._origin._is_in_memory(path):
        np.testing.assert_equal(round_trip(round_trip(model)).run(X), model.run(X))
    else:
        with pytest.raises(relite.Error, match=r"external weights.*/no/such/folder"):
            round_trip(model)


def test_a_model_in_a_memory_folder_is_unpickled_without_a_disk(path, monkeypatch):
    monkeypatch.setenv("TMPDIR", "/no/such/folder")
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        model = relite.Model(shutil.copytree(path.parent, Path(folder, "copy")) / path.name)
        pickled = pickle.dumps(model)
    np.testing.assert_equal(pickle.loads(pickled).run(X), model.run(X))


def test_bytes_are_neither_kept_nor_pickled_unless_asked(classifier):
    contents = classifier.read_bytes()
    references = sys.getrefcount(contents)
    model = relite.Model(contents)
    assert sys.getrefcount(contents) == references
    with pytest.raises(relite.Error, match="keep_bytes=True") as raised:
        pickle.dumps(model)
    assert raised.value.code == "unsupported"

    buffer = bytearray(contents)
    kept = relite.Model(buffer, keep_bytes=True)
    buffer[:] = bytes(len(buffer))
    np.testing.assert_equal(round_trip(round_trip(kept)).run(X), model.run(X))


def test_a_packed_model_never_gets_as_far_as_a_pickle():
    packed = Path(__file__).parents[1] / "c_api" / "packed" / "AES_default.lite"
    with pytest.raises(relite.Error, match="packed"):
        relite.Model(packed)


def test_options_and_custom_operators_come_along(onnx_file):
    path = onnx_file(
        """(float x, int64 n) => (float y) {
            start = example.Op(x)
            y = Loop(n, , start) <body = step (int64 i, bool go, float a) => (bool on, float b) {
                on = Identity(go)
                b = Add(a, x)
            }>
        }"""
    )
    custom_ops = {"example::Op": np.negative}
    model = relite.Model(path, custom_ops=custom_ops, loop_limit=5)
    custom_ops["example::Op"] = np.positive
    restored = round_trip(model)
    assert restored.run({"x": 2, "n": 5})["y"] == 8
    with pytest.raises(relite.Error, match="limit"):
        restored.run({"x": 2, "n": 6})


def test_the_device_comes_along(classifier, emulator):
    restored = round_trip(relite.Model(classifier, device="cuda"))
    launches = emulator.count("launches")
    restored.run(X)
    assert emulator.count("launches") > launches


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_every_protocol_takes_a_megengine_model(digits, protocol):
    model = relite.Model(digits / "digits.mge")
    inputs = {"image": np.eye(28, dtype=np.float32)[None, None]}
    restored = pickle.loads(pickle.dumps(model, protocol))
    np.testing.assert_equal(restored.run(inputs), model.run(inputs))


def test_a_new_process_runs_a_pickled_model(classifier):
    model = relite.Model(classifier)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        np.testing.assert_equal(pool.submit(model.run, X).result(), model.run(X))


def test_an_unpickled_model_closes_its_files(path):
    pickled = pickle.dumps(relite.Model(path))
    gc.collect()
    before = set(Path("/proc/self/fd").iterdir())
    pickle.loads(pickled).run(X)
    assert set(Path("/proc/self/fd").iterdir()) == before


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_a_copy_shares_the_weights_and_outlives_the_model(onnx_file, duplicate):
    weights = np.ones(1 << 18, np.float32)
    path = onnx_file("(float x) => (float[N] y) { y = Mul(x, weights) }", weights=weights)
    model = relite.Model(path.read_bytes())
    in_use = relite.memory_in_use()
    twin = duplicate(model)
    assert relite.memory_in_use() - in_use < weights.nbytes / 2
    del model
    np.testing.assert_equal(twin.run({"x": 3})["y"], 3 * weights)


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, round_trip])
def test_added_attributes_come_along(classifier, duplicate):
    model = relite.Model(classifier)
    model.labels = ["cat", "dog"]
    twin = duplicate(model)
    assert twin.labels == model.labels
    assert (twin.labels is model.labels) == (duplicate is copy.copy)
