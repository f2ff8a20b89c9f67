"""Formats results as Markdown."""

from __future__ import annotations

import textwrap
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from bench.aims import mean_ratio, verdicts
from bench.check import Check
from bench.contenders import CONTENDERS, MEGENGINE, ONNXRUNTIME, RELITE
from bench.results import Results, Row, Table


class Layout(NamedTuple):
    title: str
    unit: str
    show: Callable[[float], str] = "{:.2f}".format
    rival: str | None = None  # A peer that gets a ratio column of its own.
    quantized: bool = False


LAYOUTS = {
    "f32": Layout("f32 at batch 1", "Milliseconds", rival=MEGENGINE),
    "avx2": Layout("AVX2", "Milliseconds"),
    "batch8": Layout("Batch 8", "Milliseconds for a batch", "{:.1f}".format),
    "int8": Layout("int8", "Milliseconds", quantized=True),
    "decode": Layout("Decoding", "Tokens per second", lambda ms: f"{1000 / ms:.1f}"),
    "held-out": Layout("Held-out networks", "Milliseconds"),
    "startup": Layout("Load and first run", "Milliseconds", "{:.0f}".format, ONNXRUNTIME),
    "memory": Layout("Peak memory", "Megabytes", "{:.1f}".format),
    "layouts": Layout("Blocked layouts", "Milliseconds"),
    "mge-int8": Layout("int8 from MegEngine", "Milliseconds"),
    "operators": Layout("Single operators", "Milliseconds", "{:.3f}".format),
    "overhead": Layout("Fixed cost of a run", "Microseconds"),
    "size": Layout("Library size", "Megabytes, stripped"),
}
_LABELS = {contender.runtime: contender.label for contender in CONTENDERS}


def format_checks(checks: Sequence[Check]) -> str:
    rows = [
        [c.file, str(c.batch), f"{c.error:.1e}", f"{c.limit:.1e}", "ok" if c.passed else "FAILED"]
        for c in checks
    ]
    return _table(["File", "Batch", "Error", "Limit", "Result"], rows)


def format_aims(results: Results) -> str:
    rows = [
        [
            verdict.aim.text,
            f"{verdict.aim.relation} {verdict.aim.bound:g}{verdict.aim.unit}",
            f"{verdict.value:.3f}{verdict.aim.unit}",
            verdict.worst,
            verdict.status.value,
        ]
        for verdict in verdicts(results)
    ]
    return _table(["Figure", "Aim", "Measured", "Worst model", "Result"], rows)


def format_conditions(results: Results) -> str:
    tables = results.tables.values()
    series = [each for table in tables for row in table.rows for each in row.series]
    versions = dict.fromkeys(f"{each.runtime} {each.version}" for each in series if each.version)
    lines = [
        f"- Hardware: {results.hardware}",
        f"- Measured on {', '.join(sorted({table.date for table in tables}))}",
    ]
    return "\n".join(lines + [f"- Versions: {', '.join(versions)}"] * bool(versions))


def format_table(name: str, table: Table) -> str:
    layout = LAYOUTS[name]
    labels = list(dict.fromkeys(series.label for row in table.rows for series in row.series))
    peers: dict[str, str | None] = {"vs best peer": None}
    if layout.rival:
        peers[f"vs {_LABELS[layout.rival]}"] = layout.rival
    peers = {title: peer for title, peer in peers.items() if mean_ratio(table.rows, peer)}
    has_peak = any(row.peak_ms for row in table.rows)

    def cells(row: Row) -> list[str]:
        figures = {series.label: layout.show(series.median) for series in row.series}
        share = f"{row.peak_ms / row.relite:.0%}" if row.peak_ms and row.relite else "-"
        return [
            row.model,
            str(row.threads),
            *(figures.get(label, "-") for label in labels),
            *(_ratio(row.ratio(peer)) for peer in peers.values()),
            *[share] * has_peak,
        ]

    lines: list[list[str]] = []
    for threads in sorted({row.threads for row in table.rows}):
        rows = [row for row in table.rows if row.threads == threads]
        lines += map(cells, rows)
        if peers and len(rows) > 1:
            means = [_ratio(mean_ratio(rows, peer)) for peer in peers.values()]
            blanks = [""] * len(labels)
            lines.append(["Geometric mean", str(threads), *blanks, *means, *[""] * has_peak])
    header = ["Model", "Threads", *labels, *peers, *["FMA peak"] * has_peak]
    notes = " ".join(_notes(name, table))
    return f"### {layout.title}\n\n{_table(header, lines)}\n\n{textwrap.fill(notes, 100)}"


def _notes(name: str, table: Table) -> Iterator[str]:
    layout = LAYOUTS[name]
    rounds = len(table.rows[0].series[0].samples)
    yield f"{layout.unit}, median of {rounds} rounds." if rounds > 1 else f"{layout.unit}."
    yield from table.notes
    pairs = [(row, series) for row in table.rows for series in row.series]
    error = max((series.error for _, series in pairs if series.runtime == RELITE), default=0)
    if error and layout.quantized:
        yield f"Relite's largest error is {error:.2f} of the quantization noise."
    elif error and name not in ("startup", "memory"):  # Their rows mix both measures.
        yield f"Relite's largest error is {error:.1e} of the largest output magnitude."
    yield from dict.fromkeys(
        f"{series.label} fails the accuracy check on {row.model} ({series.error:.2g}), and counts."
        for row, series in pairs
        if not series.accurate
    )


def _ratio(value: float | None) -> str:
    return "-" if value is None else f"{value:.2f}x"


def _table(header: list[str], rows: list[list[str]]) -> str:
    """Padded, to be readable in a terminal too. All columns but the first are right-aligned."""
    first_width, *widths = (max(map(len, column)) for column in zip(header, *rows, strict=True))
    rule = ["-" * first_width, *("-" * (width - 1) + ":" for width in widths)]

    def line(cells: list[str]) -> str:
        padded = [cells[0].ljust(first_width), *map(str.rjust, cells[1:], widths)]
        return f"| {' | '.join(padded)} |"

    return "\n".join(map(line, [header, rule, *rows]))
