import numpy as np
import pytest

LABELS = 'cat\ncafé, "noir"\ndog\n'


@pytest.fixture
def arguments(cli, identity, npy_file):
    def make(scores, labels=None):
        (cli.folder / "labels.txt").write_bytes(LABELS.encode() if labels is None else labels)
        x = npy_file(np.float32(scores))
        return "run", identity("float[]"), "--input", x, "--labels", "labels.txt"

    return make


def table(text):
    return [line.split(maxsplit=3) for line in text.splitlines() if line.startswith("  ")]


@pytest.mark.parametrize(
    "labels",
    [
        LABELS.encode(),
        LABELS.encode("utf-8-sig"),
        LABELS.replace("\n", "\r\n").encode("utf-8-sig"),
        LABELS.replace("\n", "\r").encode(),
        LABELS.rstrip().encode(),
        LABELS.replace("\n", " \n").encode() + b"\r\n\n",
    ],
)
def test_ranks_classes(cli, arguments, labels):
    text = cli.succeeds(*arguments(np.log([[3, 6, 1]]), labels))
    assert text.startswith('Prediction: café, "noir"\n')
    assert table(text) == [
        ["class", "score", "softmax", "label"],
        ["1", "1.7918", "60.00%", 'café, "noir"'],
        ["0", "1.0986", "30.00%", "cat"],
        ["2", "0.0000", "10.00%", "dog"],
    ]


def test_probabilities_get_no_second_softmax(cli, arguments):
    text = cli.succeeds(*arguments([0.1, 0.2, 0.7]), "--top", 1)
    assert table(text)[1:] == [["2", "0.7000", "70.00%", "dog"]]


def test_labels_each_item_of_a_batch(cli, arguments):
    text = cli.succeeds(
        *arguments(np.reshape([[0, 0, 2], [2, 0, 0], [0, np.nan, 0]], (3, 3, 1, 1)))
    )
    assert "item 0: dog\n" in text and "item 1: cat\n" in text and "item 2: none" in text


@pytest.mark.parametrize(
    ("labels", "causes"),
    [
        (b"a\nb\n", ["2 label", "[2, 3]"]),
        (b"a\nb\nc\nd\ne\nf\n", ["6 label", "[2, 3]"]),
        (b"\n", ["no labels"]),
        (LABELS.encode("utf-16"), ["UTF-8"]),
        (LABELS.encode("cp1252"), ["line 2", "UTF-8"]),
    ],
)
def test_unfit_labels_are_an_error(cli, arguments, labels, causes):
    error = cli.fails(*arguments(np.zeros((2, 3)), labels))
    assert all(cause in error for cause in ["labels.txt", *causes])
