"""examples/ray_data. Only the last test needs Ray, which `./dev check-python` gives it."""

import csv
import io
import os
import pickle
import subprocess
import tempfile

import numpy as np
import pytest
import relite
from PIL import Image

from examples.ray_data import score_images
from examples.ray_data.score_images import Scorer


def encoded(image, kind="PNG", **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def score(scorer, *files):
    paths = np.array([f"{index}.png" for index in range(len(files))], object)
    rows = scorer({"path": paths, "bytes": np.array(files, object)})
    assert list(rows) == score_images.COLUMNS
    assert rows["path"].tolist() == paths.tolist()
    return rows


def test_an_unpickled_scorer_reads_a_digit_however_it_is_stored(digits):
    scorer = pickle.loads(pickle.dumps(Scorer(relite.Model(digits / "digits.mge"))))
    seven = Image.open(digits / "sample.png").convert("L")
    turned = Image.Exif()
    turned[0x0112] = 6
    rows = score(
        scorer,
        encoded(seven),
        encoded(Image.fromarray(np.asarray(seven).astype(np.uint16) * 257)),
        encoded(seven.rotate(90), exif=turned),
        encoded(seven.convert("RGBA")),
        encoded(seven.convert("RGB").resize((90, 60)), "JPEG"),
    )
    assert rows["index"].tolist() == [7] * 5
    assert len(set(rows["score"][:4])) == 1


def test_colours_are_normalized_by_channel(classifier, rng, assert_matches_onnxruntime):
    pixels = rng.integers(0, 256, (5, 9, 3), np.uint8)
    mean, std = [0.1, 0.5, 0.9], [0.2, 0.3, 0.4]
    x = ((pixels / 255 - mean) / std).astype(np.float32).transpose(2, 0, 1)[None]
    model = relite.Model(classifier)
    scores = model.run({"x": x})["scores"]
    assert_matches_onnxruntime(scores, classifier, {"x": x})
    rows = score(Scorer(model, mean, std), encoded(Image.fromarray(pixels)))
    assert (rows["index"][0], rows["score"][0]) == (scores.argmax(), pytest.approx(scores.max()))


def test_a_bad_file_gets_a_row_of_its_own(digits):
    good = (digits / "sample.png").read_bytes()
    rows = score(Scorer(relite.Model(digits / "digits.mge")), b"", good, good[:60])
    assert rows["index"].tolist() == [-1, 7, -1]
    assert [bool(error) for error in rows["error"]] == [True, False, True]


def test_a_model_or_mean_that_does_not_fit_is_refused(partly_on_cpu, classifier):
    with pytest.raises(ValueError, match=r"1 or 3.*\?, 6"):
        Scorer(relite.Model(partly_on_cpu))
    with pytest.raises(ValueError, match="1 or 3 value"):
        Scorer(relite.Model(classifier), mean=[0, 0])


def test_a_local_cluster_gives_the_same_rows(classifier, rng, tmp_path):
    python = os.environ.get("RELITE_RAY_PYTHON")
    if not python:
        pytest.skip("RELITE_RAY_PYTHON does not name a Python that has Ray")
    folder, output = tmp_path / "images à trier", tmp_path / "scores.csv"
    (folder / "inner").mkdir(parents=True)
    files = {folder / "inner" / "bad.PNG": b"no image"}
    for index in range(200):
        pixels = rng.integers(0, 256, 3) * rng.random((8, 8 + index % 3, 3))
        files[folder / f"{index}.png"] = encoded(Image.fromarray(pixels.astype(np.uint8)))
    for path, contents in {**files, folder / "notes.txt": b"text"}.items():
        path.write_bytes(contents)

    # Ray can probe for its address and for cloud metadata, so its network has only loopback.
    isolated = ["unshare", "--map-root-user", "--net", "--pid", "--kill-child", "--mount-proc"]
    isolated += ["sh", "-c", 'ip link set lo up && "$@"', "sh"]
    command = [python, score_images.__file__, classifier, folder, output]
    with tempfile.TemporaryDirectory() as home:  # tmp_path is too long for Ray's sockets.
        environment = os.environ | {"HOME": home, "RAY_TMPDIR": home}
        subprocess.run([*isolated, *command], env=environment, check=True, timeout=600)

    expected = score(Scorer(relite.Model(classifier)), *files.values())
    with output.open(encoding="utf-8") as file:
        listed = list(csv.DictReader(file))
    assert sorted(row["path"] for row in listed) == sorted(map(str, files))
    rows = {row["path"]: row for row in listed}
    for column, kind in [("index", int), ("score", float), ("error", str)]:
        actual = [kind(rows[str(path)][column]) for path in files]
        np.testing.assert_array_equal(actual, expected[column])
