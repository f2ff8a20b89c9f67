from pathlib import Path
from xml.etree import ElementTree

import pytest

from bench.errors import BenchError
from bench.publish import BEGIN, END, publish
from bench.report import LAYOUTS, format_table
from bench.results import Results, Row, Series, Table
from bench.suites import SUITES
from bench.timing import turn_order

RELITE = [
    Series("Relite, ONNX", "relite", [1.0, 1.0, 1.0]),
    Series("Relite, .mge", "relite", [2.0, 90.0, 2.0]),
]
PEERS = [
    Series("OpenVINO", "openvino", [3.0, 3.0, 0.5]),
    Series("MegEngine Lite", "megengine", [8.0, 8.0, 8.0]),
]
TWO_MODELS = Table(
    [
        Row("net", 2, RELITE + PEERS, peak_ms=0.5),
        Row("onnx_only", 2, [RELITE[0], Series("OpenVINO", "openvino", [6.0])]),
    ]
)


def cells(name: str, table: Table) -> list[list[str]]:
    lines = [line for line in format_table(name, table).splitlines() if line.startswith("|")]
    return [line.replace("|", " ").split() for line in lines[2:]]


def test_ratios_use_medians_the_slower_format_and_the_fastest_peer() -> None:
    assert cells("f32", TWO_MODELS) == [
        ["net", "2", "1.00", "2.00", "3.00", "8.00", "1.50x", "4.00x", "25%"],
        ["onnx_only", "2", "1.00", "-", "6.00", "-", "6.00x", "-", "-"],
        ["Geometric", "mean", "2", "3.00x", "4.00x"],
    ]


def test_ratios_are_left_out_when_a_side_was_not_timed() -> None:
    assert cells("f32", Table([Row("net", 1, PEERS)])) == [["net", "1", "3.00", "8.00"]]
    assert cells("f32", Table([Row("net", 1, RELITE)])) == [["net", "1", "1.00", "2.00"]]


def test_decoding_is_shown_as_tokens_per_second() -> None:
    table = Table([Row("net", 1, [RELITE[1], PEERS[1]])])
    assert cells("decode", table) == [["net", "1", "500.0", "125.0", "4.00x"]]


def test_an_inaccurate_peer_is_named_and_still_counts() -> None:
    row = Row("net", 1, [*RELITE, Series("Peer", "peer", [1.0], error=3, accurate=False)])
    assert row.ratio() == 0.5
    assert "Peer fails the accuracy check on net" in format_table("int8", Table([row]))


def test_every_suites_tables_have_a_layout() -> None:
    assert {name for suite in SUITES.values() for name in suite.tables} == LAYOUTS.keys()


def test_a_file_is_extended_only_on_its_own_hardware(tmp_path: Path) -> None:
    file = tmp_path / "results.json"
    results = Results.to_extend(file, "a CPU")
    results.tables["f32"] = TWO_MODELS
    results.save(file)
    assert Results.to_extend(file, "a CPU") == results
    with pytest.raises(BenchError, match="is from a CPU"):
        Results.to_extend(file, "another CPU")


@pytest.mark.parametrize("text", ["", "[]", '{"rows": []}', '{"hardware": "", "tables": []}'])
def test_another_kind_of_file_is_refused(tmp_path: Path, text: str) -> None:
    (tmp_path / "other.json").write_text(text)
    with pytest.raises(BenchError, match="cannot read results"):
        Results.to_extend(tmp_path / "other.json", "a CPU")


def test_publishing_replaces_only_the_marked_part_and_draws_to_scale(tmp_path: Path) -> None:
    page = tmp_path / "page.md"
    page.write_text(f"before\n{BEGIN}\nstale\n{END}\nafter\n")
    results = Results("R&D's <CPU>", {"f32": TWO_MODELS})
    publish(results, page)
    text = page.read_text()
    assert text.startswith(f"before\n{BEGIN}") and text.endswith(f"{END}\nafter\n")
    assert "onnx_only" in text and "(page.svg)" in text and "stale" not in text
    publish(results, page)
    assert page.read_text() == text

    chart = ElementTree.parse(tmp_path / "page.svg")
    assert results.hardware in [label.text for label in chart.findall("{*}text")]
    widths = [float(bar.attrib["width"]) for bar in chart.findall("{*}rect")]
    assert [width / widths[0] for width in widths] == pytest.approx([1, 4, 2])


def test_publishing_needs_the_marks(tmp_path: Path) -> None:
    (tmp_path / "page.md").write_text(BEGIN)
    with pytest.raises(BenchError, match="lacks the lines"):
        publish(Results("a CPU"), tmp_path / "page.md")


def test_rounds_interleave_and_rotate() -> None:
    assert turn_order(contenders=3, rounds=4) == [0, 1, 2, 1, 2, 0, 2, 0, 1, 0, 1, 2]
