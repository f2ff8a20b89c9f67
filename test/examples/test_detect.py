"""The detection example, on a detector that is simple enough to predict, and on YOLOX-nano."""

import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from test.folders import ROOT, SHARED


def detect(*arguments):
    command = [sys.executable, ROOT / "examples/detect/detect.py", *arguments]
    return subprocess.check_output(command, text=True).splitlines()


@pytest.fixture
def colour_detector(onnx_file):
    """Has YOLOX's inputs and outputs. A cell that is blue, green or red has a 48-pixel box."""
    nodes, weights = [], {"flat": np.array([1, 8, -1])}
    for stride, gains in {8: [0, 0.7, 0], 16: [0.8, 0, 0.8], 32: [0.9, 0.9, 0.9]}.items():
        purity = (1.5 * np.eye(3) - 0.5) * np.array(gains)[:, None] / 255
        filters = np.vstack([np.zeros((5, 3)), purity]).reshape(8, 3, 1, 1)
        bias = [0.5, 0.5, np.log(48 / stride), np.log(48 / stride), 1, 0, 0, 0]
        weights |= {f"w{stride}": np.float32(filters), f"b{stride}": np.float32(bias)}
        window = [stride, stride]
        nodes.append(f"""
            mean{stride} = AveragePool<kernel_shape = {window}, strides = {window}>(images)
            grid{stride} = Conv(mean{stride}, w{stride}, b{stride})
            row{stride} = Reshape(grid{stride}, flat)""")
    return onnx_file(
        f"""(float[1, 3, 128, 192] images) => (float[1, N, 8] output) {{ {"".join(nodes)}
            rows = Concat<axis = 2>(row8, row16, row32)
            output = Transpose<perm = [0, 2, 1]>(rows)
        }}""",
        **weights,
    )


def test_finds_and_draws_one_box_for_each_object(colour_detector, tmp_path):
    # Twice the size of the input and less high, with a square that fills a cell of each grid.
    pixels = np.zeros((224, 384, 3), np.uint8)
    pixels[64:128, 64:128, 0] = pixels[192:224, 192:224, 2] = pixels[48:64, 304:320, 1] = 255
    image, labels, output = (tmp_path / name for name in ("in.png", "labels.txt", "out.png"))
    Image.fromarray(pixels).save(image)
    labels.write_text("blue\ngreen\nred\n")

    lines = detect(colour_detector, image, "--labels", labels, "--output", output)
    found = {label: list(map(int, box)) for label, _, *box in map(str.split, lines)}
    assert len(lines) == 3
    assert found == {
        "red": [48, 48, 144, 144],
        "blue": [160, 160, 256, 223],
        "green": [264, 8, 360, 104],
    }
    drawn = (np.asarray(Image.open(output)) != pixels).any(axis=2)
    for left, top, right, bottom in found.values():
        assert drawn[top : bottom + 1, [left, right]].all()
        assert drawn[[top, bottom], left : right + 1].all()
        assert not drawn[bottom - 8, left + 8 : right - 8].any()


@pytest.mark.skipif(not SHARED.is_dir(), reason="../shared is absent")
@pytest.mark.parametrize(("image", "label"), [("chelsea.png", "cat"), ("coffee.png", "cup")])
def test_yolox_nano_names_what_a_photograph_shows(image, label, tmp_path):
    model = SHARED / "models/onnx/yolox_nano/model.onnx"
    lines = detect(model, SHARED / "images" / image, "--output", tmp_path / "out.png")
    assert label in [line.split()[0] for line in lines]
