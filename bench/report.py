"""Formats results as Markdown."""

from __future__ import annotations

from collections.abc import Sequence

from bench.check import Check
from bench.results import Results


def format_checks(checks: Sequence[Check]) -> str:
    header = ["File", "Batch", "Error vs MegEngine", "Error vs ONNX Runtime", "Result"]
    rows = [
        [
            check.file,
            str(check.batch),
            f"{check.megengine_error:.1e}",
            f"{check.onnxruntime_error:.1e}",
            "ok" if check.passed else "FAILED",
        ]
        for check in checks
    ]
    return _table(header, rows)


def format_timings(results: Results) -> str:
    labels = [timing.label for timing in results.rows[0].timings]
    header = ["Model", "Threads", *labels, "vs fastest peer", "vs MegEngine Lite", "FMA peak"]
    rows = [
        [
            row.model,
            str(row.threads),
            *(f"{timing.ms:.2f}" for timing in row.timings),
            _optional("{:.2f}x", row.speedup_over_fastest_peer),
            _optional("{:.2f}x", row.speedup_over_megengine),
            _optional("{:.0%}", row.share_of_peak(results.peaks.get(row.threads))),
        ]
        for row in results.rows
    ]
    return f"{_table(header, rows)}\n\n{_conditions(results)}"


def _conditions(results: Results) -> str:
    first = results.rows[0]
    versions = {timing.runtime: timing.version for timing in first.timings}
    peaks = [
        f"{peak.gflops:.0f} GFLOP/s ({peak.isa}, {threads} thread{'s' if threads > 1 else ''})"
        for threads, peak in results.peaks.items()
    ]
    lines = [
        f"- Milliseconds at batch {first.batch}, median of {len(first.timings[0].round_ms)} rounds."
        + " A ratio above 1 means that Relite, with its slower format, is faster.",
        f"- CPU: {results.cpu}",
        f"- FMA peak: {', '.join(peaks) or 'not measured (RELITE_FMA_PEAK is not set)'}",
        f"- Versions: {', '.join(f'{name} {version}' for name, version in versions.items())}",
    ]
    return "\n".join(lines)


def _optional(template: str, value: float | None) -> str:
    return "-" if value is None else template.format(value)


def _table(header: list[str], rows: list[list[str]]) -> str:
    """Padded, to be readable in a terminal too. All columns but the first are right-aligned."""
    first_width, *widths = (max(map(len, column)) for column in zip(header, *rows, strict=True))
    rule = ["-" * first_width, *("-" * (width - 1) + ":" for width in widths)]

    def line(cells: list[str]) -> str:
        padded = [cells[0].ljust(first_width), *map(str.rjust, cells[1:], widths)]
        return f"| {' | '.join(padded)} |"

    return "\n".join(map(line, [header, rule, *rows]))
