import io
import zipfile

import numpy as np
import pytest

A, B = np.float32([[5, 7]]), np.float32([[1, 2]])


class Pipe(io.BytesIO):
    """A writer cannot go back in it, and so puts each entry's sizes after its data."""

    def seek(self, *arguments):
        raise OSError


@pytest.fixture
def subtraction(onnx_file):
    return onnx_file(
        "(float[1, 2] first, float[1, 2] second) => (float[1, 2] y) { y = Sub(first, second) }"
    )


@pytest.fixture
def archive(tmp_path):
    def write(*unnamed, save=np.savez, **arrays):
        save(tmp_path / "x.npz", *unnamed, **arrays)
        return tmp_path / "x.npz"

    return write


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize("form", ["plain", "zip64", "streamed"])
def test_reads_what_numpy_writes(received, tmp_path, rng, monkeypatch, save, form):
    if form == "zip64":  # As for files beyond 2 GiB.
        monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 10)
    x = rng.integers(0, 9, (30, 40, 50)).astype(np.float32)
    file = Pipe() if form == "streamed" else io.BytesIO()
    save(file, other=A, x=x.astype(">f4", order="F"))
    assert (b"PK\6\6" in file.getvalue()) == (form == "zip64")
    (tmp_path / "x.npz").write_bytes(file.getvalue())
    np.testing.assert_array_equal(received("float[]", "x.npz"), x, strict=True)


def test_fills_inputs_by_name_and_ignores_the_rest(cli, subtraction, archive):
    path = archive(second=B, first=A, notes=np.array(["text"]), größe=np.array([None]))
    assert ": 4, 5\n" in cli.succeeds("run", subtraction, "-i", path)


def test_combines_with_other_files(cli, subtraction, archive, npy_file):
    run = ["run", subtraction, "-i", f"second={npy_file(B)}", "-i"]
    assert ": 4, 5\n" in cli.succeeds(*run, archive(first=A))
    assert ": 4, 5\n" in cli.succeeds(*run, f"first={archive(A)}")
    assert ": 4, 5\n" in cli.succeeds(*run, f"first={archive(first=A, second=A)}")
    assert "twice" in cli.fails(*run, archive(first=A, second=A), status=2)


def test_an_array_can_be_chosen(cli, subtraction, received, identity, archive):
    path = archive(B, A)
    choices = ["-i", f"first={path}:arr_1", "-i", f"second={path}:arr_0"]
    assert ": 4, 5\n" in cli.succeeds("run", subtraction, *choices)
    np.testing.assert_array_equal(received("float[]", f"{path}:arr_1"), A)
    for argument in [path, f"{path}:arr_2"]:
        assert '"arr_0", "arr_1"' in cli.fails("run", identity("float[]"), "-i", argument, status=2)


@pytest.mark.parametrize("command", ["run", "bench"])
def test_a_misnamed_array_is_not_replaced_by_random_values(cli, subtraction, archive, command):
    error = cli.fails(command, subtraction, "-i", archive(first=A, secnod=B), status=2)
    assert 'x.npz": the model has no input named "secnod" (did you mean "second"?)' in error


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_damage_is_an_error(cli, identity, archive, rng, save):
    path = archive(x=rng.random(500, np.float32), save=save)
    whole = path.read_bytes()
    flipped = whole[:900] + bytes([whole[900] ^ 1]) + whole[901:]
    for damaged in [whole[:4], whole[:900], whole[:-1], whole[:500] + whole[600:], flipped]:
        path.write_bytes(damaged)
        assert "damaged" in cli.fails("run", identity("float[]"), "-i", path)


def test_a_small_file_cannot_claim_all_memory(cli, identity, archive):
    path = archive(x=A, save=np.savez_compressed)
    contents = bytearray(path.read_bytes())
    size_at = contents.index(b"PK\1\2") + 24
    contents[size_at : size_at + 4] = (2**31).to_bytes(4, "little")
    path.write_bytes(contents)
    assert "impossible size" in cli.fails("run", identity("float[]"), "-i", path)


@pytest.mark.parametrize(
    ("name", "method", "cause"),
    [
        ("model/data.pkl", zipfile.ZIP_STORED, "numpy.savez"),
        ("x.npy", zipfile.ZIP_BZIP2, "method 12"),
        ("x.npy", zipfile.ZIP_DEFLATED, "not a .npy file"),
    ],
)
def test_other_archives_name_their_cause(cli, identity, name, method, cause):
    with zipfile.ZipFile(cli.folder / "x.zip", "w", method) as file:
        file.writestr(name, "something else")
    assert cause in cli.fails("run", identity("float[]"), "-i", "x.zip")
