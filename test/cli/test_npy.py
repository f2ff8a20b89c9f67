import numpy as np
import pytest

ONNX_NAMES = {"float32": "float", "float64": "double"}


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
@pytest.mark.parametrize("byte_order", "<>")
@pytest.mark.parametrize("memory_order", "CF")
def test_reads_every_layout(received, tmp_path, rng, version, byte_order, memory_order):
    x = rng.standard_normal((2, 3, 4), np.float32)
    with (tmp_path / "x.npy").open("wb") as file:
        np.lib.format.write_array(file, x.astype(f"{byte_order}f4", order=memory_order), version)
    np.testing.assert_array_equal(received("float[2, 3, 4]", "x.npy"), x, strict=True)


@pytest.mark.parametrize("code", "?bhiqBHIQefd")
def test_reads_and_writes_every_type(received, npy_file, code):
    x = np.array([0, 1, 100]).astype(code)
    declared = f"{ONNX_NAMES.get(x.dtype.name, x.dtype.name)}[3]"
    np.testing.assert_array_equal(
        received(declared, npy_file(x.astype(f">{code}"))), x, strict=True
    )


@pytest.mark.parametrize("shape", [(), (0,), (2, 0, 3)])
def test_scalars_and_empty_arrays(received, npy_file, shape):
    x = np.full(shape, 2, np.float32)
    np.testing.assert_array_equal(received("float[]", npy_file(x)), x, strict=True)


def test_bfloat16_is_written_as_float32(cli, onnx_file, npy_file):
    model = onnx_file("(float[2] x) => (bfloat16[2] y) { y = Cast<to = 16>(x) }")
    cli.succeeds("run", model, "-i", npy_file(np.float32([1.5, 1.001])), "-o", ".")
    np.testing.assert_array_equal(np.load(cli.folder / "y.npy"), np.float32([1.5, 1]), strict=True)


@pytest.mark.parametrize(
    ("given", "declared", "expected"),
    [
        (np.float64([0.1, np.nan, -np.inf]), "float", np.float32([0.1, np.nan, -np.inf])),
        (np.int32([-5, 7]), "int64", np.int64([-5, 7])),
        (np.uint64([2**63 - 1]), "int64", np.int64([2**63 - 1])),
        (np.float32([0, 1]), "bool", np.bool_([0, 1])),
        (np.float32([1.5, 1.001]), "bfloat16", np.float32([1.5, 1])),
    ],
)
def test_converts_types_only_on_request(
    cli, identity, received, npy_file, given, declared, expected
):
    path = npy_file(given)
    assert "--cast" in cli.fails("run", identity(f"{declared}[N]"), "-i", path)
    np.testing.assert_array_equal(received(f"{declared}[N]", path, "--cast"), expected, strict=True)


@pytest.mark.parametrize(
    ("value", "declared"),
    [
        (0.5, "int32"),
        (np.nan, "int64"),
        (2**63, "int64"),
        (-1, "uint8"),
        (2, "bool"),
        (7e4, "float16"),
        (1e39, "float"),
    ],
)
def test_a_conversion_changes_no_value_beyond_rounding(cli, identity, npy_file, value, declared):
    path = npy_file(np.float64([1, value]))
    assert "element 1" in cli.fails("run", identity(f"{declared}[2]"), "-i", path, "--cast")


def test_rejects_named_fields(cli, identity, npy_file):
    path = npy_file(np.zeros(2, [("a", "f4"), ("b", "f4")]))
    assert "named fields" in cli.fails("run", identity("float[]"), "-i", path)


def with_header(header):
    return b"\x93NUMPY\1\0" + len(header).to_bytes(2, "little") + header.encode() + bytes(8)


def test_reads_headers_of_other_writers(received, tmp_path):
    header = '{"shape": (1L, 2L), "fortran_order": False, "descr": "<f4"}'
    (tmp_path / "x.npy").write_bytes(with_header(header))
    assert received("float[]", "x.npy").tolist() == [[0, 0]]


@pytest.mark.parametrize(
    ("descr", "shape", "cause"),
    [
        ("<f4", "3,", "truncated"),
        ("<f4", "100000, 100000, 100000", "truncated"),
        ("<f4", f"{2**62}, 4", "too large"),
        ("<f4", "-1,", "bad shape"),
        ("<f4", "1.5,", "bad shape"),
        ("<c8", "1,", "c8"),
        ("|O", "1,", "|O"),
    ],
)
def test_rejects_bad_arrays(cli, identity, descr, shape, cause):
    header = f"{{'descr': '{descr}', 'fortran_order': False, 'shape': ({shape})}}"
    (cli.folder / "x.npy").write_bytes(with_header(header))
    assert cause in cli.fails("run", identity("float[]"), "-i", "x.npy")


@pytest.mark.parametrize("length", [0, 6, 9, 40])
def test_rejects_a_cut_header(cli, identity, npy_file, length):
    path = npy_file(np.float32([1]))
    path.write_bytes(path.read_bytes()[:length])
    assert ("truncated" if length else "empty") in cli.fails(
        "run", identity("float[1]"), "-i", path
    )
