"""Writes results into the performance page and its chart."""

from __future__ import annotations

from pathlib import Path

from bench.chart import draw_chart
from bench.errors import BenchError
from bench.report import LAYOUTS, format_aims, format_conditions, format_table
from bench.results import Results

BEGIN = "<!-- Written by ./dev bench --publish -->"
END = "<!-- End of the written part -->"


def publish(results: Results, page: Path) -> None:
    before, _, rest = page.read_text().partition(BEGIN)
    _, end, after = rest.partition(END)
    if not end:
        raise BenchError(f"{page} lacks the lines {BEGIN} and {END}")
    parts = [format_conditions(results), "### Aims", format_aims(results)]
    if "f32" in results.tables:
        chart = page.with_suffix(".svg")
        chart.write_text(draw_chart(results.tables["f32"].rows, results.hardware))
        parts.insert(0, f"![Relite's speed over the fastest peer's]({chart.name})")
    parts += [
        format_table(name, results.tables[name]) for name in LAYOUTS if name in results.tables
    ]
    page.write_text("\n\n".join([before + BEGIN, *parts, END + after]))
