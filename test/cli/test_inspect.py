import json
import re
from pathlib import Path

import pytest
import relite


@pytest.fixture
def partly_supported(onnx_file):
    return onnx_file(
        """(float[N, 2] x) => (float[N, 2] y) {
            a = example.First(x)
            b = example.First(a)
            c = Relu(b)
            y = example.Second(c)
        }""",
        rename={"x": "x\x1b[2J\x9b"},
    )


def test_lists_a_supported_model(cli, classifier):
    text = cli.succeeds("inspect", classifier)
    assert "Inputs\n  x  float32[?, 3, ?, ?]\n" in text
    assert "Outputs\n  scores  float32[?, 4]\n" in text
    assert re.search(r"\n  Conv +1\n", text)
    assert "Everything is supported" in text


def test_lists_everything_unsupported_at_once(cli, partly_supported):
    supported, unsupported = cli.succeeds("inspect", partly_supported).split("Unsupported\n")
    rows = [line.split()[:2] for line in unsupported.splitlines()]
    assert rows == [["example::First", "2"], ["example::Second", "1"]]
    assert unsupported.count("example opset 1") == 2
    assert r"x\x1b[2J\x9b" in supported


def test_json_is_the_librarys_description_in_ascii(cli, partly_supported):
    text = cli.succeeds("inspect", partly_supported, "--json")
    assert text.isascii() and "\x1b" not in text
    assert json.loads(text) == relite.inspect(partly_supported)


def test_reads_megengine_models(cli, digits):
    text = cli.succeeds("inspect", digits / "digits.mge")
    assert "Format: MegEngine" in text and "Inputs\n  image  float32[" in text


def test_opens_packed_models(cli):
    packed = Path(__file__).parents[1] / "c_api" / "packed" / "AES_default.lite"
    assert re.search("Inputs\n  in0  float32", cli.succeeds("inspect", packed))
