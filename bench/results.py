"""What the suites measured, the ratios that follow from it, and the file that keeps it."""

from __future__ import annotations

import dataclasses
import json
import statistics
from pathlib import Path
from typing import Any

from bench.contenders import RELITE
from bench.errors import BenchError


@dataclasses.dataclass(frozen=True)
class Series:
    """One contender's figure in each round. Less is better."""

    label: str
    runtime: str
    samples: list[float]
    version: str = ""
    error: float = 0
    accurate: bool = True

    @property
    def median(self) -> float:
        return statistics.median(self.samples)


@dataclasses.dataclass(frozen=True)
class Row:
    """One model at one thread count."""

    model: str
    threads: int
    series: list[Series]
    left_out: list[str] = dataclasses.field(default_factory=list)  # Runtimes, by --runtimes.
    peak_ms: float | None = None  # What the arithmetic would take at the FMA peak.

    @property
    def relite(self) -> float | None:
        """The slower format, so that every ratio holds for both."""
        return max((s.median for s in self.series if s.runtime == RELITE), default=None)

    def ratio(self, peer: str | None = None) -> float | None:
        """The best peer's figure, or the named one's, over Relite's. None if a side is missing."""
        peers = [s for s in self.series if s.runtime != RELITE and peer in (None, s.runtime)]
        if not peers or self.relite is None:
            return None
        return min(s.median for s in peers) / self.relite


@dataclasses.dataclass(frozen=True)
class Table:
    rows: list[Row]
    notes: list[str] = dataclasses.field(default_factory=list)
    date: str = ""


@dataclasses.dataclass
class Results:
    hardware: str
    tables: dict[str, Table] = dataclasses.field(default_factory=dict)

    def save(self, file: Path) -> None:
        draft = file.with_name(f"{file.name}.draft")
        draft.write_text(json.dumps(dataclasses.asdict(self), indent=1) + "\n")
        draft.replace(file)

    @staticmethod
    def load(file: Path) -> Results:
        try:
            document = json.loads(file.read_text())
            tables = {name: _table(entry) for name, entry in document["tables"].items()}
            return Results(document["hardware"], tables)
        except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
            raise BenchError(f"cannot read results from {file}: {error}") from error

    @staticmethod
    def to_extend(file: Path, hardware: str) -> Results:
        results = Results.load(file) if file.exists() else Results(hardware)
        if results.hardware != hardware:
            raise BenchError(f"{file} is from {results.hardware}; delete it, or see --json")
        return results


def _table(entry: dict[str, Any]) -> Table:
    rows = [
        Row(**{**row, "series": [Series(**series) for series in row["series"]]})
        for row in entry["rows"]
    ]
    return Table(**{**entry, "rows": rows})
